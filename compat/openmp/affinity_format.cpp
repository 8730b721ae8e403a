#include "affinity_format.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <mutex>

namespace filch::openmp {
namespace {

// As in 0-3,6.
std::string ranges_of(const place& cpus) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    (text += text.empty() ? "" : ",") += std::to_string(cpus[first]);
    if (last != first) (text += '-') += std::to_string(cpus[last]);
  }
  return text;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::optional<std::string> value_of(std::string_view field, const member& me) {
  const region_plan& plan = me.home.plan;
  const auto is = [&](std::string_view letter, std::string_view name) {
    return field == letter || field == name;
  };
  if (is("t", "{team_num}")) return std::to_string(plan.team_number);
  if (is("T", "{num_teams}")) return std::to_string(plan.teams);
  if (is("L", "{nesting_level}")) return std::to_string(plan.level);
  if (is("n", "{thread_num}")) return std::to_string(me.index);
  if (is("N", "{num_threads}")) return std::to_string(plan.size);
  if (is("a", "{ancestor_tnum}")) {
    return plan.parent != nullptr ? std::to_string(plan.parent->index) : "-1";
  }
  if (is("H", "{host}")) return host_name();
  if (is("P", "{process_id}")) return std::to_string(getpid());
  if (is("i", "{native_thread_id}")) return std::to_string(gettid());
  if (is("A", "{thread_affinity}")) return ranges_of(cpus_of_this_thread());
  return std::nullopt;
}

std::string present_format() {
  settings& process = environment();
  const std::lock_guard guard(process.format_lock);
  return process.affinity_format;
}

// Takes what follows a `%` off the front of `format`: [[[0].]width]field.
std::string expand_field(std::string_view& format, const member& me) {
  const auto take = [&](char wanted) {
    return format.starts_with(wanted) && (format.remove_prefix(1), true);
  };
  if (take('%')) return "%";
  const bool pads_with_zeros = take('0');
  const bool pads_left = take('.');
  std::uint16_t width = 0;
  const char* const digits = format.data();
  format.remove_prefix(static_cast<std::size_t>(
      std::from_chars(digits, digits + format.size(), width).ptr - digits));
  const std::string_view field =
      format.substr(0, format.starts_with('{') ? format.find('}') + 1 : 1);
  format.remove_prefix(field.size());

  std::string text = value_of(field, me).value_or("undefined");
  const std::size_t missing = width - std::min<std::size_t>(width, text.size());
  if (!pads_left) return text.append(missing, ' ');
  const bool is_number = text.find_first_not_of("0123456789", 1) == std::string::npos &&
                         field != "A" && field != "{thread_affinity}";
  if (!pads_with_zeros || !is_number) return text.insert(0, missing, ' ');
  return text.insert(text.starts_with('-') ? 1 : 0, missing, '0');
}

// An empty `format` stands for the present one.
std::string expand(std::string_view format, const member& me) {
  const std::string present = format.empty() ? present_format() : "";
  if (format.empty()) format = present;
  std::string text;
  while (!format.empty()) {
    const char next = format.front();
    format.remove_prefix(1);
    next == '%' ? text += expand_field(format, me) : text += next;
  }
  return text;
}

void print_line(std::string line) {
  line += '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

std::string_view from_c(const char* text) noexcept { return text != nullptr ? text : ""; }

// Each copies what fits, and returns the whole length.
std::size_t to_c(const std::string& text, char* buffer, std::size_t size) noexcept {
  if (size != 0) buffer[text.copy(buffer, size - 1)] = '\0';
  return text.size();
}
int to_fortran(const std::string& text, char* buffer, std::size_t size) noexcept {
  std::fill(buffer + text.copy(buffer, size), buffer + size, ' ');
  return static_cast<int>(text.size());
}

}  // namespace

void display_affinity_if_changed(const member& me) noexcept {
  static constinit thread_local std::size_t last_hash = 0;
  const std::string line = expand({}, me);
  const std::size_t hash = std::hash<std::string>{}(line);
  if (std::exchange(last_hash, hash) != hash) print_line(line);
}

FILCH_ENTRY void omp_set_affinity_format_(const char* format, std::size_t length) noexcept {
  settings& process = environment();
  const std::lock_guard guard(process.format_lock);
  process.affinity_format.assign(format, length);
}
FILCH_ENTRY void omp_set_affinity_format(const char* format) noexcept {
  omp_set_affinity_format_(format, std::strlen(format));
}

FILCH_ENTRY std::size_t omp_get_affinity_format(char* buffer, std::size_t size) noexcept {
  return to_c(present_format(), buffer, size);
}
FILCH_ENTRY int omp_get_affinity_format_(char* buffer, std::size_t size) noexcept {
  return to_fortran(present_format(), buffer, size);
}

FILCH_ENTRY void omp_display_affinity(const char* format) noexcept {
  print_line(expand(from_c(format), self()));
}
FILCH_ENTRY void omp_display_affinity_(const char* format, std::size_t length) noexcept {
  print_line(expand({format, length}, self()));
}

FILCH_ENTRY std::size_t omp_capture_affinity(char* buffer, std::size_t size,
                                             const char* format) noexcept {
  return to_c(expand(from_c(format), self()), buffer, size);
}
FILCH_ENTRY int omp_capture_affinity_(char* buffer, const char* format, std::size_t size,
                                      std::size_t length) noexcept {
  return to_fortran(expand({format, length}, self()), buffer, size);
}

}  // namespace filch::openmp

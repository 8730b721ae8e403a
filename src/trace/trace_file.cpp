#include "trace/trace_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

#include "common/fail.hpp"
#include "platform/platform.hpp"
#include "trace/profile.hpp"

namespace filch::detail::trace {
namespace {

namespace fs = std::filesystem;

void warn_unwritten(const std::string& path, std::error_code cause) {
  warn(("cannot write the trace (" + cause.message() + ")").c_str(), path);
}

std::error_code last_error() noexcept {
  return {errno != 0 ? errno : EIO, std::generic_category()};
}

// Finds out now what would otherwise come to light after the run. It leaves an earlier trace as it
// is, and does not open a pipe or a device.
std::error_code check_writable(const std::filesystem::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_other(status)) return {};
  const bool is_new = !fs::exists(fs::symlink_status(path, ignored));
  std::FILE* const file = std::fopen(path.string().c_str(), "ab");
  if (file == nullptr) return last_error();
  std::fclose(file);
  if (is_new) fs::remove(path, ignored);
  return {};
}

// Closes the file.
std::error_code write_into(std::FILE* opened, const profile& whole) {
  if (opened == nullptr) return last_error();
  const auto close = [](std::FILE* open) { return std::fclose(open); };
  std::unique_ptr<std::FILE, decltype(close)> file(opened);
  std::setvbuf(file.get(), nullptr, _IONBF, 0);  // so that a child forked now has none to flush
  errno = 0;
  write_json(whole, file.get());
  if (std::ferror(file.get()) != 0 || close(file.release()) != 0) return last_error();
  return {};
}

// By way of a new file, so that a full disk spares an earlier trace and two processes cannot mix
// theirs. The time is in its name since processes in two containers may have one id.
std::error_code replace_file(const profile& whole, const std::string& path, fs::file_status old) {
  const std::string name = path + '.' + std::to_string(platform::process_id()) + '-' +
                           std::to_string(platform::now()) + ".tmp";
  const fs::path draft = name;
  std::FILE* const file = std::fopen(name.c_str(), "wbx");
  if (file == nullptr) return last_error();
  const auto remove = [](const fs::path* left_over) {
    std::error_code ignored;
    fs::remove(*left_over, ignored);
  };
  const std::unique_ptr<const fs::path, decltype(remove)> unless_renamed(&draft);

  std::error_code error;
  if (fs::exists(old)) fs::permissions(draft, old.permissions(), error);
  error = write_into(file, whole);
  if (!error) fs::rename(draft, path, error);
  return error;
}

// What cannot be replaced is written in place: a link, a pipe, a device, a mounted file, or a file
// in a read-only directory.
std::error_code write_trace(const profile& whole, const std::string& path) {
  using std::errc;
  constexpr std::array forbidden{errc::permission_denied,     errc::operation_not_permitted,
                                 errc::read_only_file_system, errc::device_or_resource_busy,
                                 errc::filename_too_long,     errc::invalid_argument};
  std::error_code error;
  const fs::file_status old = fs::symlink_status(path, error);
  if (!fs::exists(old) || fs::is_regular_file(old)) {
    error = replace_file(whole, path, old);
    if (std::ranges::none_of(forbidden, [&](errc each) { return error == each; })) return error;
  }
  return write_into(std::fopen(path.c_str(), "wb"), whole);
}

std::vector<std::string> shortages_in(const losses& dropped) {
  std::vector<std::string> messages;
  const std::string lost = std::to_string(dropped.count) + " events did not fit in the trace; ";
  const auto tell = [&](shortage cause, const std::string& message) {
    if (dropped.has(cause)) messages.push_back(message);
  };
  tell(shortage::events, lost + "raise FILCH_TRACE_EVENTS or record a shorter region");
  tell(shortage::threads,
       lost + "it follows " + std::to_string(limits::threads) + " threads at most");
  tell(shortage::time, "the process ended while a thread was recording, so that one is left out");
  tell(shortage::memory, lost + "memory ran out");
  tell(shortage::names, "a thread met more than " + std::to_string(limits::name_bytes >> 20) +
                            " MiB of sites and names, so the rest are unnamed in the trace");
  tell(shortage::mutexes, "a thread took more than " + std::to_string(limits::mutexes) +
                              " mutexes, so the rest are not told apart in the trace");
  return messages;
}

}  // namespace

std::string_view trimmed_variable(const char* name) noexcept {
  const char* const value = std::getenv(name);
  std::string_view text = value != nullptr ? value : "";
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::optional<std::uint64_t> events_from_environment() noexcept {
  const std::string_view text = trimmed_variable("FILCH_TRACE_EVENTS");
  if (text.empty()) return std::nullopt;
  std::uint64_t events = 0;
  const char* const stop = std::from_chars(text.data(), text.data() + text.size(), events).ptr;
  const bool is_number = stop == text.data() + text.size();
  if (is_number && events >= 1 && events <= most_events_per_thread) return events;
  warn("ignoring FILCH_TRACE_EVENTS, which must be a number from 1 to 67108864", text);
  return std::nullopt;
}

session_number start_recording(std::string& path, std::optional<std::uint64_t> events_per_thread) {
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(path, error);
  if (!error) error = check_writable(whole);
  if (error) return warn_unwritten(path, error), 0;

  path = whole.string();
  const session_number started = start_session(events_per_thread);
  if (started == 0) warn("another recording is under way, so this one is not made", path);
  return started;
}

bool save_recording(logs recorded, const std::string& path) {
  const profile whole = make_profile(std::move(recorded));
  // Worded first, so that nothing can fail once the file is written.
  const std::vector<std::string> warnings = shortages_in(whole.dropped);
  if (const std::error_code error = write_trace(whole, path)) {
    return warn_unwritten(path, error), false;
  }
  for (const std::string& each : warnings) warn(each.c_str(), path);
  return true;
}

}  // namespace filch::detail::trace

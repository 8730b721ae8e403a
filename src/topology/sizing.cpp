#include "topology/sizing.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string_view>

#include "common/fail.hpp"
#include "common/tuning.hpp"
#include "filch/pool.hpp"
#include "platform/platform.hpp"

namespace filch::detail {
namespace {

std::optional<std::size_t> size_from_environment() {
  const char* const value = std::getenv("FILCH_THREADS");
  std::string_view text = value != nullptr ? value : "";
  constexpr std::string_view blank = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blank), text.size()));
  text = text.substr(0, text.find_last_not_of(blank) + 1);
  if (text.empty()) return std::nullopt;
  if (text.starts_with('+')) text.remove_prefix(1);

  std::size_t size = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), size);
  if (parsed.ptr == text.data() + text.size() && size >= 1 && size <= max_pool_size) return size;
  static constinit std::atomic<bool> warned{false};
  if (!warned.exchange(true)) {
    warn("ignoring FILCH_THREADS: it must be a whole number from 1 to 4096");
  }
  return std::nullopt;
}

}  // namespace

std::size_t cpu_quota(bool recent_will_do) {
  static constinit thread_local std::size_t quota = 0;
  static constinit thread_local nanoseconds valid_until = 0;
  const nanoseconds now = platform::now();
  if (!recent_will_do || quota == 0 || now >= valid_until) {
    quota = platform::read_cpu_quota().value_or(SIZE_MAX);
    valid_until = now + 20 * tuning::millisecond;
  }
  return quota;
}

std::size_t choose_size(count threads, std::size_t cpus) {
  if (threads.negative()) raise_invalid_argument("the number of threads is negative");
  if (threads.value() > max_pool_size) raise_invalid_argument("a pool has at most 4096 threads");
  if (threads != 0) return static_cast<std::size_t>(threads.value());
  return size_from_environment().value_or(std::min(cpus, max_pool_size));
}

}  // namespace filch::detail

filch::pool_sizing filch::default_size() {
  pool_sizing size{.affinity = detail::platform::count_cpus(),
                   .quota = detail::platform::read_cpu_quota(),
                   .environment = detail::size_from_environment()};
  const std::size_t cpus = std::min(size.affinity, size.quota.value_or(SIZE_MAX));
  size.threads = detail::choose_size(0, cpus);
  if (size.environment) {
    size.decided_by = size_source::environment;
  } else if (cpus < size.affinity) {
    size.decided_by = size_source::quota;
  }
  return size;
}

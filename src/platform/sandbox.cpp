// A process cannot read its own seccomp filters, and to try a call is to risk its life. So filch
// goes by how many there are. Those that the whole container runs under are trusted: Docker, Podman
// and Kubernetes make a forbidden call fail, and do not kill. Any filter on top of those, such as
// systemd's or the program's own, may kill.
#include "platform/sandbox.hpp"

#if !defined(__linux__)

bool filch::detail::platform::may_make_optional_calls() noexcept { return true; }

#else

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string_view>

#include "filch/detail/thread_cancellation.hpp"

namespace filch::detail::platform {
namespace {

// It allocates nothing, since it runs at load and on threads that have no memory to spare.
std::optional<long> filters_in(const char* status_file) noexcept {
  const no_thread_cancellation reading;
  const int file = open(status_file, O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::array<char, 4096> text{};
  const bool is_read = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  const auto field = [&](const char* name) {
    const char* const line = is_read ? std::strstr(text.data(), name) : nullptr;
    return line != nullptr ? std::optional(std::strtol(line + std::strlen(name), nullptr, 10))
                           : std::nullopt;
  };
  // Before Linux 5.9 there is only a mode, which says whether there are any.
  if (const auto count = field("\nSeccomp_filters:")) return count;
  const auto mode = field("\nSeccomp:");
  return mode ? std::optional(std::min(*mode, 1L)) : std::nullopt;
}

long filters_of_this_thread() noexcept {
  if (const auto count = filters_in("/proc/thread-self/status")) return *count;
  return prctl(PR_GET_SECCOMP) > 0 ? 1 : 0;
}

constexpr long trust_all = LONG_MAX;
constexpr long trust_nothing = -1;
constexpr long not_known = -2;

// The program may itself be the container's first process. What it adds after loading is its own.
long filters_to_trust() noexcept {
  const char* const value = std::getenv("FILCH_OPTIONAL_CALLS");
  const std::string_view choice = value != nullptr ? value : "";
  if (choice == "1") return trust_all;
  if (choice == "0") return trust_nothing;
  const long own = filters_of_this_thread();
  return own == 0 ? 0 : std::min(own, filters_in("/proc/1/status").value_or(0));
}

}  // namespace

// The first call is made as the library loads.
bool may_make_optional_calls() noexcept {
  static constinit std::atomic<long> remembered{not_known};
  long trusted = remembered.load(std::memory_order_relaxed);
  if (trusted == not_known)
    remembered.store(trusted = filters_to_trust(), std::memory_order_relaxed);
  return trusted == trust_all || (trusted != trust_nothing && filters_of_this_thread() <= trusted);
}

}  // namespace filch::detail::platform

#endif

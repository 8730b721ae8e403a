// A process cannot read its own seccomp filters, and to try a call is to risk its life. So filch
// goes by how many there are. Those that the whole container runs under are trusted: Docker, Podman
// and Kubernetes make a forbidden call fail, and do not kill. Any filter on top of those, such as
// systemd's or the program's own, may kill.
#include "platform/sandbox.hpp"

#if !defined(__linux__)

bool filch::detail::platform::may_make_optional_calls() noexcept { return true; }
bool filch::detail::platform::may_still_make_optional_calls() noexcept { return true; }

#else

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <utility>

#include "filch/detail/thread_cancellation.hpp"

namespace filch::detail::platform {
namespace {

// Calls `visit` with the start of each line. It allocates nothing, since it runs at load and on
// threads that have no memory to spare.
template <class Visit>
void for_each_line(const char* path, const Visit& visit) noexcept {
  const no_thread_cancellation reading;
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  std::array<char, 2048> block;
  std::array<char, 32> line;
  std::size_t length = 0;
  for (ssize_t size = 0; (size = read(file, block.data(), block.size())) > 0;) {
    for (const char letter : std::string_view(block.data(), static_cast<std::size_t>(size))) {
      if (letter == '\n') {
        visit(std::string_view(line.data(), std::exchange(length, 0)));
      } else if (length < line.size()) {
        line[length++] = letter;
      }
    }
  }
  close(file);
}

// Before Linux 5.9 there is only a mode, which says whether there are any.
std::optional<long> filters_in(const char* status_file) noexcept {
  std::optional<long> filters;
  for_each_line(status_file, [&](std::string_view line) {
    const bool is_mode = line.starts_with("Seccomp:\t");
    if (!is_mode && !line.starts_with("Seccomp_filters:\t")) return;
    long number = 0;
    std::from_chars(line.data() + line.find('\t') + 1, line.data() + line.size(), number);
    filters = is_mode ? std::min(number, 1L) : number;
  });
  return filters;
}

bool is_unfiltered() noexcept { return prctl(PR_GET_SECCOMP) <= 0; }

constexpr long trust_all = LONG_MAX;
constexpr long trust_nothing = -1;
constexpr long has_no_proc = -2;
constexpr long not_known = -3;

constexpr const char* own_status = "/proc/thread-self/status";

// The program may itself be the container's first process. What it adds after loading is its own.
long filters_to_trust() noexcept {
  const char* const value = std::getenv("FILCH_OPTIONAL_CALLS");
  const std::string_view choice = value != nullptr ? value : "";
  if (choice == "1") return trust_all;
  if (choice == "0") return trust_nothing;
  const std::optional<long> own = filters_in(own_status);
  if (!own) return has_no_proc;
  return own == 0 ? 0 : std::min(*own, filters_in("/proc/1/status").value_or(0));
}

// The first call is made as the library loads.
long trusted_filters() noexcept {
  static constinit std::atomic<long> remembered{not_known};
  if (remembered.load(std::memory_order_relaxed) == not_known) {
    remembered.store(filters_to_trust(), std::memory_order_relaxed);
  }
  return remembered.load(std::memory_order_relaxed);
}

}  // namespace

bool may_make_optional_calls() noexcept {
  const long trusted = trusted_filters();
  if (trusted == trust_all || trusted == trust_nothing) return trusted == trust_all;
  if (trusted == has_no_proc) return is_unfiltered();
  const std::optional<long> own = filters_in(own_status);
  return own && *own <= trusted;
}

bool may_still_make_optional_calls() noexcept {
  static constinit thread_local std::optional<bool> could;
  if (!could) return *(could = may_make_optional_calls());
  if (*could) could = trusted_filters() == 0 ? is_unfiltered() : may_make_optional_calls();
  return *could;
}

}  // namespace filch::detail::platform

#endif

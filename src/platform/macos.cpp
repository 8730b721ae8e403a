// The macOS back end, for 14.4 and later. Older versions take the portable one.
#include <os/os_sync_wait_on_address.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>

#include "platform/platform.hpp"
#include "platform/stack.hpp"
#include "platform/thread_name.hpp"

namespace filch::detail {

// macOS documents no fence on other threads.
bool heavy_fence() noexcept { return false; }

// Every way to fail (EINTR, ETIMEDOUT, ENOMEM, EFAULT) sends the caller back to its condition.
void futex_wait(atomic<std::uint32_t>& word, std::uint32_t expected, nanoseconds timeout) noexcept {
  constexpr nanoseconds day = 86'400'000'000'000;  // far from overflow in the kernel's ticks
  if (timeout == no_limit) {
    os_sync_wait_on_address(&word, expected, sizeof(word), OS_SYNC_WAIT_ON_ADDRESS_NONE);
  } else if (timeout > 0) {
    os_sync_wait_on_address_with_timeout(&word, expected, sizeof(word),
                                         OS_SYNC_WAIT_ON_ADDRESS_NONE, OS_CLOCK_MACH_ABSOLUTE_TIME,
                                         static_cast<std::uint64_t>(std::min(timeout, day)));
  }
}

// ENOENT means that nobody was waiting.
void futex_wake_all(atomic<std::uint32_t>& word) noexcept {
  os_sync_wake_by_address_all(&word, sizeof(word), OS_SYNC_WAKE_BY_ADDRESS_NONE);
}

namespace platform {

void name_this_thread(const std::string& name, std::size_t index) noexcept {
  pthread_setname_np(thread_name<63>(name, index).data());
}

// A thread cannot choose its core.
int current_cpu() noexcept { return -1; }
void leave_cpu(int) noexcept {}
bool confine_thread(thread_handle, std::span<const std::size_t>) noexcept { return false; }
bool can_confine_threads() noexcept { return false; }
std::vector<std::size_t> allowed_cpus() { return {}; }

std::optional<stack_bounds> find_stack() noexcept {
  const auto high = reinterpret_cast<std::uintptr_t>(pthread_get_stackaddr_np(pthread_self()));
  return stack_bounds{high - pthread_get_stacksize_np(pthread_self()), high};
}

bool enable_heavy_fence() noexcept { return false; }

std::optional<std::size_t> read_cpu_quota() { return std::nullopt; }
std::size_t count_cpus() {
  return static_cast<std::size_t>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
}

}  // namespace platform
}  // namespace filch::detail

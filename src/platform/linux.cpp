// The Linux back end. docs/reference/platforms.md lists what it assumes of the kernel.
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "filch/detail/thread_cancellation.hpp"
#include "platform/affinity.hpp"
#include "platform/cgroup.hpp"
#include "platform/platform.hpp"
#include "platform/sandbox.hpp"
#include "platform/stack.hpp"
#include "platform/thread_name.hpp"

namespace filch::detail {
namespace {

// Not `timespec`, which on a 32-bit system may be wider than what the call reads.
#if defined(SYS_futex)
constexpr long futex_call = SYS_futex;
using futex_time = __kernel_long_t;
#else
constexpr long futex_call = SYS_futex_time64;
using futex_time = std::int64_t;
#endif

struct futex_timeout {
  futex_time whole_seconds;
  futex_time rest;
};

static_assert(sizeof(atomic<std::uint32_t>) == 4 && alignof(atomic<std::uint32_t>) == 4);

bool membarrier(int command) noexcept { return syscall(SYS_membarrier, command, 0, 0) == 0; }

// To run on a CPU this thread must displace whoever is there, and switching threads is a full
// fence. So after the visits every other thread has passed through one, as after `membarrier`.
FILCH_COLD bool fence_by_visits() noexcept {
  full_fence();
  const bool visited = platform::visit_every_cpu();
  full_fence();
  return visited;
}

}  // namespace

// A seccomp filter or a shortage of kernel memory can refuse the call after it has worked. By then
// threads hold forks that only a heavy fence can reach.
bool heavy_fence() noexcept {
  return membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) || fence_by_visits();
}

// Every way to fail (EAGAIN, EINTR, ETIMEDOUT) sends the caller back to look at its condition.
void futex_wait(atomic<std::uint32_t>& word, std::uint32_t expected, nanoseconds timeout) noexcept {
  constexpr nanoseconds second = 1'000'000'000;
  const futex_timeout limit{
      static_cast<futex_time>(std::min<nanoseconds>(timeout / second, INT_MAX)),
      static_cast<futex_time>(timeout % second)};
  syscall(futex_call, &word, FUTEX_WAIT_PRIVATE, expected, timeout == no_limit ? nullptr : &limit,
          nullptr, 0);
}

void futex_wake_all(atomic<std::uint32_t>& word) noexcept {
  syscall(futex_call, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

namespace platform {

void name_this_thread(const std::string& name, std::size_t index) noexcept {
  if (!may_make_optional_calls()) return;
  pthread_setname_np(pthread_self(), thread_name<15>(name, index).data());
}

int current_cpu() noexcept { return sched_getcpu(); }

// For the main thread it needs /proc.
std::optional<stack_bounds> find_stack() noexcept {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return std::nullopt;
  void* base = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &base, &size);
  pthread_attr_destroy(&attributes);
  const auto low = reinterpret_cast<std::uintptr_t>(base);
  return stack_bounds{low, low + size};
}

// A filter may allow one command and not the other, so both are tried.
bool enable_heavy_fence() noexcept {
  return may_make_optional_calls() && !FILCH_THREAD_SANITIZER &&
         membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
         membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

std::size_t count_cpus() {
  const std::size_t allowed = allowed_cpus().size();
  return allowed != 0 ? allowed
                      : static_cast<std::size_t>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
}

std::optional<std::size_t> read_cpu_quota() {
  const no_thread_cancellation reading;
  return cgroup_cpu_limit("");
}

namespace {

// Registering is immediate in a process with one thread. In any other it sleeps through an RCU
// grace period, some milliseconds, which would otherwise fall on the first parallel call.
[[gnu::constructor]] void register_at_load() noexcept {
  const int saved = errno;
  static_cast<void>(enable_heavy_fence());
  errno = saved;
}

}  // namespace
}  // namespace platform
}  // namespace filch::detail

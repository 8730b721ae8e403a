#include "platform/usage.hpp"

#if defined(_WIN32)
#include <process.h>
#else
#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#endif

#if defined(__linux__)
#include <sys/auxv.h>
#endif

namespace filch::detail::platform {

#if defined(_WIN32)

// Windows counts a thread's time in ticks of 15 ms, which would pass for preemption.
thread_usage usage_of_this_thread() noexcept { return {}; }

std::uint64_t process_id() noexcept { return static_cast<std::uint64_t>(_getpid()); }

bool is_privileged_by_file() noexcept { return false; }

#else

thread_usage usage_of_this_thread() noexcept {
  thread_usage usage;
#if defined(RUSAGE_THREAD)
  if (rusage counts{}; getrusage(RUSAGE_THREAD, &counts) == 0) {
    usage.voluntary_switches = static_cast<std::uint64_t>(counts.ru_nvcsw);
    usage.forced_switches = static_cast<std::uint64_t>(counts.ru_nivcsw);
  }
#endif
  // Last, because the system often preempts on this call, and that switch belongs to the next
  // reading.
  if (timespec time{}; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) == 0) {
    usage.cpu = nanoseconds{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
  }
  return usage;
}

std::uint64_t process_id() noexcept { return static_cast<std::uint64_t>(getpid()); }

bool is_privileged_by_file() noexcept {
#if defined(__linux__)
  return getauxval(AT_SECURE) != 0;
#else
  return getuid() != geteuid() || getgid() != getegid();
#endif
}

#endif

}  // namespace filch::detail::platform

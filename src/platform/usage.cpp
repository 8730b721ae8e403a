#include "platform/usage.hpp"

#if defined(_WIN32)
#include <process.h>
#else
#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#endif

#if defined(__linux__)
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <string_view>
#endif

namespace filch::detail::platform {

#if defined(__linux__)

// The program may close or reuse any descriptor, so none is kept.
std::optional<nanoseconds> time_queued_for_a_core() noexcept {
  const int error = errno;
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  std::array<char, 64> text{};
  if (const int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC); file >= 0) {
    if (read(file, text.data(), text.size()) < 0) text = {};
    close(file);
  }
  pthread_setcancelstate(cancellation, nullptr);
  errno = error;

  // The line has the time run, the time queued and a count, or zeros if the kernel keeps none.
  const char* const end = text.data() + text.size();
  const char* const blank = std::find(static_cast<const char*>(text.data()), end, ' ');
  if (blank == end || std::string_view(text.data(), 5) == "0 0 0") return std::nullopt;
  nanoseconds queued = 0;
  std::from_chars(blank + 1, end, queued);
  return queued;
}

// Not a thread-local's destructor. Arranging one takes the loader's lock, which a library's
// constructor holds while it waits for the threads of a loop.
void at_thread_exit(void (*farewell)()) noexcept {
  static constinit pthread_key_t key{};
  static constinit bool has_key = false;
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    has_key = pthread_key_create(&key, [](void* own) { reinterpret_cast<void (*)()>(own)(); }) == 0;
  });
  if (has_key) pthread_setspecific(key, reinterpret_cast<void*>(farewell));
}

void* find_function(const char* name) noexcept {
  void* const found = dlsym(RTLD_DEFAULT, name);
  if (found == nullptr) dlerror();  // so that no user sees it
  return found;
}

#else

std::optional<nanoseconds> time_queued_for_a_core() noexcept { return std::nullopt; }
void* find_function(const char*) noexcept { return nullptr; }

#if defined(__MINGW32__) && !defined(__clang__)
// Its runtime frees a thread's variables before it runs their destructors.
void at_thread_exit(void (*)()) noexcept {}
#else
void at_thread_exit(void (*farewell)()) noexcept {
  struct caller {
    ~caller() { call(); }
    void (*call)();
  };
  static constinit thread_local bool is_arranged = false;
  if (is_arranged) return;
  is_arranged = true;
  static thread_local const caller at_exit{farewell};
}
#endif

#endif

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

// Starting and ending threads, wherever the standard library uses POSIX threads.
#include <pthread.h>
#if !defined(_WIN32)
#include <sys/resource.h>
#endif

#include <algorithm>
#include <bit>
#include <climits>
#include <csignal>
#include <memory>
#include <new>

#include "filch/detail/thread_cancellation.hpp"
#include "platform/exit.hpp"
#if defined(__linux__)
#include "platform/modules.hpp"
#endif
#include "platform/platform.hpp"
#include "platform/stack.hpp"

namespace filch::detail::platform {
namespace {

struct new_thread {
  thread_entry entry;
  std::size_t stack_size = 0;
};

void* thread_main(void* argument) {
  const new_thread self = *std::unique_ptr<new_thread>(static_cast<new_thread*>(argument));
  note_stack_size(self.stack_size);
  self.entry.run(self.entry.argument);
  return nullptr;
}

#if defined(_WIN32)

bool set_stack_size(pthread_attr_t& attributes, std::size_t bytes) noexcept {
  if (bytes == 0) return true;
  // MinGW would keep the low 32 bits.
  return round_stack_size(bytes) <= UINT_MAX &&
         pthread_attr_setstacksize(&attributes, round_stack_size(bytes)) == 0;
}

#else

constinit std::size_t main_stack_bytes = 0;
constinit std::size_t stack_bytes_for_variables = 0;

// Later on, a sandbox may forbid the first of these questions, and the second takes a lock that a
// forked child may find held.
[[gnu::constructor(101)]] void measure_stacks() noexcept {
  constexpr std::size_t if_unlimited = std::size_t{sizeof(void*) < 8 ? 8 : 64} << 20;
  if (rlimit limit{}; getrlimit(RLIMIT_STACK, &limit) == 0) {
    main_stack_bytes = static_cast<std::size_t>(std::min<rlim_t>(limit.rlim_cur, if_unlimited));
  }
#if defined(__linux__)
  stack_bytes_for_variables = thread_local_bytes();  // glibc takes them out of a thread's stack
#endif
}

// Work that runs on the main thread must run on a worker too. The system's default is far smaller
// on macOS, with musl, and under `ulimit -s unlimited`. Some systems take only whole pages.
bool set_stack_size(pthread_attr_t& attributes, std::size_t bytes) noexcept {
  if (bytes == 0 && pthread_attr_getstacksize(&attributes, &bytes) == 0) {
    bytes = std::max(bytes, main_stack_bytes);
  }
  bytes = std::clamp(bytes, static_cast<std::size_t>(PTHREAD_STACK_MIN), SIZE_MAX / 2);
  bytes = round_stack_size(bytes + stack_bytes_for_variables);
  return pthread_attr_setstacksize(&attributes, bytes) == 0;
}

#endif

// A new thread inherits its creator's signal mask, so the creator blocks everything for a moment.
bool create_with_signals_blocked(pthread_t& thread, const pthread_attr_t& attributes,
                                 new_thread* argument) noexcept {
#if !defined(_WIN32)
  sigset_t all;
  sigset_t own;
  sigfillset(&all);
  const bool blocked = pthread_sigmask(SIG_SETMASK, &all, &own) == 0;
#endif
  const bool created = pthread_create(&thread, &attributes, &thread_main, argument) == 0;
#if !defined(_WIN32)
  if (blocked) pthread_sigmask(SIG_SETMASK, &own, nullptr);
#endif
  return created;
}

}  // namespace

std::optional<thread_handle> start_thread(thread_entry entry, std::size_t stack_size) noexcept {
  if (threads_were_killed()) return std::nullopt;
  std::unique_ptr<new_thread> argument(new (std::nothrow) new_thread{entry});
  pthread_attr_t attributes;
  if (!argument || pthread_attr_init(&attributes) != 0) return std::nullopt;
  pthread_t thread{};
  const bool started = set_stack_size(attributes, stack_size) &&
                       pthread_attr_getstacksize(&attributes, &argument->stack_size) == 0 &&
                       create_with_signals_blocked(thread, attributes, argument.get());
  pthread_attr_destroy(&attributes);
  if (!started) return std::nullopt;
  [[maybe_unused]] const auto* owned_by_thread = argument.release();
  return std::bit_cast<thread_handle>(thread);
}

void join_thread(thread_handle thread) noexcept {
  const no_thread_cancellation joining;
  pthread_join(std::bit_cast<pthread_t>(thread), nullptr);
}

void detach_thread(thread_handle thread) noexcept {
  pthread_detach(std::bit_cast<pthread_t>(thread));
}

}  // namespace filch::detail::platform

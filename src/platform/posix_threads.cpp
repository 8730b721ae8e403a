// Starting and ending threads, wherever the standard library uses POSIX threads.
#include <pthread.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <csignal>
#include <memory>
#include <new>

#include "platform/exit.hpp"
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

// Some systems refuse a size that is not a whole number of pages.
bool set_stack_size(pthread_attr_t& attributes, std::size_t bytes) noexcept {
#if defined(_WIN32)
  if (round_stack_size(bytes) > UINT_MAX) return false;  // MinGW would keep the low 32 bits
#else
  bytes = std::max(bytes, static_cast<std::size_t>(PTHREAD_STACK_MIN));
#endif
  return pthread_attr_setstacksize(&attributes, round_stack_size(bytes)) == 0;
}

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
  const bool started = (stack_size == 0 || set_stack_size(attributes, stack_size)) &&
                       pthread_attr_getstacksize(&attributes, &argument->stack_size) == 0 &&
                       create_with_signals_blocked(thread, attributes, argument.get());
  pthread_attr_destroy(&attributes);
  if (!started) return std::nullopt;
  [[maybe_unused]] const auto* owned_by_thread = argument.release();
  return std::bit_cast<thread_handle>(thread);
}

void join_thread(thread_handle thread) noexcept {
  pthread_join(std::bit_cast<pthread_t>(thread), nullptr);
}

void detach_thread(thread_handle thread) noexcept {
  pthread_detach(std::bit_cast<pthread_t>(thread));
}

}  // namespace filch::detail::platform

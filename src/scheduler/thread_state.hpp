// What the scheduler keeps for each thread. Every copy of filch in a process sees the same state:
// see copies.cpp.
#pragma once

#include <utility>

#include "filch/detail/fork_stack.hpp"
#include "filch/detail/task.hpp"

namespace filch::detail {

class context;
class pinned_work;

struct thread_state {
  // From now on `join` pushes on `forks`.
  void nest_joins_on(fork_stack& forks) noexcept {
    forks_in_use = &current_forks;
    current_forks = &forks;
  }

  // From now on a `join` is an outermost one. Returns where joins pushed until now, or null.
  fork_stack* stop_nesting_joins() noexcept {
    if (forks_in_use == nullptr) return nullptr;
    return std::exchange(*std::exchange(forks_in_use, nullptr), nullptr);
  }

  context* innermost = nullptr;
  // `join` reads its own copy's `current_forks`, so that a fork costs no indirection. At most one
  // of those variables is set at a time, and this points to it.
  fork_stack** forks_in_use = nullptr;
  // The pool that started this thread. Unlike a context, it lasts through thread-local destructors.
  pool_id home_pool = pool_id::none;
  priority level = priority::normal;
  pinned_work* pinned = nullptr;  // the first of the queues that only this thread runs
};

extern constinit thread_local thread_state own_thread_state;
using thread_state_source = thread_state& (*)() noexcept;
extern constinit thread_state_source thread_state_of_first_copy;  // null in the first copy

[[nodiscard]] FILCH_INLINE thread_state& this_thread_state() noexcept {
  if (thread_state_of_first_copy != nullptr) [[unlikely]] {
    return thread_state_of_first_copy();
  }
  return own_thread_state;
}

[[nodiscard]] FILCH_INLINE priority thread_priority() noexcept { return this_thread_state().level; }

// Sets aside the joins that this thread is inside, so that its next `join` is an outermost one.
class outer_joins {
 public:
  explicit outer_joins(thread_state& thread) noexcept
      : variable_(thread.forks_in_use), forks_(thread.stop_nesting_joins()) {}

  void resume(thread_state& thread) const noexcept {
    thread.stop_nesting_joins();
    if (variable_ != nullptr) *(thread.forks_in_use = variable_) = forks_;
  }
  void forget() noexcept { variable_ = nullptr; }

 private:
  fork_stack** variable_;
  fork_stack* forks_;
};

}  // namespace filch::detail

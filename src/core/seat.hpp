// A thread's presence in a pool, as guards that nest on its stack.
#pragma once

#include <utility>

#include "core/scheduler.hpp"

namespace filch::detail {

// Puts this thread in a pool, as the worker that it already is there or as a borrowed one.
class seat {
 public:
  explicit seat(scheduler& pool) : seat(find(pool), pool) {}
  // In the current pool.
  seat() : seat(innermost_ != nullptr ? innermost_->me.pool : scheduler::current()) {}
  // For one of the pool's own threads.
  explicit seat(worker& thread) noexcept : me(thread), borrowed_(false) {}

  ~seat() {
    innermost_ = outer_;
    current_forks = outer_forks_;
    if (borrowed_) {
      check_pool_alive(me);
      me.mail.set(mailbox::state::vacant);
    }
  }

  seat(const seat&) = delete;
  seat& operator=(const seat&) = delete;

  [[nodiscard]] static worker* current() noexcept {
    return innermost_ != nullptr ? &innermost_->me : nullptr;
  }

  [[nodiscard]] static worker* find(const scheduler& pool) noexcept {
    for (seat* link = innermost_; link != nullptr; link = link->outer_) {
      if (&link->me.pool == &pool) return &link->me;
    }
    return nullptr;
  }

  // Whether a wait made through this seat may run the pool's tasks.
  [[nodiscard]] bool may_run_tasks() const noexcept {
    return (!borrowed_ || outer_ == nullptr) &&
           (me.rank != worker::caller || !me.pool.has_special_threads()) &&
           platform::has_stack_to_spare();
  }

  // Ends the program if this thread destroyed the pool from inside and has now come back to it.
  static void check_pool_alive(const worker& me) noexcept {
    if (me.outlived_pool) [[unlikely]] {
      report_outlived_pool();
    }
  }

  static void forget_all() noexcept { innermost_ = nullptr, current_forks = nullptr; }

  worker& me;

 private:
  friend class lent_places;

  seat(worker* known, scheduler& pool)
      : me(known != nullptr ? *known : pool.admit_caller()), borrowed_(known == nullptr) {}

  [[noreturn]] static void report_outlived_pool() noexcept;

  static constinit thread_local seat* innermost_;

  const bool borrowed_;
  seat* const outer_ = std::exchange(innermost_, this);
  fork_stack* const outer_forks_ = std::exchange(current_forks, nullptr);
  const void* lender_ = nullptr;
};

// Counts this thread among those that run at once, if it was not. It never waits.
class place {
 public:
  explicit place(worker& me) noexcept : me_(me), taken_(!std::exchange(me.holds_place, true)) {
    if (taken_) me.pool.take_place();
  }
  ~place() {
    if (!taken_) return;
    me_.holds_place = false;
    me_.pool.give_up_place(&me_);
  }
  place(const place&) = delete;
  place& operator=(const place&) = delete;

 private:
  worker& me_;
  const bool taken_;
};

// Gives up every place that this thread holds, in every pool, while it blocks.
class lent_places {
 public:
  lent_places() noexcept;
  ~lent_places();
  lent_places(const lent_places&) = delete;
  lent_places& operator=(const lent_places&) = delete;
};

extern constinit thread_local priority thread_priority;

// Throws unless `level` is one of the three.
priority checked(priority level);

// What work that this thread makes now inherits.
[[nodiscard]] inline work_mode current_mode() noexcept {
  return {platform::get_float_mode(), thread_priority};
}

// Sets the priority of this thread, in whatever pool.
class at_priority {
 public:
  explicit at_priority(priority level) noexcept : outer_(std::exchange(thread_priority, level)) {}
  ~at_priority() { thread_priority = outer_; }
  at_priority(const at_priority&) = delete;
  at_priority& operator=(const at_priority&) = delete;

 private:
  const priority outer_;
};

// Shows the other threads of one pool at what priority a worker runs.
class advertised_priority {
 public:
  advertised_priority(worker& me, priority level) noexcept
      : me_(me), outer_(me.level.load(relaxed)), changed_(level != outer_) {
    if (changed_) show(level);
  }
  ~advertised_priority() {
    if (changed_) show(outer_);
  }
  advertised_priority(const advertised_priority&) = delete;
  advertised_priority& operator=(const advertised_priority&) = delete;

 private:
  FILCH_COLD void show(priority level) noexcept {
    me_.level.store(level, relaxed);
    if (level != priority::normal) me_.pool.note_ranked_work();
  }

  worker& me_;
  const priority outer_;
  const bool changed_;
};

// Forks made while it lives belong to a new scope. If there is no memory for one they stay in the
// current scope, which only a task can afford: its joins are outermost ones. Others reserve first.
class entered_scope {
 public:
  entered_scope(worker& me, const latch* goal, const scope* parent, work_mode mode) noexcept
      : me_(me), shown_(me, mode.level()), entered_(me.scopes.reserve()) {
    if (entered_) me.forks.current = me.scopes.enter(goal, parent, mode);
  }
  // For work that the current scope cannot finish without, in this thread's mode.
  explicit entered_scope(worker& me) noexcept
      : entered_scope(me, nullptr, me.forks.current, current_mode()) {}
  ~entered_scope() {
    if (entered_) me_.forks.current = me_.scopes.leave();
  }
  entered_scope(const entered_scope&) = delete;
  entered_scope& operator=(const entered_scope&) = delete;

 private:
  worker& me_;
  const advertised_priority shown_;
  const bool entered_;
};

}  // namespace filch::detail

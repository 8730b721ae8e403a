// The one order in which a thread looks for work:
//
//   1. at a fair turn, the oldest task of the next worker in rotation;
//   2. then for each priority, from the highest:
//      a paused thread, its own newest task, tasks that a parked thread has handed off,
//      the work of callers, and that of the pool's threads, nearest first.
//
// In a crowded pool, hand-offs come before its own tasks.
// An idle worker takes anything. A waiter takes only what it needs, and its own tasks first.
#pragma once

#include <optional>

#include "scheduler/dispatch.hpp"

namespace filch::detail {

// A fork or a task that now belongs to the finder.
struct found_work {
  explicit operator bool() const noexcept { return fork.work != nullptr || task; }

  void run(worker& me, runner role) const noexcept {
    task ? run_task(me, role, task)
         : run_job(me, role, *fork.work, fork.origin, fork.origin->mode());
  }

  queued_task task{};
  fork_stack::fork fork{};
};

class search {
 public:
  // For an idle worker, whose mailbox is `open` or `between`. What it finds comes with `between`.
  explicit search(worker& me) noexcept : me_(me), board_(me.pool.sleep.board) {}
  // For a waiter.
  search(worker& me, const latch& goal, needs wanted) noexcept
      : me_(me),
        board_(me.pool.sleep.board),
        goal_(&goal),
        needs_(wanted),
        takes_anything_(false) {}
  // For a thread inside other work that asks for whatever there is.
  search(worker& me, const latch& goal) noexcept
      : me_(me), board_(me.pool.sleep.board), goal_(&goal) {}
  ~search() { stop(); }
  search(const search&) = delete;
  search& operator=(const search&) = delete;

  // For a thread that may have tasks of its own. It looks elsewhere only for fairness or urgency.
  [[nodiscard]] FILCH_INLINE found_work own_work() noexcept {
    if (is_turn_due()) [[unlikely]] {
      if (const found_work found = take_turn()) return found;
    }
    if (goal_ != nullptr) return {.task = own_needed_task()};
    const priority level = me_.tasks.top_level();
    if (board_.any_above(level) || is_paused_at_or_above(level) || has_urgent_handoffs() ||
        descendants_from_) [[unlikely]] {
      return urgent_work(level);
    }
    return {.task = me_.tasks.pop(level)};
  }

  // For a waiter in a hosted pool, before it parks: reads all of its own tasks for one that it
  // needs.
  [[nodiscard]] found_work buried_nested_task() noexcept;
  // For an idle worker in a hosted pool: a task that a caller queued while it held an index.
  [[nodiscard]] found_work task_left_behind() noexcept;
  // Of its own, for one that takes anything. The fork is its oldest.
  [[nodiscard]] found_work newest_task_or_fork() noexcept;

  // For one that has none: tries a bounded number of victims.
  [[nodiscard]] found_work steal(nanoseconds now) noexcept;
  [[nodiscard]] nanoseconds pause_after(nanoseconds time_searched) const noexcept;
  // Whether the last look met a victim that is forking, but had nothing public.
  [[nodiscard]] bool expects_forks() const noexcept { return expects_forks_; }

  // Counts one piece of work. Offers bypass the search, so their taker calls these two itself.
  [[nodiscard]] bool is_turn_due() noexcept {
    return ++me_.searching.picks >= tuning::fairness_period;
  }
  [[nodiscard]] found_work take_turn() noexcept;

  // Whether the coordinator counts this thread as searching. It must not while it runs anything.
  [[nodiscard]] bool is_counted() const noexcept { return is_counted_; }
  [[nodiscard]] bool try_to_be_counted() noexcept {
    return is_counted_ || (is_counted_ = me_.pool.sleep.start_searching());
  }
  void note_woken() noexcept;
  void note_uncounted() noexcept { is_counted_ = is_fresh_ = false; }
  void stop() noexcept {
    if (is_counted_) stop(index_set::none);
  }

  // Whether an idle worker has come upon a paused thread, and should leave it the slot.
  [[nodiscard]] bool has_met_paused() const noexcept { return has_met_paused_; }
  // Whether `own_work` gives only what a handed-off task has spawned, which a parked thread needs.
  [[nodiscard]] bool is_finishing_handoff() const noexcept { return descendants_from_.has_value(); }
  // For a waiter: fair turns at which it had to leave a task where it was.
  [[nodiscard]] unsigned turns_declined() const noexcept { return turns_declined_; }
  // Tasks that the last steal moved.
  [[nodiscard]] std::size_t tasks_moved() const noexcept { return tasks_moved_; }

 private:
  [[nodiscard]] FILCH_INLINE queued_task own_needed_task() noexcept {
    const queued_task newest = me_.tasks.pop_if(thread_priority(), *needs_.tasks_of);
    return newest || me_.tasks.empty() ? newest : buried_task();
  }
  [[nodiscard]] FILCH_INLINE bool is_paused_at_or_above(priority level) const noexcept {
    coordinator& sleep = me_.pool.sleep;
    return (level <= priority::normal && sleep.paused(priority::normal).any()) ||
           (level == priority::low && sleep.paused(priority::low).any());
  }
  [[nodiscard]] FILCH_INLINE bool has_urgent_handoffs() const noexcept {
    return board_.handoffs.any() && me_.pool.sleep.is_crowded();
  }
  [[nodiscard]] bool may_run(queued_task entry) const noexcept {
    return takes_anything_ || needs_.includes(entry) ||
           needs_.includes(me_.pool.origin_of(entry.goal));
  }

  [[nodiscard]] bool may_take_tasks() const noexcept {
    return takes_anything_ || needs_.tasks_of != nullptr || me_.pool.hosted;
  }

  [[nodiscard]] queued_task buried_task() noexcept;
  [[nodiscard]] queued_task own_nested_task() noexcept;
  [[nodiscard]] found_work urgent_work(priority own_level) noexcept;
  [[nodiscard]] found_work oldest_task(search_memory::rotation& next,
                                       index_set::filter whose) noexcept;
  [[nodiscard]] bool is_turn_of_callers(std::size_t& occasions) const noexcept;
  [[nodiscard]] bool meets_paused(priority level) noexcept;
  [[nodiscard]] found_work steal_at(priority level, std::size_t most_victims) noexcept;
  [[nodiscard]] found_work steal_handed_off(priority level) noexcept;
  [[nodiscard]] found_work follow_thieves() noexcept;
  [[nodiscard]] found_work rob(worker& victim, level_set levels) noexcept;
  [[nodiscard]] bool has_older_task(worker& victim, fork_stack::view seen) const noexcept;
  [[nodiscard]] found_work steal_fork(worker& victim, fork_stack::view seen) noexcept;
  [[nodiscard]] bool is_wanted(worker& victim, fork_stack::view seen, level_set levels) noexcept;
  [[nodiscard]] bool ask(worker& victim, fork_stack::view seen, level_set levels) noexcept;
  [[nodiscard]] found_work steal_task(worker& victim, task_deque& tasks) noexcept;
  [[nodiscard]] found_work steal_batch(worker& victim, priority level) noexcept;
  [[nodiscard]] bool begin_attempt() noexcept;
  [[nodiscard]] found_work end_attempt(const worker& victim, found_work found) noexcept;
  void stop(std::size_t victim) noexcept;

  worker& me_;
  work_board& board_;
  const latch* const goal_ = nullptr;
  const needs needs_{};
  const bool takes_anything_ = true;
  bool is_counted_ = false;
  bool is_fresh_ = false;  // it was woken to search, and has found nothing yet
  bool was_open_ = false;  // its mailbox, before this attempt
  bool has_met_paused_ = false;
  bool expects_forks_ = false;
  bool has_passed_over_ = false;  // the board lists more victims than the last look could try
  std::optional<task_queue::mark> descendants_from_;  // of a handed-off task that it has run
  bool has_put_off_turn_ = false;
  nanoseconds now_ = 0;  // as of this look
  unsigned turns_declined_ = 0;
  std::size_t tasks_moved_ = 0;
};

}  // namespace filch::detail

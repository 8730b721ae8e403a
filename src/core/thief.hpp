// One spell of looking for work in other workers.
#pragma once

#include <optional>

#include "core/neighbours.hpp"
#include "core/worker.hpp"

namespace filch::detail {

// A fork, a task or the duty to resume a paused thread, now owned by the thief.
struct loot {
  fork_stack::fork fork{};
  queued_task task{};
  std::size_t more_tasks = 0;  // in the thief's deque
  worker* paused = nullptr;

  [[nodiscard]] std::size_t tasks_moved() const noexcept { return task ? 1 + more_tasks : 0; }

  explicit operator bool() const noexcept {
    return fork.work != nullptr || task || paused != nullptr;
  }

  void run(worker& me, runner role) const noexcept;
};

class thief {
 public:
  // For an idle worker, whose mailbox is `open` or `between`. It takes anything, and loot comes
  // with the mailbox `between`.
  thief(worker& me, mailbox::state now) noexcept : me_(me), is_open_(now == mailbox::state::open) {}

  // For a waiter, which takes only what `goal` needs: forks, and tasks too if `takes_tasks`.
  thief(worker& me, const latch& goal, bool takes_tasks) noexcept
      : me_(me), goal_(&goal), takes_tasks_(takes_tasks) {}

  // Tries a bounded number of victims: callers from outside first, then the pool's threads. An idle
  // worker that knows its neighbours starts at the nearest, and goes further with each look.
  [[nodiscard]] loot look(nanoseconds now) noexcept;

  // The same, passing over forks, for tasks that other work would keep waiting. Each priority has
  // its turn at coming first.
  [[nodiscard]] loot look_for_tasks() noexcept;

  // Work of the highest priority to be had, from any worker of the pool, this one included.
  [[nodiscard]] loot look_by_priority() noexcept;

  // Whether a victim has been asked for private jobs, which a later look will take or force.
  [[nodiscard]] bool awaits_answer() const noexcept { return asked_ != nullptr; }

 private:
  template <class Rob>
  [[nodiscard]] loot try_victims(std::size_t turn, Rob rob_one,
                                 bool nearest_first = false) noexcept;
  [[nodiscard]] loot rob(worker& victim, nanoseconds now) noexcept;
  [[nodiscard]] loot steal_fork(worker& victim, fork_stack::view seen) noexcept;
  [[nodiscard]] loot steal_tasks(worker& victim) noexcept;
  [[nodiscard]] loot steal_tasks(worker& victim, priority level) noexcept;
  [[nodiscard]] loot steal_fork_at(worker& victim, priority level) noexcept;
  [[nodiscard]] loot look_at(priority level) noexcept;
  void ask(worker& victim, fork_stack::view seen, nanoseconds now) noexcept;
  [[nodiscard]] bool may_run(fork_stack::fork candidate) const noexcept;
  [[nodiscard]] bool begin_attempt() noexcept;
  [[nodiscard]] loot end_attempt(loot taken) noexcept;

  worker& me_;
  const latch* goal_ = nullptr;
  bool takes_tasks_ = true;
  bool is_open_ = false;  // its mailbox

  // A victim with private jobs that has been asked for them.
  worker* asked_ = nullptr;
  nanoseconds asked_at_ = 0;

  neighbours::walk walk_;
};

}  // namespace filch::detail

// What the pool keeps for each thread in it: its own threads, and callers from outside.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/lanes.hpp"
#include "core/learning.hpp"
#include "core/mailbox.hpp"
#include "core/pause_word.hpp"
#include "core/scope.hpp"
#include "filch/detail/fork_stack.hpp"
#include "filch/detail/task.hpp"
#include "platform/platform.hpp"

namespace filch::detail {

// Written by one thread and read by any.
class counter {
 public:
  // Releases what was counted to `get`: see `scheduler::is_idle`.
  void add() noexcept { value_.store(value_.load(relaxed) + 1, release); }
  [[nodiscard]] std::uint64_t get() const noexcept { return value_.load(acquire); }

 private:
  atomic<std::uint64_t> value_{0};
};

// Finished tasks that have not been counted off their latch yet. A thread carries them only while
// it runs more tasks of the same latch, which could not open anyway; tasks that it adds meanwhile
// take their count over. So the latch is not a word that every worker writes for every task.
class latch_credit {
 public:
  void add_to(latch& target) noexcept {
    if (latch_ == &target && count_ != 0) {
      --count_;
    } else {
      target.add();
    }
  }

  void earn(latch& target) noexcept {
    settle_unless(&target);
    latch_ = &target;
    ++count_;
  }

  void settle_unless(const latch* next) noexcept {
    if (latch_ != next) settle();
  }

  void settle() noexcept {
    if (count_ != 0) latch_->count_down(std::exchange(count_, 0));
  }

 private:
  latch* latch_ = nullptr;
  std::uint64_t count_ = 0;
};

struct worker {
  static constexpr std::size_t caller = SIZE_MAX;

  worker(scheduler& owner, std::size_t unique_id, std::size_t thread_rank)
      : pool(owner), id(unique_id), rank(thread_rank), cursor(unique_id + 1) {
    scopes.prepare(16);  // so that the first steals of a thread allocate nothing
  }

  // ---- Shared with thieves.
  fork_stack forks{64};
  task_lanes tasks;

  // ---- Shared with whoever wakes it or offers it work.
  alignas(line_pair) mailbox mail;
  atomic<std::uint32_t> bell{0};  // rung after the mailbox leaves `asleep` or `starting`
  atomic<int> waker_cpu{-1};

  // ---- Read by any thread, and rarely written.
  alignas(line_pair) scheduler& pool;
  const std::size_t id;
  const std::size_t rank;                    // among the pool's own threads, or `caller`
  atomic<worker*> lead{nullptr};             // a hint of where to look first: a waker or a thief
  atomic<priority> level{priority::normal};  // of the work that it is running
  atomic<bool> is_leaving{false};            // its thread is ending, or deciding whether to
  pause_word pause;

  // ---- Written by its own thread alone.
  alignas(line_pair) scope_stack scopes;
  latch_credit credit;
  bool holds_place = false;
  bool fed_by_caller = false;  // its last work was a task from outside
  bool outlived_pool = false;
  platform::thread_handle thread{};

  std::size_t cursor;           // where the next look starts
  std::size_t looker_rank = 0;  // the thread last seen looking
  std::size_t spent_tasks = 0;  // an estimate of those left in `tasks`
  unsigned work_since_fairness = 0;
  std::size_t fair_turns = 0;
  nanoseconds surplus_since = 0;
  nanoseconds undisturbed_until = 0;  // by priorities
  spin_budget idle_spin;
  spin_budget wait_spin;
  patience steal_patience;
  wake_demand demand;
  sharing_ledger ledger;

  counter queued;
  counter retired;
  struct {
    counter tasks, steals, parks, steal_attempts, offers, wakes;
  } stats;
};

}  // namespace filch::detail

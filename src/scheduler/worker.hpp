// What the pool keeps for each thread in it: its own threads, and callers from outside.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "scheduler/interface.hpp"
#include "scheduler/learning.hpp"
#include "sleep/member.hpp"

namespace filch::detail {

// Finished tasks that have not been counted off their latch yet. A thread carries them only while
// it runs more tasks of the same latch, which could not open anyway; tasks that it adds meanwhile
// take their count over. So the latch is not a word that every worker writes for every task.
class latch_credit {
 public:
  void add_to(latch& target) noexcept {
    if (latch_ != &target) return target.add();
    if (count_ == 0) target.add(count_ = tuning::credit_batch);
    --count_;
  }

  void earn(latch& target) noexcept {
    turn_to(&target);
    ++count_;
  }

  // For a thread that is about to run a task of `next`.
  void turn_to(const latch* next) noexcept {
    if (latch_ != next) settle();
    latch_ = const_cast<latch*>(next);
  }

  void settle() noexcept {
    if (count_ != 0) latch_->count_down(std::exchange(count_, 0));
    latch_ = nullptr;
  }

 private:
  latch* latch_ = nullptr;
  std::uint64_t count_ = 0;
};

// What one search leaves for the next.
struct search_memory {
  // Whose oldest task comes next, at the fair turns of one kind.
  struct rotation {
    std::size_t level = 0;
    std::array<std::size_t, highest_first.size()> next_key{};
  };

  std::size_t cursor;  // the keys at which the next look starts
  std::size_t caller_cursor = 0;
  unsigned picks = 0;                       // since the last fair turn
  std::size_t turns = 0;                    // since the last deep one
  std::size_t looks = 0, caller_turns = 0;  // since callers last came first
  std::size_t least_backlog = SIZE_MAX;     // at a turn, since its queue was last empty
  rotation callers{}, everyone{};
  nanoseconds no_glance_before = 0;  // at more urgent work
  patience pace{};
};

struct worker : member {
  worker(scheduler& owner, std::size_t own_key)
      : member(own_key),
        pool(owner),
        rank(is_caller() ? no_rank : own_key / 2),
        searching{.cursor = own_key} {
    scopes.prepare(16);  // so that the first steals of a thread allocate nothing
  }

  // ---- Its thread's alone.
  scheduler& pool;
  std::size_t rank;  // see `rank_of`
  scope_stack scopes;
  latch_credit credit;
  search_memory searching;
  spin_budget idle_spin, wait_spin;
  unsigned forks_answered = 0;    // since a thief asked
  bool is_fed_by_caller = false;  // its last work was a task from outside
  bool has_outlived_pool = false;
  bool is_tracked = false;  // by `idleness`

  counter queued, retired;
  struct {
    counter tasks, steals, parks, steal_attempts, offers;
  } stats;

  // ---- Set before its thread uses them.
  std::size_t id = 0;  // in order of registration
  platform::thread_handle thread{};
  platform::thread_entry dedicated_to{};
  [[nodiscard]] bool is_dedicated() const noexcept { return dedicated_to.run != nullptr; }

  // ---- Hints that any thread may write.
  alignas(line_pair) request_log asked;
  std::array<atomic<std::uint32_t>, 16> thieves{};  // the key of who stole the fork at each depth
  atomic<nanoseconds> handed_off_at{0};
  atomic<fork_stack::index> forks_below_tasks{0};  // in a hosted pool: those older than its tasks
  atomic<task_queue::place> left_behind{0};        // its tasks' end, when it gave back an index
  atomic<std::size_t> spent_tasks{0};              // an estimate of those left in `tasks`
};

}  // namespace filch::detail

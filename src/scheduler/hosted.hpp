// A hosted pool is a bounded pool that works for another runtime, its host. Programs written for
// that runtime count on more than filch promises, so in such a pool:
//
//   - threads never retire, and the host may supply them;
//   - a task can be sent to one index, and whoever holds that runs it, idle or in any wait;
//   - an idle thread runs its own tasks before those, and also any that an index's borrower left;
//   - a waiter also runs the tasks of groups inside what it waits for, as no spare will;
//   - a thief takes one piece of work at a time, the oldest, be that a fork or a task.
#pragma once

#include "scheduler/scheduler.hpp"

namespace filch::detail {

// If a host sets this before `main`, its pool is the default pool. So does a later copy of filch.
using pool_source = pool& (*)();
extern constinit pool_source default_pool_of_host;
// `filch::default_pool`, under a name that the loader cannot bind to another copy's.
[[nodiscard]] pool& own_default_pool();

// Null unless the pool is hosted and this worker holds an index.
[[nodiscard]] inline inbox* inbox_of(const worker& me) noexcept {
  return me.pool.hosted && me.rank != no_rank ? &me.pool.hosted->inboxes[me.rank] : nullptr;
}

// As `spawn`, and tells thieves which of this worker's forks are older.
void spawn_in_order(worker& me, queued_task entry) noexcept;

// Queues a task for the holder of this index. The pool's threads must have been started.
void send_task(worker& me, std::size_t rank, queued_task entry);

// To be called after a thread has become idle, or has been given its index back.
void wake_for_inbox(worker& thread) noexcept;

// Runs one piece of work, whether or not this worker needs it. False if it found none.
enum class look { in_own_queues, anywhere };
[[nodiscard]] bool run_any_work(worker& me, look where) noexcept;

// The latch of a group of tasks in `pool`. The thread that makes it must wait for it.
class group_latch {
 public:
  // `maker` is this thread's worker if that holds an index, in this pool or in another hosted one.
  group_latch(scheduler& pool, const worker* maker) noexcept;
  ~group_latch();
  group_latch(const group_latch&) = delete;
  group_latch& operator=(const group_latch&) = delete;

  [[nodiscard]] latch& get() noexcept { return scoped_ != nullptr ? *scoped_ : plain_; }

 private:
  scoped_latches& latches_;
  latch* scoped_ = nullptr;
  latch plain_{0};
};

// For tasks of another pool. Meanwhile it runs the tasks that other pools wait for in its own,
// since its call may call back. If its pool is stranded, it runs any task. Defined in wait.cpp.
void wait_for_other_pool(worker& me, latch& goal) noexcept;

}  // namespace filch::detail

// The parts of queueing and running work that only the scheduler uses.
#pragma once

#include "scheduler/scheduler.hpp"

namespace filch::detail {

// To be called after making tasks of this priority visible to thieves.
FILCH_INLINE void after_push(worker& me, priority level) noexcept {
  if ((me.forks.raised_signals() & fork_stack::alarm) != 0 || (me.listed_at & only(level)) == 0) {
    me.pool.sleep.announce(me, level);
  }
}

// Puts a task that was counted already at the newest end of this worker's queue, which has room.
FILCH_INLINE void requeue(worker& me, queued_task entry) noexcept {
  push_counted(me, entry.work->mode.level(), entry);
}

// The oldest of `tasks`, once this worker has room to `requeue` it. Empty if memory has run out.
[[nodiscard]] queued_task steal_to_requeue(worker& me, task_deque& tasks) noexcept;

// A task of `goal` from anywhere in this worker's queue.
[[nodiscard]] queued_task selective_pop(worker& me, const latch& goal) noexcept;

void run_job(worker& me, runner role, job& work, const scope* origin, work_mode mode) noexcept;

inline void run_task(worker& me, runner role, queued_task entry) noexcept {
  me.credit.turn_to(entry.goal);
  entry.work->execute(me, role);
  me.retired.add();
}

// For a thread that stops running tasks.
inline void finish_tasks(worker& me) noexcept {
  me.credit.settle();
  me.pool.tasks.notice();
}

// Ends the program if this thread destroyed the pool from inside and has now come back to it.
void check_pool_alive(const worker& me) noexcept;

// One step of a spin. With more threads than cores it gives the core to one that has work.
void spin_once(const worker& me) noexcept;

}  // namespace filch::detail

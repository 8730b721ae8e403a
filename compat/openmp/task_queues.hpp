// Where ready tasks wait, and how a member that waits finds one that it may run.
//
// At a barrier it may run any. Inside a task it may run only that task's descendants, as OpenMP
// demands of tied tasks: so a lock may be held round a `taskwait`.
#pragma once

#include "task.hpp"

namespace filch::openmp {

// Queues a ready task. `me` is null on a thread that is not in its team.
void enqueue(member* me, task& work, task_id anchor) noexcept;

// Counts a task into its group, and off again. `me` may be null for the second.
void count_in(member& me, taskgroup& group) noexcept;
void count_off(member* me, region& all, taskgroup& group) noexcept;

// Wakes the parent of these, if it is waiting.
void notify_parent(const region& all, task_id parent) noexcept;

using condition = detail::function_ref<bool&>;

// Runs descendants of the current task, which has an id, until `is_over`. Whoever makes that true
// must call `notify_parent`, unless it is the end of `group`.
void run_descendants(member& me, const taskgroup* group, condition is_over) noexcept;

// For an implicit task at a barrier. The key of the region's barrier wakes it.
void run_any_tasks(member& me, condition is_over) noexcept;

}  // namespace filch::openmp

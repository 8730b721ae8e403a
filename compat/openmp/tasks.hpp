// Making tasks, and waiting for them.
#pragma once

#include <span>

#include "state.hpp"

namespace filch::openmp {

// The flags of `GOMP_task` and `GOMP_taskloop`.
namespace task_flag {
inline constexpr unsigned final = 1 << 1, depend = 1 << 3, priority = 1 << 4, rises = 1 << 8,
                          grainsize = 1 << 9, may_defer = 1 << 10, nogroup = 1 << 11,
                          reduction = 1 << 12, detach = 1 << 13, strict = 1 << 14;
}

struct task_request {
  outlined code;
  void* data;
  void (*copy)(void* to, void* from) = nullptr;  // null if the bytes will do
  std::size_t bytes = 0, alignment = 1;
  bool may_defer = true;
  bool is_final = false;
  int priority = 0;
  void** clauses = nullptr;           // `depend`
  void** event = nullptr;             // `detach`: where its handle goes
  std::span<const std::byte> head{};  // replaces the first bytes of the task's data
};

[[nodiscard]] inline int allowed_priority(const member& me, int asked) noexcept {
  return std::clamp(asked, 0, me.home.process.max_task_priority);
}

// Queues the task, or runs it at once.
void spawn(member& me, const task_request& request) noexcept;

// Waits for the earlier children that a child with these clauses would follow.
void wait_for_dependences(member& me, void** clauses) noexcept;

taskgroup& begin_taskgroup(member& me) noexcept;
void end_taskgroup(member& me) noexcept;

void cancel(taskgroup& innermost) noexcept;
[[nodiscard]] bool is_cancelled(const region& all, const taskgroup& innermost) noexcept;

// ---- For implicit tasks.

// Runs any tasks until this one has no descendant left.
void wait_for_own_tasks(member& me) noexcept;
// At the end of a region that has had tasks: runs them until no member has any.
void finish_tasks(member& me) noexcept;
void release_children(task_frame& parent) noexcept;

}  // namespace filch::openmp

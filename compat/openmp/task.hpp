// A deferred task, and what it shares with its siblings.
#pragma once

#include "dependences.hpp"
#include "state.hpp"

namespace filch::openmp {

// The deferred children of one task. It lives until that task and all of them have finished.
struct family {
  explicit family(task_id own_id) noexcept : id(own_id) {}

  [[nodiscard]] std::size_t unfinished() const noexcept { return holders.load(acquire) - 1; }

  const task_id id;
  std::atomic<std::size_t> holders{1};
  std::unique_ptr<dependence_table> order;  // made by the parent, for the first child that needs it
};

// Its variables follow it in one block.
struct task {
  outlined code;
  void* data;
  region& home;
  family& siblings;
  taskgroup& group;
  controls icv;
  std::size_t bytes, alignment;
  int priority;
  bool is_final;
  bool must_run;  // even if cancelled, since it destroys its variables
  bool is_detached;
  std::atomic<std::uint8_t> awaited{2};  // if detached: its own end, and its event
  std::unique_ptr<dependent> clauses{};
};

// Runs a task that was taken from a queue, or needed none, and completes it.
void execute(member& me, task& work, task_id anchor) noexcept;

}  // namespace filch::openmp

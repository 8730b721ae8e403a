// Which waits need the work that a thread is running.
//
// A thread enters a scope for each task, stolen job, loop or outermost join. A scope names its goal
// (the latch that its work holds shut, or its loop) and its parent (the scope that cannot finish
// before it does). So a fork is needed by exactly the goals on the chain from its scope.
//
// Scopes are reused but not freed while the pool lives, so a thief may walk a chain that is being
// rewritten. If its steal then succeeds, the fork was waiting throughout and its chain stood still.
#pragma once

#include <climits>
#include <new>
#include <utility>

#include "filch/detail/fork_stack.hpp"
#include "filch/detail/task.hpp"

namespace filch::detail {

struct scope {
  [[nodiscard]] bool is_needed_by(const void* wait, int most_steps = 64) const noexcept {
    // The bound ends a walk round a torn chain. Missing a deeper link only declines to help.
    const scope* link = this;
    for (int steps = 0; link != nullptr && steps < most_steps; ++steps) {
      if (link->goal.load(relaxed) == wait) return true;
      link = link->parent.load(acquire);  // a scope made a moment ago, from `scope_stack::enter`
    }
    return false;
  }

  // Only a hint, except to a thief that holds one of its forks.
  [[nodiscard]] work_mode mode() const noexcept { return inherited.load(relaxed); }

  atomic<const void*> goal{nullptr};
  atomic<const scope*> parent{nullptr};
  atomic<work_mode> inherited{};

  scope* below = nullptr;
  scope* above = nullptr;
};

// One worker's scopes, innermost on top.
class scope_stack {
 public:
  scope_stack() noexcept { first_.below = &floor_, floor_.above = &first_; }
  scope_stack(const scope_stack&) = delete;
  scope_stack& operator=(const scope_stack&) = delete;

  ~scope_stack() {
    for (scope* link = first_.above; link != nullptr;) delete std::exchange(link, link->above);
  }

  [[nodiscard]] bool empty() const noexcept { return top_ == &floor_; }

  // Whether `wait` needs what this worker is running. Its own chain stands still.
  [[nodiscard]] bool is_running_for(const latch& wait) const noexcept {
    return top_->is_needed_by(&wait, INT_MAX);
  }

  // For a new stack: makes the first `depth` scopes now.
  void prepare(int depth) {
    for (scope* link = &first_; --depth > 0; link = link->above)
      link->above = new scope{.below = link};
  }

  // Makes room for one `enter`. False if memory has run out. An empty stack has room.
  [[nodiscard]] bool reserve() noexcept {
    if (top_->above == nullptr) top_->above = new (std::nothrow) scope{.below = top_};
    return top_->above != nullptr;
  }

  const scope* enter(const void* goal, const scope* parent, work_mode mode) noexcept {
    top_ = top_->above;
    top_->goal.store(goal, relaxed);
    top_->parent.store(parent, release);
    top_->inherited.store(mode, relaxed);
    return top_;
  }

  const scope* leave() noexcept {
    top_ = top_->below;
    return top_;
  }

 private:
  scope* top_ = &floor_;
  scope floor_;
  scope first_;
};

}  // namespace filch::detail

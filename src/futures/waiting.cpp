// Waiting for a future: first for the inputs that it needs, from the earliest, and then for itself.
#include <algorithm>
#include <vector>

#include "common/fail.hpp"
#include "filch/detail/trace.hpp"
#include "futures/locked.hpp"
#include "futures/thread_queue_state.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail {
namespace {

void refuse_if_inherited(const dependence& needs) {
  if (needs.generation != process_generation()) raise_misuse(waited_across_fork);
}

}  // namespace

// The next input that a wait should see to, held, or null.
future_state* future_state::hold_unfinished_input(std::size_t& from) noexcept {
  dependence* const needs = inputs();
  if (needs == nullptr || needs->when == trigger::after_any) return nullptr;
  const locked guard(*this);
  for (; !needs->sealed && from < needs->links.size(); ++from) {
    if (future_state* const input = needs->links[from].input; input && !input->is_ready()) {
      input->hold();
      needs->is_walked = true;
      return input;
    }
  }
  return nullptr;
}

// Calls `step` on each unfinished state that this one needs, inputs first, until one is left so.
void future_state::walk(function_ref<future_state&> step) {
  struct stop {
    explicit stop(future_state* held) noexcept : at(held) {}

    std::unique_ptr<future_state, let_go_of_state> at;
    std::size_t next_input = 0;
  };
  const auto start = [this] { return hold(), stop(this); };
  std::vector<stop> path;
  for (stop now = start();;) {
    if (stop input(now.at->hold_unfinished_input(now.next_input)); input.at != nullptr) {
      FILCH_TRY { path.push_back(std::move(now)); }
      FILCH_CATCH_ALL {}  // NOLINT(bugprone-empty-catch): a stop that is forgotten is found again
      now = std::move(input);
      continue;
    }
    if (!now.at->is_ready()) step(*now.at);
    if (now.at.get() == this || !now.at->is_ready()) return;
    now = path.empty() ? start() : std::move(path.back());
    if (!path.empty()) path.pop_back();
  }
}

void dependence::await_release() {
  if (released.is_open()) return;
  refuse_if_inherited(*this);
  static_cast<void>(wait_passively(released));
}

// For a state whose inputs are ready or on their way: whether it is a task in a pool's queue.
bool future_state::is_queued(bool may_wait) {
  dependence* const needs = inputs();
  if (needs == nullptr) return true;
  if (needs->when != trigger::queued_after_all || needs->thread) return false;
  if (may_wait) needs->await_release();
  return needs->released.is_open() && pool_ != nullptr;
}

// Returns at once from a task that this thread may not run, if that is only an input of the
// awaited state.
void future_state::wait_alone(const interruption* as_input) {
  if (!is_queued(true)) {
    if (home_ != pool_id::none && !is_ready()) refuse_if_inherited(*inputs());
    if (inputs()->thread && !is_ready()) inputs()->thread->refuse_endless_wait(*this);
    return wait_for_others(done_, as_input);
  }
  const weak_context here(*pool_, done_);
  if (!here) return;
  const help allowed = here->help_allowed();
  if (allowed == help::forks_and_tasks) {
    run_here(here->me);
  } else if (as_input != nullptr && allowed == help::nothing) {
    return;
  }
  wait_for_tasks(here->me, done_, std::min(allowed, help::forks), as_input);
}

// Following a chain that it may not run, link by link, would only cost a wake for each.
void future_state::wait() {
  if (inputs() == nullptr) return wait_alone(nullptr);
  for (bool is_path_cut = true; is_path_cut && !is_ready();) {
    const interruption cancellation;
    walk([&](future_state& next) {
      if (!cancellation.has_come()) next.wait_alone(&next == this ? nullptr : &cancellation);
    });
    is_path_cut = cancellation.has_come();
  }
  wait_for_others(done_);
}

bool future_state::wait_for(nanoseconds timeout) {
  if (timeout > 0 && is_queued(false)) {
    // Refuses a wait for a parent process's work, and asks again for a thread that was refused.
    if (const weak_context here(*pool_, done_); here) wake_if_needed(here->me);
  }
  return wait_passively(done_, timeout);
}

void future_state::ensure_progress_alone() {
  if (!is_queued(false)) return;
  const weak_context here(*pool_, done_);
  if (!here || is_spent()) return;
  secure_thread(here->me, [&] { run_here(here->me); });
}

void future_state::ensure_progress() {
  walk([](future_state& next) { next.ensure_progress_alone(); });
}

}  // namespace filch::detail

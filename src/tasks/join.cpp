// The slow paths of `join`.
#include "filch/join.hpp"

#include "common/fail.hpp"
#include "scheduler/hooks.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail {
namespace {

void make_room(fork_stack& forks) {
  if (forks.depth() < forks.capacity() || forks.grow()) return;
  if (forks.capacity() == fork_stack::max_depth) raise_too_deep();
  raise_out_of_memory();
}

// The worker whose fork stack this thread is using.
worker& forking_worker() noexcept {
  worker* const me = context::current();
  if (me == nullptr) fatal(waited_across_fork);
  return *me;
}

void await_thief(fork_stack& forks, job& forked) noexcept {
  if (trace::is_on()) trace::note_pop(forks, forked, trace::second_branch::stolen);
  if (!forked.done.is_open()) wait_for_job(forking_worker(), forked.done);
  trace::follow(&forked.done);
}

}  // namespace

void prepare_fork(function_ref<> retry) {
  if (current_forks != nullptr) {
    make_room(*current_forks);
    retry();
    return;
  }
  const context here;
  fork_stack& forks = forks_of(here.me);
  make_room(forks);
  if (!reserve_scope(here.me)) raise_out_of_memory();
  const slot working(here.me);
  const entered_scope outermost(here.me);
  this_thread_state().nest_joins_on(forks);
  const trace::forking traced(forks);
  retry();
}

void answer_signals(const char* branch) noexcept {
  worker& me = forking_worker();
  fork_stack& forks = forks_of(me);
  const std::uint32_t signals = forks.raised_signals();
  if ((signals & fork_stack::tracing) != 0 && !forks.passes_untimed()) {
    trace::note_fork(forks, branch);
  }
  if (signals != fork_stack::tracing) share_forks(me, signals);
}

bool settle_fork(fork_stack& forks) noexcept {
  if (worker* const me = context::current()) note_public_pop(*me);
  job& forked = forks.just_popped();
  if (!forks.reclaim()) return await_thief(forks, forked), true;
  if (!trace::is_on() || !trace::note_pop(forks, forked, trace::second_branch::reclaimed)) {
    return false;
  }
  const no_thread_cancellation whole;
  forked.run(forked);
  trace::note_joined(forked);
  return true;
}

bool await_if_stolen(fork_stack& forks) noexcept {
  job& forked = forks.just_popped();
  if (!forks.reclaim()) return await_thief(forks, forked), true;
  if (trace::is_on()) trace::note_pop(forks, forked, trace::second_branch::abandoned);
  return false;
}

}  // namespace filch::detail

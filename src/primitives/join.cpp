// The slow paths of `join`.
#include "filch/join.hpp"

#include "core/fail.hpp"
#include "core/run.hpp"
#include "core/wait.hpp"

namespace filch::detail {
namespace {

void make_room(fork_stack& forks) {
  if (forks.depth() < forks.capacity() || forks.grow()) return;
  if (forks.capacity() == fork_stack::max_depth) raise_too_deep();
  raise_out_of_memory();
}

// The worker whose fork stack this thread is using.
worker& forking_worker() noexcept {
  worker* const me = seat::current();
  if (me == nullptr) fatal(waited_across_fork);
  return *me;
}

}  // namespace

void prepare_fork(function_ref<> retry) {
  if (current_forks != nullptr) {
    make_room(*current_forks);
    retry();
    return;
  }
  const seat here;
  make_room(here.me.forks);
  if (!here.me.scopes.reserve()) raise_out_of_memory();
  const place working(here.me);
  const entered_scope outermost(here.me);
  current_forks = &here.me.forks;
  retry();
}

void answer_signals() noexcept {
  worker& me = forking_worker();
  share_forks(me, me.forks.signals());
}

bool await_if_stolen(fork_stack& forks) noexcept {
  job& forked = forks.just_popped();
  if (forks.reclaim()) return false;
  if (!forked.done.is_open()) wait_for_job(forking_worker(), forked.done);
  return true;
}

}  // namespace filch::detail

#include "composition/flow.hpp"

#include "core/wait.hpp"

namespace filch::detail {

void flow::run(task& first) {
  trace::reset(this);
  const trace::waiting recorded(this);
  const seat here;
  worker& me = here.me;
  const queued_task entry{&first, &pending_};
  if (!here.may_run_tasks()) {
    reserve_task(me);
    first.mode = mode_;
    enqueue(me, entry);
    return wait_for_tasks(me, pending_, help::when_stranded);
  }
  // The first step is never queued, so a flow with nothing to share wakes nobody.
  const helping working(me);
  me.queued.add();
  run_task(me, runner::waiter, entry);
  finish_tasks(me);
  wait_for_tasks(me, pending_, help::forks_and_tasks);
}

// A pool's thread does here what it would do between tasks: it lets tasks from outside in, and
// parks if it is surplus. The look takes cache lines from other threads, so it is rationed.
bool flow::stint::is_wanted_elsewhere() noexcept {
  if (role_ == runner::waiter) return false;
  const nanoseconds now = platform::now();
  if (looked_at_ == 0) looked_at_ = now;
  if (now >= looked_at_ && now - looked_at_ < tuning::longest_spin) return false;
  looked_at_ = now;
  const auto has_tasks = [](worker* each) { return !each->tasks.empty(); };
  if (!me_.pool.has_surplus() && std::ranges::none_of(me_.pool.callers(), has_tasks)) return false;
  me_.work_since_fairness = tuning::fairness_period;
  return true;
}

}  // namespace filch::detail

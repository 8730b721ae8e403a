#include "flow/flow.hpp"

#include "scheduler/interface.hpp"

namespace filch::detail {

void flow::run(task& first) {
  trace::reset(this);
  const trace::waiting recorded(this);
  const context here;
  worker& me = here.me;
  pool_ = &pool_of(me);
  if (here.help_allowed() != help::forks_and_tasks) {
    reserve_task(me);
    first.mode = mode_;
    spawn(me, {&first, &pending_});
    return wait_for_tasks(me, pending_, help::when_stranded);
  }
  // The first step is never queued, so a flow with nothing to share wakes nobody.
  const helping working(me);
  {
    const unqueued_task counted(me);
    first.execute(me, runner::waiter);
  }
  wait_for_tasks(me, pending_, help::forks_and_tasks);
}

void flow::bring_back(task& step) {
  const context here(*pool_);
  reserve_task(here.me, mode_.level());
  step.mode = mode_;
  spawn(here.me, {&step, &pending_});
}

// A pool's thread goes back to the scheduler now and then, which gives other tasks their turn and
// parks it if it is surplus.
bool flow::stint::should_yield() noexcept {
  if (role_ == runner::waiter) return false;
  const nanoseconds now = platform::now();
  if (looked_at_ == 0) looked_at_ = now;
  if (now >= looked_at_ && now - looked_at_ < tuning::longest_spin) return false;
  looked_at_ = now;
  return is_wanted_elsewhere(me_);
}

}  // namespace filch::detail

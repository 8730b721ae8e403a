#include "core/run.hpp"

#include "trace/hooks.hpp"

namespace filch::detail {

using state = mailbox::state;

void share_forks(worker& me, std::uint32_t signals) noexcept {
  if ((signals & fork_stack::wanted) != 0) me.forks.lower(fork_stack::wanted);
  me.forks.publish();
  if ((signals & fork_stack::alarm) != 0) me.pool.announce(me);
}

bool post_offer(worker& me, worker& target, offer& work, bool may_wake) noexcept {
  if (target.mail.post(state::open, work)) {
    me.pool.cover(&me);  // other work may have been counting on that thread
  } else if (!may_wake || target.mail.get() != state::asleep ||
             !me.pool.wake_with(me, target, work)) {
    return false;
  }
  me.stats.offers.add();
  return true;
}

bool take_back_offer(worker& target, offer& work) noexcept {
  if (work.done.is_open()) return false;
  for (const nanoseconds since = platform::now(); !work.done.is_open(); platform::relax()) {
    const nanoseconds waited = platform::now() - since;
    if (waited < 0 || waited >= tuning::claim_time) return target.mail.take_back(work);
  }
  return false;
}

void run_job(worker& me, runner role, job& work, const scope* origin, work_mode mode) noexcept {
  me.credit.settle();
  me.fed_by_caller = false;
  {
    const running setting(me, role, work.done, origin, mode);
    current_forks = &me.forks;  // joins in a stolen branch are not outermost ones
    const trace::piece traced(&work, &work.done);
    const trace::forking traced_forks(me.forks);
    work.run(work);
  }
  work.done.count_down();
}

void run_stranded_tasks(worker& me) noexcept {
  const helping working(me);
  const auto run_one = [&](worker& each) {
    const auto entry = each.tasks.first_of(
        [&](lane& tasks) { return &each == &me ? tasks.pop() : tasks.steal(); });
    if (entry) run_task(me, runner::waiter, *entry);
    return entry.has_value();
  };
  while (run_one(me) || me.pool.any_worker(run_one)) {
  }
  finish_tasks(me);
}

}  // namespace filch::detail

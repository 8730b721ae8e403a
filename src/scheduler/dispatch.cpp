// Making work available by fork, spawn and offer, and running work that came from elsewhere.
#include "scheduler/dispatch.hpp"

#include <algorithm>

#include "scheduler/hooks.hpp"

namespace filch::detail {

// ---- Running work.

bool reserve_scope(worker& me) noexcept { return me.scopes.reserve(); }

entered_scope::entered_scope(worker& me, const void* goal, const scope* parent,
                             work_mode mode) noexcept
    : me_(me), is_entered_(me.scopes.reserve()) {
  if (is_entered_) me.forks.current = me.scopes.enter(goal, parent, mode);
  // A fork does not check that its priority is listed, so the first must take the slow path.
  if ((me.listed_at & only(mode.level())) == 0) me.forks.raise(fork_stack::alarm);
}

entered_scope::entered_scope(worker& me, const void* goal) noexcept
    : entered_scope(me, goal, me.forks.current, current_mode()) {}

entered_scope::~entered_scope() {
  if (is_entered_) me_.forks.current = me_.scopes.leave();
}

running::running(worker& me, runner role, const latch& goal, const scope* parent,
                 work_mode mode) noexcept
    : me_(me),
      ends_busy_(role == runner::idle_worker),
      own_level_(std::exchange(thread_.level, mode.level())),
      outer_children_(me.tasks.begin_children()),
      scope_(me, &goal, parent, mode) {
  platform::set_float_mode(mode.floats());
  if (role == runner::idle_worker) me.mail.set(mailbox::state::busy);
  me.stats.tasks.add();
}

running::running(worker& me, runner role, const latch& goal, work_mode mode) noexcept
    : running(me, role, goal, role == runner::waiter ? me.forks.current : nullptr, mode) {}

running::~running() {
  joins_.resume(thread_);
  thread_.level = own_level_;
  me_.tasks.end_children(outer_children_);
  if (ends_busy_) end_busy(me_);
}

void running::end_busy(worker& me) noexcept {
  check_pool_alive(me);
  me.mail.set(me.tasks.empty() ? mailbox::state::open : mailbox::state::between);
}

unqueued_task::unqueued_task(worker& me) noexcept : me_(me) { me.queued.add(); }

unqueued_task::~unqueued_task() {
  me_.retired.add();
  finish_tasks(me_);
}

void run_job(worker& me, runner role, job& work, const scope* origin, work_mode mode) noexcept {
  me.credit.settle();
  me.is_fed_by_caller = false;
  {
    const running setting(me, role, work.done, origin, mode);
    this_thread_state().nest_joins_on(me.forks);  // joins in a stolen branch are not outermost ones
    const trace::piece traced(&work, &work.done);
    const trace::forking traced_forks(me.forks);
    work.run(work);
  }
  work.done.count_down();
}

// A caller holds no slot while it only waits or only queues tasks, but it does need a core. In a
// placed pool, a caller's `fixed` loop keeps every thread at work beside the caller.
void spin_once(const worker& me) noexcept {
  const scheduler& pool = me.pool;
  const std::size_t uncounted = !me.holds_slot || me.is_fed_by_caller ? 1 : 0;
  const std::size_t cpus = pool.where.cpus();
  const bool may_be_crowded = pool.sleep.size() + uncounted > cpus || pool.where.is_placed();
  if (may_be_crowded && pool.sleep.slots_taken() + uncounted > cpus) {
    platform::yield();
  } else {
    platform::relax();
  }
}

// ---- Fork.

fork_stack& forks_of(worker& me) noexcept { return me.forks; }

void share_forks(worker& me, std::uint32_t signals, bool may_wake) noexcept {
  // A request may stand for many thieves, so it is answered with as many forks as feed them all.
  if ((signals & fork_stack::wanted) != 0 && (2U << ++me.forks_answered) > me.pool.sleep.width()) {
    me.forks_answered = 0;
    me.forks.lower(fork_stack::wanted);
  }
  me.forks.publish();
  if ((signals & fork_stack::alarm) == 0) return;
  if (may_wake) {
    me.pool.sleep.announce(me, thread_priority());
  } else {
    me.pool.sleep.board.list(me, only(thread_priority()));
  }
}

void note_public_pop(worker& me) noexcept {
  if (me.pool.hosted && me.forks.depth() < me.forks_below_tasks.load(relaxed)) {
    me.forks_below_tasks.store(me.forks.depth(), relaxed);
  }
}

// ---- Spawn.

void reserve_task(worker& me, priority level) { me.tasks[level].reserve_one(); }

void spawn(worker& me, queued_task entry) noexcept {
  me.queued.add();
  requeue(me, entry);
}

void add_pending(worker& me, latch& goal) noexcept { me.credit.add_to(goal); }
void finish_pending(worker& me, latch& goal) noexcept { me.credit.earn(goal); }

task* newest_task(worker& me, priority level) noexcept {
  return me.tasks[level].peek_newest().value_or(queued_task{}).work;
}

std::size_t backlog(worker& me, priority level) noexcept { return me.tasks[level].size(); }

void count_task(worker& me, latch& goal) noexcept { me.credit.add_to(goal), me.queued.add(); }
void uncount_task(worker& me, latch& goal) noexcept { me.credit.earn(goal), me.retired.add(); }

void push_counted(worker& me, priority level, queued_task entry) {
  me.tasks.push(level, entry);
  after_push(me, level);
}

task* take_back_task(worker& me, priority level, const latch& goal) noexcept {
  return me.tasks.pop_if(level, goal).work;
}

bool run_if_at_hand(worker& me, priority level, const latch& goal) noexcept {
  queued_task entry = me.tasks.pop_if(level, goal);
  const auto is_wanted = [&](queued_task oldest) { return oldest.goal == &goal; };
  if (!entry) entry = me.tasks[level].steal_if(is_wanted).value_or(queued_task{});
  if (!entry) return false;
  run_task(me, runner::waiter, entry);
  finish_tasks(me);
  return true;
}

FILCH_NOINLINE queued_task steal_to_requeue(worker& me, task_deque& tasks) noexcept {
  FILCH_TRY {
    for (const priority level : highest_first) reserve_task(me, level);
  }
  FILCH_CATCH_ALL { return {}; }
  return tasks.steal().value_or(queued_task{});
}

FILCH_NOINLINE queued_task selective_pop(worker& me, const latch& goal) noexcept {
  const queued_task found = me.tasks.selective_pop(goal);
  for (const priority level : highest_first) {
    if (me.tasks.has(level)) after_push(me, level);
  }
  return found;
}

// A purge moves the live tasks to `me`, so an earlier one may have moved this task. It is more
// likely in the longer of the two queues.
FILCH_NOINLINE void note_spent(worker& me, worker& owner) noexcept {
  worker& holder = owner.tasks.size() > me.tasks.size() ? owner : me;
  const std::size_t spent = holder.spent_tasks.load(relaxed) + 1;
  const bool is_due = spent > std::max(holder.tasks.size(), tuning::short_queue) / 2;
  holder.spent_tasks.store(is_due ? 0 : spent, relaxed);
  if (!is_due) return;
  for (task_deque& tasks : holder.tasks.deques()) {
    for (std::size_t left = tasks.size(); left != 0; --left) {
      const queued_task entry = steal_to_requeue(me, tasks);
      if (!entry) break;
      entry.work->is_spent() ? run_task(me, runner::waiter, entry) : requeue(me, entry);
    }
  }
  finish_tasks(me);
}

// ---- Offer.

namespace {

using summons = coordinator::summons;

// If a thread of another rank searches in the last slot, that one will give way.
bool post_if_room(worker& me, worker& target, offer& work) noexcept {
  coordinator& sleep = me.pool.sleep;
  const bool has_room = sleep.is_vacant(target) ? sleep.has_free_slot() && !sleep.was_just_refused()
                                                : sleep.has_free_slot() || sleep.searchers() != 0;
  return has_room && sleep.summon(&me, target, &work) == summons::answered;
}

// A thread that is between two states will soon be in one of them.
bool post_when_ready(worker& me, worker& target, offer& work) noexcept {
  while (!target.mail.post(mailbox::state::open, work)) {
    const summons outcome = me.pool.sleep.summon(&me, target, &work);
    if (outcome != summons::not_parked) return outcome == summons::answered;
    if (target.mail.get() >= mailbox::state::busy) return false;
    platform::yield();
  }
  return true;
}

}  // namespace

worker* offer_to(worker& me, std::size_t rank, offer& work, reach how,
                 const mailbox::hints& hints) noexcept {
  worker* const target = me.pool.thread_at(rank);
  if (target == nullptr) return nullptr;
  work.origin = me.forks.current;
  work.mode = work.origin->mode();
  target->mail.hint(hints);
  const bool is_posted = target->mail.post(mailbox::state::open, work) ||
                         (how == reach::parked_if_room && post_if_room(me, *target, work)) ||
                         (how == reach::parked && post_when_ready(me, *target, work));
  if (!is_posted) return nullptr;
  me.stats.offers.add();
  return target;
}

bool take_back_offer(worker& target, offer& work) noexcept {
  if (work.done.is_open()) return false;
  for (const nanoseconds since = platform::now(); !work.done.is_open(); platform::relax()) {
    const nanoseconds waited = platform::now() - since;
    if (waited < 0 || waited >= tuning::claim_time) return target.mail.take_back(work);
  }
  return false;
}

}  // namespace filch::detail

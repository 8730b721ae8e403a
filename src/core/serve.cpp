#include "core/serve.hpp"

#include "core/run.hpp"
#include "core/thief.hpp"

namespace filch::detail {

using state = mailbox::state;

namespace {

// Whether the pool has had too many threads running for long enough that this one should park.
bool is_surplus(worker& me) noexcept {
  if (!me.pool.has_surplus()) {
    me.surplus_since = 0;
    return false;
  }
  const nanoseconds now = platform::now();
  if (me.surplus_since == 0) me.surplus_since = now;
  // The threads that a caller's loops turn to give way last.
  const nanoseconds grace = tuning::surplus_grace * (me.rank + 1 < me.pool.size() ? 2 : 1);
  return now - me.surplus_since >= grace;
}

// Newest first, but now and then the oldest task from outside, so that those do not starve.
std::optional<queued_task> next_task(worker& me) noexcept {
  if (++me.work_since_fairness >= tuning::fairness_period) {
    me.work_since_fairness = 0;
    const auto callers = me.pool.callers();
    const std::size_t first = me.cursor++;
    for (std::size_t i = 0; i < std::min(callers.size(), tuning::callers_per_look); ++i) {
      lane& outside = callers[(first + i) % callers.size()]->tasks[priority::normal];
      if (auto entry = outside.steal()) return entry;
    }
  }
  return me.tasks.first_of([](lane& own) { return own.pop(); });
}

// The same for a pool with priorities. False if there was nothing to run.
FILCH_NOINLINE bool run_most_urgent(worker& me) noexcept {
  thief search(me, state::between);
  loot taken;
  if (++me.work_since_fairness >= tuning::fairness_period) {
    me.work_since_fairness = 0;
    taken = search.look_for_tasks();
  }
  if (!taken) taken = search.look_by_priority();
  if (taken) taken.run(me, runner::idle_worker);
  return bool{taken};
}

// Runs this worker's own tasks for as long as it holds its mailbox. False if it is surplus; the
// tasks it leaves behind were announced when they were queued.
bool drain(worker& me) noexcept {
  bool surplus = false;
  while (me.mail.get() == state::between) {
    surplus = is_surplus(me);
    if (!surplus && me.pool.has_ranked_work() && run_most_urgent(me)) continue;
    if (const auto entry = surplus ? std::nullopt : next_task(me)) {
      run_task(me, runner::idle_worker, *entry);
    } else {
      me.mail.set(state::open);
    }
  }
  finish_tasks(me);
  return !surplus;
}

bool run_offer(worker& me) noexcept {
  offer* const work = me.mail.peek();
  if (work == nullptr) return false;
  platform::prefetch(work);
  me.mail.prefetch_hints();
  if (!me.mail.claim(work)) return false;
  refresh_signals(me);
  run_job(me, runner::idle_worker, *work, work->origin, work->mode);
  return true;
}

// False if the thread should sleep.
bool run_loot(worker& me, const loot& taken, nanoseconds since) noexcept {
  refresh_signals(me);
  me.pool.cover(&me);
  taken.run(me, runner::idle_worker);
  const bool stays = drain(me);
  me.steal_patience.learn(platform::now() - since, taken.tasks_moved());
  return stays;
}

// Spins until it has run something. False if the thread should sleep.
bool find_and_run(worker& me, bool& after_offer) noexcept {
  scheduler& pool = me.pool;
  while (!me.tasks.empty()) {
    if (run_offer(me)) return true;
    if (!me.mail.change(state::open, state::between)) continue;
    refresh_signals(me);
    pool.cover(&me);
    return true;
  }
  thief search(me, state::open);
  const nanoseconds since = platform::now();
  // Offers and forks come first, but a stream of them must not starve queued tasks.
  if (++me.work_since_fairness >= tuning::fairness_period && !pool.has_surplus()) {
    const loot taken = search.look_for_tasks();
    if (taken || me.mail.peek() == nullptr) me.work_since_fairness = 0;
    if (taken) return run_loot(me, taken, since);
  }
  // A look would slow down the loop whose share has just ended, and the next one.
  nanoseconds next_look = since + (after_offer ? tuning::least_share : me.steal_patience.get());
  after_offer = false;
  for (;; pool.pause(me)) {
    if (run_offer(me)) {
      me.surplus_since = 0;
      return after_offer = true;
    }
    const nanoseconds now = platform::now();
    if (now < next_look && now >= since) continue;
    if (is_surplus(me)) return false;
    // What a surplus thread took might keep the pool overfull for long.
    if (const loot taken = me.surplus_since == 0 ? search.look(now) : loot{}) {
      return run_loot(me, taken, now);
    }
    const bool is_spun_out = now - since >= me.idle_spin.get() && !search.awaits_answer();
    if (is_spun_out || pool.is_stopping()) return false;
    next_look = now + me.steal_patience.get();
  }
}

}  // namespace

void serve(worker& me) noexcept {
  me.surplus_since = 0;
  if (me.pool.has_ranked_work()) me.work_since_fairness = 0;  // it may have been woken for it
  bool after_offer = false;
  while (find_and_run(me, after_offer) && (me.mail.get() != state::between || drain(me))) {
  }
}

}  // namespace filch::detail

// A thread never runs more urgent work on top of its own: that work might need a lock which is held
// beneath. It pauses and lends its place, and the sleep protocol finds a thread for that place.
#include "core/priority.hpp"

#include "core/fail.hpp"
#include "filch/detail/trace.hpp"
#include "filch/priority.hpp"

namespace filch::detail {

constinit thread_local priority thread_priority = priority::normal;

// The flag only guides choices. Both sides store, fence and then load, so it is never left down
// while there is ranked work.
void scheduler::note_ranked_work() noexcept {
  full_fence();
  if (!has_ranked_work()) ranked_.store(true, relaxed);
}

void scheduler::review_ranked_work() noexcept {
  const auto is_ranked = [](worker& each) {
    return each.level.load(relaxed) != priority::normal || each.tasks.has_ranked() ||
           each.pause.is_waiting();
  };
  if (any_worker(is_ranked)) return;
  ranked_.store(false, relaxed);
  full_fence();
  if (any_worker(is_ranked)) ranked_.store(true, relaxed);
}

bool scheduler::was_just_paused(priority level) const noexcept {
  return platform::now() < paused_until_[static_cast<std::size_t>(level)].load(relaxed);
}

void scheduler::note_pause(priority level) noexcept {
  const nanoseconds until =
      platform::now() + 2 * (tuning::longest_pause + tuning::turn_after_pause);
  paused_until_[static_cast<std::size_t>(level)].store(until, relaxed);
}

namespace {

bool has_work_above(const worker& each, priority mine) noexcept {
  for (const priority level : highest_first) {
    if (level <= mine) break;
    if (!each.tasks[level].empty() || each.pause.is_waiting_at(level)) return true;
  }
  return each.level.load(relaxed) > mine && level_of_forks(each, each.forks.look()) > mine;
}

// Whether higher work has no thread to run it, or shares the cores with too many.
bool is_outranked(worker& me, priority mine) noexcept {
  scheduler& pool = me.pool;
  if (pool.has_surplus() && pool.any_worker([mine](worker& each) {
        return each.level.load(relaxed) > mine && each.mail.get() == mailbox::state::busy;
      })) {
    return true;
  }
  if (!pool.any_worker([mine](worker& each) { return has_work_above(each, mine); })) return false;
  if (!pool.has_free_place() && !pool.is_anyone_looking(&me)) return true;
  platform::yield();  // the kernel may have queued the thread that was woken for it behind this one
  return false;
}

// Whether a thread will take this one's place. Lending it with none to be had would tell the
// pool's waiters that their work is stranded.
bool find_stand_in(worker& me) noexcept {
  scheduler& pool = me.pool;
  if (pool.has_surplus() || pool.is_anyone_asleep()) return true;
  worker* const vacant = pool.was_just_refused() ? nullptr : pool.first_vacant();
  return vacant != nullptr && pool.start(&me, *vacant);
}

// True if another thread handed over its place, and false if the longest pause ran out.
bool pause_for_place(worker& me, priority mine) noexcept {
  const nanoseconds until = platform::now() + tuning::longest_pause;
  me.pause.begin(mine);
  me.pool.note_pause(mine);
  me.pool.note_ranked_work();
  me.pool.announce(me);
  me.stats.parks.add();
  const lent_places lent;
  const trace::parked traced;
  for (nanoseconds left = tuning::longest_pause; !me.pause.sleep(left);) {
    left = until - platform::now();
    if (left > 0 && left <= tuning::longest_pause) continue;
    if (me.pause.withdraw(mine)) return false;
    left = forever;
  }
  return true;
}

}  // namespace

bool give_way_cold(worker& me) noexcept {
  const priority mine = thread_priority;
  if (mine == priority::high || !me.holds_place || me.pool.is_inherited()) return false;
  const nanoseconds now = platform::now();
  if (now < me.undisturbed_until) return false;
  me.undisturbed_until = now + tuning::priority_check;
  if (!is_outranked(me, mine)) {
    if (mine == priority::normal) me.pool.review_ranked_work();
    return false;
  }
  if (!find_stand_in(me)) return false;
  if (pause_for_place(me, mine)) {
    me.pool.give_up_place(&me);  // it has its own again
  } else {
    me.undisturbed_until = platform::now() + tuning::turn_after_pause;
  }
  return true;
}

void hand_place_to(worker& me, worker& paused) noexcept {
  me.pool.take_place();
  paused.pause.grant();
  me.surplus_since = 1;  // long ago: if the pool is overfull now, this is the thread to park
}

priority checked(priority level) {
  if (level > priority::high)
    raise_invalid_argument("the priority is none of low, normal and high");
  return level;
}

void run_at_priority(priority level, function_ref<> body) {
  const at_priority setting(checked(level));
  worker* const me = seat::current();
  if (me == nullptr) return body();
  const seat afresh(me->pool);  // a join in the body is an outermost one, and reads the priority
  const advertised_priority shown(*me, level);
  body();
}

}  // namespace filch::detail

namespace filch {

priority current_priority() noexcept { return detail::thread_priority; }

void give_way() noexcept {
  if (detail::worker* const me = detail::seat::current()) detail::give_way(*me);
}

}  // namespace filch

// Yielding to other work. A thread never runs more urgent work on top of its own: that work might
// need a lock which is held beneath. It pauses and lends its slot, and another thread takes that.
#include "filch/priority.hpp"

#include "common/fail.hpp"
#include "scheduler/dispatch.hpp"
#include "scheduler/wait.hpp"

namespace filch::detail {

namespace {

bool sees_work_above(worker& me, priority mine) noexcept {
  coordinator& sleep = me.pool.sleep;
  for (const priority level : highest_first) {
    if (level == mine) break;
    if (me.tasks.has(level)) return true;
    bool is_seen = false;
    std::size_t left = tuning::victims_per_glance;
    sleep.board[level].any_of(me.searching.cursor, [&](std::size_t key) {
      me.searching.cursor = key + 1;
      is_seen = (sleep.board.levels_with_work(*me.pool.workers.find(key)) & only(level)) != 0;
      return is_seen || --left == 0;
    });
    if (is_seen) return true;
  }
  return false;
}

FILCH_NOINLINE bool pause_if_outranked(worker& me, priority mine) noexcept {
  coordinator& sleep = me.pool.sleep;
  const bool is_behind_paused = mine == priority::low && sleep.paused(priority::normal).any();
  if (!is_behind_paused && !sleep.board.any_above(mine)) return false;
  nanoseconds& not_before = me.searching.no_glance_before;
  const nanoseconds now = platform::now();
  if (now < not_before || !me.holds_slot || me.pool.is_inherited()) return false;
  not_before = now + tuning::priority_check;
  if (!is_behind_paused && !sees_work_above(me, mine)) return sleep.tidy(me, mine, now), false;
  if (sleep.has_free_slot() || sleep.searchers() != 0) {
    platform::yield();  // the kernel may have queued the thread that was woken behind this one
    return false;
  }
  if (!sleep.can_replace_thread()) return false;
  if (!pause(me, mine, tuning::longest_pause)) {
    not_before = platform::now() + tuning::turn_after_pause;
  }
  return true;
}

}  // namespace

bool give_way(worker& me) noexcept {
  const bool is_any_high = !me.pool.sleep.board[priority::high].is_surely_empty();
  if (is_any_high | (thread_priority() != priority::normal)) [[unlikely]] {  // one branch, not two
    return pause_if_outranked(me, thread_priority());
  }
  return false;
}

FILCH_NOINLINE bool is_wanted_elsewhere(worker& me) noexcept {
  if (!me.pool.sleep.has_surplus() && !me.pool.sleep.board.any()) return false;
  me.searching.picks = tuning::fairness_period;
  return true;
}

void discount_steal(worker& me, nanoseconds time) noexcept { me.searching.pace.discount(time); }

priority checked(priority level) {
  if (level > priority::high) {
    raise_invalid_argument("the priority is none of low, normal and high");
  }
  return level;
}

void run_at_priority(priority level, function_ref<> body) {
  const struct setting {
    ~setting() { this_thread_state().level = outer; }
    priority outer;
  } restored{std::exchange(this_thread_state().level, checked(level))};
  worker* const me = context::current();
  if (me == nullptr) return body();
  const context afresh(me->pool);  // a join in the body is an outermost one, and reads the priority
  body();
}

}  // namespace filch::detail

namespace filch {

priority current_priority() noexcept { return detail::thread_priority(); }

void give_way() noexcept {
  if (detail::worker* const me = detail::context::current()) detail::give_way(*me);
}

}  // namespace filch

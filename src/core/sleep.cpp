// Who must be awake. docs/internals.md has the proof.
//
// Invariant: if there is work and a free place, then a thread is looking, or some thread is on its
// way through `cover`. So `cover` follows each step that could break it: announcing work, turning
// a looking thread busy, and giving up a place. Each such step is a seq_cst write that `cover`
// follows with seq_cst reads of the others, so of two concurrent steps one sees both.
//
// Most pushes announce nothing. They rest on a second invariant: while any alarm is lowered, the
// work flag is set or a thread is in `find_work_or_raise_alarms`.
#include "core/gate.hpp"
#include "core/scheduler.hpp"

namespace filch::detail {

using state = mailbox::state;

void scheduler::announce(worker& me) noexcept {
  // Lowering the alarm is always safe, but raising it again may take a heavy fence.
  const std::size_t backlog = me.forks.depth() + me.tasks.size();
  if (can_force() && (backlog >= tuning::quiet_backlog || !has_free_place())) {
    me.forks.lower(fork_stack::alarm);
  }
  full_fence();  // the new work before the flag; partner: the fence after the flag is cleared
  if ((state_.load(relaxed) & work_flag) == 0) state_.fetch_or(work_flag, seq_cst);
  cover(&me);
}

bool scheduler::is_anyone_looking(worker* me) const noexcept {
  const auto all = threads();
  std::size_t rank = me != nullptr ? me->looker_rank : 0;
  for (std::size_t left = all.size(); left != 0; --left, ++rank) {
    if (rank >= all.size()) rank = 0;
    if (const state now = all[rank]->mail.get(); now == state::open || now == state::starting) {
      if (me != nullptr) me->looker_rank = rank;
      return true;
    }
  }
  return false;
}

bool scheduler::is_anyone_asleep() const noexcept {
  return std::ranges::any_of(threads(),
                             [](worker* each) { return each->mail.get() == state::asleep; });
}

worker* scheduler::find_work() const noexcept {
  worker* found = nullptr;
  any_worker([&](worker& each) {
    const auto seen = each.forks.look();
    if (!each.tasks.empty() || seen.has_public() || each.pause.is_waiting() ||
        (can_force() && each.forks.has_jobs(seen))) {
      found = &each;
    }
    return found != nullptr;
  });
  return found;
}

worker* scheduler::find_work_or_raise_alarms(const worker* me) noexcept {
  if (worker* found = find_work()) return found;

  state_.fetch_and(~work_flag, seq_cst);
  // Another running thread may have pushed and then missed its alarm. A thread that is not running
  // released its pushes through its mailbox, and reads its alarm afresh when it next takes that.
  bool pushes_may_hide = false;
  each_worker([&](worker& each) {
    const bool was_lowered = each.forks.raise(fork_stack::alarm);
    if (was_lowered && &each != me && each.mail.get() > state::open) pushes_may_hide = true;
  });
  if (pushes_may_hide && !heavy_fence()) heavy_fence_refused();
  full_fence();  // partner: the fence in `announce`

  worker* found = find_work();
  if (found != nullptr) state_.fetch_or(work_flag, seq_cst);
  return found;
}

bool scheduler::cover_cold(worker* me) noexcept {
  for (;;) {
    std::uint32_t seen = state_.load(seq_cst);
    if ((seen & work_flag) == 0 || is_full(seen) || is_anyone_looking(me)) return true;
    worker* const lead = find_work_or_raise_alarms(me);
    if (lead == nullptr) return true;

    // The place is taken for the thread before it wakes, so that wakers cannot overfill the pool.
    if (!state_.compare_exchange_strong(seen, seen + one_place, seq_cst)) continue;
    if (rouse_one(me, *lead, seen < one_place)) return true;

    // While the place was taken, a thread may have gone to sleep trusting it.
    seen = state_.fetch_sub(one_place, seq_cst) - one_place;
    if (is_anyone_asleep()) continue;
    if (seen < one_place) {
      stranded_.fetch_add(1, seq_cst);
      wake_every_waiter();
    }
    return false;
  }
}

// Lowest rank first, so that loops find their usual workers awake and spares are left to retire.
bool scheduler::rouse_one(worker* me, worker& lead, bool alone) noexcept {
  for (worker* each : threads()) {
    if (each->mail.get() != state::asleep) continue;
    each->lead.store(&lead, release);
    if (wake(me, *each)) return true;
  }
  // Whoever holds a place comes back through `cover`, so the attempt can be left to them.
  if (!alone && was_just_refused()) return false;
  while (worker* const each = first_vacant()) {
    if (!each->mail.change(state::vacant, state::starting)) continue;
    each->lead.store(&lead, relaxed);  // `launch` releases it
    return launch(me, *each);
  }
  return false;
}

}  // namespace filch::detail

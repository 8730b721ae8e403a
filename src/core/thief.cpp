#include "core/thief.hpp"

#include <algorithm>
#include <array>

#include "core/priority.hpp"
#include "core/run.hpp"

namespace filch::detail {

using state = mailbox::state;

void loot::run(worker& me, runner role) const noexcept {
  if (fork.work != nullptr) {
    run_job(me, role, *fork.work, fork.origin, fork.origin->mode());
  } else if (task) {
    run_task(me, role, task);
  } else if (paused != nullptr) {
    hand_place_to(me, *paused);
  }
}

template <class Rob>
loot thief::try_victims(std::size_t turn, Rob rob_one, bool nearest_first) noexcept {
  loot taken;
  const auto try_victim = [&](worker* victim) {
    if (!taken && victim != nullptr && victim != &me_) taken = rob_one(*victim);
  };
  const auto try_some = [&](std::span<worker* const> all, std::size_t most) {
    const std::size_t first = all.size() > most ? turn * most : turn;
    for (std::size_t i = 0; i < std::min(most, all.size()); ++i) {
      try_victim(all[(first + i) % all.size()]);
    }
  };
  const auto callers = me_.pool.callers();
  const auto threads = me_.pool.threads();
  try_some(callers, tuning::callers_per_look);
  if (nearest_first && !taken) {
    if (walk_.is_over()) walk_ = me_.pool.where().walk_from(me_);
    for (std::size_t i = 0; i < tuning::threads_per_look && !taken; ++i) try_victim(walk_.next());
  }
  if (callers.size() > tuning::callers_per_look || threads.size() > tuning::threads_per_look) {
    try_victim(asked_);
    try_victim(me_.lead.load(acquire));
  }
  if (!nearest_first || walk_.is_over()) try_some(threads, tuning::threads_per_look);
  return taken;
}

loot thief::look(nanoseconds now) noexcept {
  if (goal_ == nullptr && me_.pool.has_ranked_work()) [[unlikely]] {
    if (const loot taken = look_by_priority()) return taken;
  }
  return try_victims(
      me_.cursor++, [&](worker& victim) { return rob(victim, now); },
      goal_ == nullptr && me_.pool.where().knows_neighbours());
}

loot thief::look_for_tasks() noexcept {
  if (!me_.pool.has_ranked_work()) {
    return try_victims(me_.cursor++, [this](worker& victim) { return steal_tasks(victim); });
  }
  loot taken;
  for (std::size_t left = highest_first.size(); !taken && left != 0; --left) {
    const priority level = highest_first[++me_.fair_turns % highest_first.size()];
    // A priority that has paused work gets its turns already. More of it would only pause too.
    if (me_.pool.was_just_paused(level)) continue;
    const std::size_t turn = me_.fair_turns / highest_first.size();
    const auto rob_one = [&](worker& victim) { return steal_tasks(victim, level); };
    if (turn % 2 != 0) taken = rob_one(me_);
    if (!taken) taken = try_victims(turn / 2, rob_one);
    if (!taken) taken = rob_one(me_);
  }
  if (!me_.tasks.has_ranked()) me_.pool.review_ranked_work();
  return taken;
}

loot thief::look_by_priority() noexcept {
  for (const priority level : highest_first) {
    if (const loot taken = look_at(level)) return taken;
  }
  me_.pool.review_ranked_work();
  return {};
}

// A private fork is waited for and forced here, since lower work is not to be taken in its stead.
loot thief::steal_fork_at(worker& victim, priority level) noexcept {
  nanoseconds since = 0;
  for (bool is_last_look = false;; platform::relax()) {
    const auto seen = victim.forks.look();
    if (level_of_forks(victim, seen) != level) return {};
    if (seen.has_public()) return steal_fork(victim, seen);
    if (is_last_look) return {};
    const nanoseconds now = platform::now();
    if (since == 0) since = now, asked_ = nullptr;
    ask(victim, seen, now);
    is_last_look = now < since || now - since > 2 * tuning::force_delay;
  }
}

// A paused thread comes first. Its own work would otherwise be stolen by the thread that stood in
// for it, which might then have to pause in its turn, and so on to ever more threads.
loot thief::look_at(priority level) noexcept {
  loot taken;
  const auto from_any = [&](const auto& rob_one) {
    return me_.pool.any_worker([&](worker& victim) {
      taken = rob_one(victim);
      return bool{taken};
    });
  };
  const auto resume = [&](worker& victim) -> loot {
    if (!victim.pause.is_waiting_at(level) || !begin_attempt()) return {};
    return end_attempt({.paused = victim.pause.claim(level) ? &victim : nullptr});
  };
  const auto rob_at_level = [&](worker& victim) -> loot {
    if (const loot fork = steal_fork_at(victim, level)) return fork;
    return steal_tasks(victim, level);
  };
  if (from_any(resume)) return taken;
  if (const auto own = is_open_ ? std::nullopt : me_.tasks[level].pop()) return {.task = *own};
  from_any(rob_at_level);
  return taken;
}

loot thief::rob(worker& victim, nanoseconds now) noexcept {
  auto seen = victim.forks.look();
  if (seen.has_public()) {
    if (asked_ == &victim) asked_ = nullptr;
  } else {
    if (takes_tasks_ && !victim.tasks.empty()) {
      if (const loot taken = steal_tasks(victim)) return taken;
    }
    ask(victim, seen, now);
    seen = victim.forks.look();
    if (!seen.has_public()) return {};
  }
  const loot taken = steal_fork(victim, seen);
  return taken || !takes_tasks_ ? taken : steal_tasks(victim);
}

bool thief::may_run(fork_stack::fork candidate) const noexcept {
  return goal_ == nullptr ||
         (candidate.origin != nullptr && candidate.origin->is_needed_by(*goal_));
}

// An idle worker leaves its request standing, so that the victim's next fork is public at once. An
// owner that does not fork again in time is in a long leaf, and its jobs are forced from it.
void thief::ask(worker& victim, fork_stack::view seen, nanoseconds now) noexcept {
  if (!me_.pool.can_force()) {  // every fork is published as it is made
    asked_ = nullptr;
    return;
  }
  const bool hides_work = victim.forks.has_jobs(seen) && may_run(victim.forks.oldest(seen));
  const bool asked_anew =
      (hides_work || goal_ == nullptr) && victim.forks.raise(fork_stack::wanted);
  if (!hides_work) {
    if (asked_ == &victim) asked_ = nullptr;
  } else if (asked_ == nullptr || (asked_ == &victim && asked_anew)) {
    asked_ = &victim;
    asked_at_ = now;
  } else if (asked_ == &victim && now - asked_at_ >= tuning::force_delay) {
    asked_ = nullptr;
    if (!victim.forks.force(seen)) me_.pool.heavy_fence_refused();
  }
}

// An idle worker shuts its mailbox first, since it could not put its loot back to take an offer.
bool thief::begin_attempt() noexcept {
  const bool ready = is_open_ ? me_.mail.change(state::open, state::between) : me_.scopes.reserve();
  if (ready) me_.stats.steal_attempts.add();
  return ready;
}

loot thief::end_attempt(loot taken) noexcept {
  if (taken) {
    me_.stats.steals.add();
  } else {
    me_.steal_patience.learn(0, 0);
    if (is_open_) me_.mail.set(state::open);
  }
  return taken;
}

loot thief::steal_fork(worker& victim, fork_stack::view seen) noexcept {
  const fork_stack::fork oldest = victim.forks.oldest(seen);
  if (!may_run(oldest) || !begin_attempt()) return {};
  platform::prefetch(oldest.work);
  if (!victim.forks.steal(seen)) return end_attempt({});
  if (victim.lead.load(relaxed) != &me_) victim.lead.store(&me_, release);
  return end_attempt({.fork = oldest});
}

loot thief::steal_tasks(worker& victim) noexcept {
  for (const priority level : highest_first) {
    if (const loot taken = steal_tasks(victim, level)) return taken;
  }
  return {};
}

loot thief::steal_tasks(worker& victim, priority level) noexcept {
  lane& theirs = victim.tasks[level];
  lane& mine = me_.tasks[level];
  const auto is_needed = [this](const queued_task& entry) {
    return goal_ == nullptr || entry.goal == goal_;
  };
  const auto oldest = theirs.peek(0);
  if (!oldest || !is_needed(*oldest) || !begin_attempt()) return {};
  if (goal_ != nullptr || &theirs == &mine || !mine.empty()) {
    return end_attempt({.task = theirs.steal_if(is_needed).value_or(queued_task{})});
  }
  std::array<queued_task, lane::max_batch> batch;
  const std::size_t most = me_.steal_patience.is_exhausted() ? tuning::sample_batch : batch.size();
  const std::size_t size = theirs.steal_half({batch.data(), most});
  if (size == 0) return end_attempt({});
  // Tasks from outside run in the order they came. Others run newest first, away from a thread that
  // gets their futures in turn and would otherwise wait for each. An empty deque has room.
  me_.fed_by_caller = victim.rank == worker::caller;
  if (!me_.fed_by_caller) std::reverse(batch.data(), batch.data() + size);
  refresh_signals(me_);
  for (std::size_t i = size - 1; i != 0; --i) {
    platform::prefetch(batch[i].work);
    mine.push(batch[i]);
  }
  if (level != priority::normal) me_.pool.note_ranked_work();
  if (size > 1 && (me_.forks.signals() & fork_stack::alarm) != 0) me_.pool.announce(me_);
  return end_attempt({.task = batch[0], .more_tasks = size - 1});
}

}  // namespace filch::detail

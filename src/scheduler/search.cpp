#include "scheduler/search.hpp"

#include <algorithm>
#include <array>

namespace filch::detail {

namespace {

// If the oldest tasks share a goal and others lie above them, each of the oldest will likely spawn
// as many again. So a thief takes half of those siblings, not half of the deque.
std::size_t batch_limit(const task_deque& tasks) noexcept {
  const auto goal_at = [&](std::size_t at) { return tasks.peek(at).value_or(queued_task{}).goal; };
  const latch* const goal = goal_at(0);
  if (goal == goal_at(std::min(tasks.size(), 2 * task_deque::max_batch) - 1))
    return task_deque::max_batch;
  std::size_t siblings = 1;
  while (siblings < 2 * task_deque::max_batch && goal_at(siblings) == goal) ++siblings;
  return siblings == 1 ? task_deque::max_batch : siblings / 2;
}

}  // namespace

// ---- Being counted.

void search::note_woken() noexcept {
  is_counted_ = is_fresh_ = true;
  me_.searching.cursor = me_.lead.load(relaxed);
}

// A woken thread that finds work wakes others for the work that it can see, so wakes form a tree.
FILCH_NOINLINE void search::stop(std::size_t victim) noexcept {
  std::size_t in_view = 0;
  if (is_fresh_ && victim != index_set::none) {
    const worker& robbed = *me_.pool.workers.find(victim);
    in_view = robbed.tasks.size() + robbed.forks.backlog() + tasks_moved_ - (tasks_moved_ != 0);
    board_.any_member([&](const member& each) {
      if (&each != &robbed && &each != &me_) ++in_view;
      return in_view >= tuning::fan_out;
    });
  }
  note_uncounted();
  me_.pool.sleep.stop_searching(me_, std::min(in_view, tuning::fan_out),
                                victim != index_set::none ? victim : me_.key);
}

// However many threads look, the pool as a whole then makes a few looks in each microsecond.
nanoseconds search::pause_after(nanoseconds time_searched) const noexcept {
  if (is_fresh_ && time_searched == 0) return 0;
  const auto pairs = static_cast<nanoseconds>(me_.pool.sleep.width() / 2);
  return std::max(me_.searching.pace.get(),
                  std::min(time_searched / 2, pairs * tuning::shortest_patience));
}

// ---- Its own tasks.

FILCH_NOINLINE queued_task search::buried_task() noexcept {
  me_.credit.settle();  // most often, the last task has just run
  return goal_->is_open() ? queued_task{} : selective_pop(me_, *needs_.tasks_of);
}

// In a hosted pool: its newest task, if the wait needs that. Older ones may hide it from thieves.
queued_task search::own_nested_task() noexcept {
  const priority level = me_.tasks.top_level();
  const queued_task newest = me_.tasks[level].peek_newest().value_or(queued_task{});
  return newest && may_run(newest) ? me_.tasks.pop_if(level, *newest.goal) : queued_task{};
}

found_work search::buried_nested_task() noexcept {
  for (const task_deque& tasks : me_.tasks.deques()) {
    for (std::size_t position = 0; const auto entry = tasks.peek(position); ++position) {
      if (may_run(*entry)) return {.task = selective_pop(me_, *entry->goal)};
    }
  }
  return {};
}

// The count is a bound, so that a caller which goes on spawning cannot keep a thread here for ever.
found_work search::task_left_behind() noexcept {
  for (worker* const caller : me_.pool.workers.callers()) {
    task_deque& theirs = caller->tasks[priority::normal];
    const task_queue::place end = caller->left_behind.load(relaxed);
    const auto is_old = [&](queued_task = {}) { return task_queue::has_task_before(theirs, end); };
    // A steal fails only if another thread has made progress. It asks again between reading the
    // deque's top and its CAS, so it cannot take a task that was queued later.
    for (queued_task oldest; is_old();) {
      if (task_queue::try_steal(theirs, {&oldest, 1}, is_old) == 0) continue;
      me_.stats.steals.add();
      return {.task = oldest};
    }
  }
  return {};
}

found_work search::newest_task_or_fork() noexcept {
  if (const queued_task newest = me_.tasks.pop(me_.tasks.top_level())) return {.task = newest};
  me_.forks.publish();
  return rob(me_, all_levels);
}

// What comes before its own newest task. Listings of urgent work may be stale, so after a glance
// that finds none the next one must wait.
FILCH_NOINLINE found_work search::urgent_work(priority own_level) noexcept {
  if (descendants_from_) {
    const queued_task descendant = me_.tasks.pop_above(*descendants_from_);
    if (!descendant) descendants_from_.reset();
    return {.task = descendant};
  }
  nanoseconds& not_before = me_.searching.no_glance_before;
  const nanoseconds now = now_ = platform::now();
  for (const priority level : highest_first) {
    if (meets_paused(level)) return {};
    if (const found_work found = has_urgent_handoffs() ? steal_handed_off(level) : found_work{})
      return found;
    if (level == own_level) break;
    if (now < not_before || !board_[level].any()) continue;
    if (const found_work found = steal_at(level, tuning::victims_per_glance)) return found;
  }
  if (now >= not_before) {
    not_before = now + tuning::priority_check;
    me_.pool.sleep.tidy(me_, own_level, now);
  }
  return {.task = me_.tasks.pop(own_level)};
}

// A paused thread comes before other work of its priority. Its own work would otherwise be stolen
// by the thread that took its slot, which might have to pause in its turn.
bool search::meets_paused(priority level) noexcept {
  return has_met_paused_ =
             goal_ == nullptr && level != priority::high && me_.pool.sleep.paused(level).any();
}

// ---- Fairness.

// If every thread of a large pool went to the callers first, they would all queue at one deque.
bool search::is_turn_of_callers(std::size_t& occasions) const noexcept {
  if (++occasions * tuning::thieves_per_caller < me_.pool.sleep.width()) return false;
  occasions = 0;
  return true;
}

// Most turns take a caller's oldest task. A deep turn takes any worker's, which opens a new subtree
// before the current one has ended, and so costs memory. There is none while this worker's queue is
// shrinking, and they get rarer as it grows.
FILCH_NOINLINE found_work search::take_turn() noexcept {
  search_memory& memory = me_.searching;
  memory.picks = 0;
  // What a handed-off task spawns may put one turn off, but no more, as it may never end.
  if (descendants_from_ && !std::exchange(has_put_off_turn_, true)) {
    memory.picks = tuning::fairness_period / 2;
    return {};
  }
  descendants_from_.reset();
  if (me_.tasks.top_level() == priority::normal) me_.tasks.trim();
  const std::size_t size = me_.tasks.size();
  const std::size_t growth = size - std::min(size, memory.least_backlog);
  const bool is_draining = size != 0 && size < memory.least_backlog;
  memory.least_backlog = size == 0 ? SIZE_MAX : size - growth;

  const auto period = std::min(tuning::least_deep_period + growth, tuning::most_turns_passed);
  if (!is_draining && ++memory.turns >= period) {
    memory.turns = 0;
    if (const found_work found = oldest_task(memory.everyone, index_set::all)) return found;
  }
  return is_turn_of_callers(memory.caller_turns) ? oldest_task(memory.callers, index_set::odd)
                                                 : found_work{};
}

found_work search::oldest_task(search_memory::rotation& next, index_set::filter whose) noexcept {
  coordinator& sleep = me_.pool.sleep;
  found_work found;
  for (std::size_t left = highest_first.size(); !found && left != 0; --left) {
    next.level = (next.level + 1) % highest_first.size();
    const priority level = highest_first[next.level];
    // More work of a priority that is paused would have to pause too. With no thread to stand in,
    // it would keep its slot from the urgent work.
    if (level != priority::high && sleep.paused(level).any() && sleep.is_at_spare_limit() &&
        !sleep.is_any_thread_idle()) {
      continue;
    }
    std::size_t tries = tuning::callers_per_look;
    const auto try_victim = [&](std::size_t key) {
      next.next_key[next.level] = key + 1;
      worker& victim = *me_.pool.workers.find(key);
      if (!victim.tasks.has(level) || (whose == index_set::odd && &victim == &me_))
        return --tries == 0;
      task_deque& usual = victim.tasks[level];
      found = steal_task(victim, usual.empty() ? victim.tasks.handed_off() : usual);
      if (!found) ++turns_declined_;
      return true;
    };
    board_[level].any_of(next.next_key[next.level], try_victim, whose);
    if (tries == 0) sleep.sweep_if_due(me_, platform::now());
  }
  return found;
}

// ---- Stealing.

found_work search::steal(nanoseconds now) noexcept {
  now_ = now;
  expects_forks_ = has_passed_over_ = false;
  descendants_from_.reset();
  if (goal_ != nullptr) {
    if (const queued_task own = me_.pool.hosted ? own_nested_task() : queued_task{})
      return {.task = own};
    if (const found_work found = follow_thieves()) return found;
  }
  for (const priority level : highest_first) {
    if (meets_paused(level)) return {};
    if (!board_[level].any()) continue;
    // A lost race means that there is more of this priority to be had.
    const std::uint64_t attempts = me_.stats.steal_attempts.get();
    const found_work found = steal_at(level, tuning::threads_per_look);
    if (found || me_.stats.steal_attempts.get() != attempts) return found;
  }
  if (is_counted_ && has_passed_over_) me_.pool.sleep.sweep_if_due(me_, now);
  return {};
}

// What a waiter needs is with the thief of its job, or with that one's thieves, breadth first.
found_work search::follow_thieves() noexcept {
  std::array<worker*, tuning::threads_per_look> trail{};
  std::size_t size = 0;
  const auto add_thief = [&](const worker& victim, fork_stack::index depth) {
    worker* const thief =
        me_.pool.workers.find(victim.thieves[depth % victim.thieves.size()].load(relaxed));
    if (thief != nullptr && thief != &me_ && std::ranges::count(trail, thief) == 0)
      trail[size++] = thief;
  };
  add_thief(me_, me_.forks.depth());
  for (std::size_t next = 0; next < size; ++next) {
    worker& victim = *trail[next];
    if (const found_work found = rob(victim, all_levels)) return found;
    const fork_stack::index stolen = victim.forks.look().top();
    for (fork_stack::index depth = 0;
         depth <= stolen && depth < victim.thieves.size() && size < trail.size(); ++depth)
      add_thief(victim, depth);
  }
  return {};
}

found_work search::steal_at(priority level, std::size_t most_victims) noexcept {
  const index_set& listed = board_[level];
  std::size_t& cursor = me_.searching.cursor;
  found_work found = goal_ == nullptr ? steal_handed_off(level) : found_work{};
  std::size_t left = 0;
  const auto try_victim = [&](std::size_t key) {
    found = rob(*me_.pool.workers.find(key), only(level));
    return found || --left == 0;
  };
  const auto try_in_rotation = [&](std::size_t& from, std::size_t most, index_set::filter whose) {
    left = most;
    const auto try_and_advance = [&](std::size_t key) {
      const bool is_over = try_victim(key);
      from = found ? key : key + 1;
      return is_over;
    };
    if (!found) has_passed_over_ |= listed.any_of(from, try_and_advance, whose);
  };

  const bool are_callers_first = is_turn_of_callers(me_.searching.looks);
  if (are_callers_first) {
    try_in_rotation(me_.searching.caller_cursor, std::min(most_victims, tuning::callers_per_look),
                    index_set::odd);
  }
  if (!found && goal_ == nullptr && me_.pool.where.knows_neighbours()) {
    neighbours::walk walk = me_.pool.where.walk_from(me_.rank, cursor);
    left = most_victims;
    for (std::size_t steps = 0; steps < tuning::neighbours_per_look; ++steps) {
      const std::uint32_t rank = walk.next();
      if (rank == neighbours::nobody) break;
      if (listed.contains(key_of_thread(rank)) && try_victim(key_of_thread(rank))) break;
    }
  }
  try_in_rotation(cursor, most_victims, are_callers_first ? index_set::even : index_set::all);
  return found;
}

// In a crowded pool, each further task that waits would cost a thread. So the thief takes from the
// latest hand-off, and then runs what that task spawns: waits end depth first.
found_work search::steal_handed_off(priority level) noexcept {
  const bool is_crowded = me_.pool.sleep.is_crowded();
  worker* latest = nullptr;
  board_.handoffs.any_of(me_.searching.cursor, [&](std::size_t key) {
    worker& each = *me_.pool.workers.find(key);
    if (each.tasks.handed_off().empty()) {
      board_.handoffs.erase(key);
      if (!each.tasks.handed_off().empty()) board_.handoffs.insert(key);
    } else if (each.tasks.handoff_level() == level &&
               (latest == nullptr ||
                each.handed_off_at.load(relaxed) > latest->handed_off_at.load(relaxed))) {
      latest = &each;
    }
    return latest != nullptr && !is_crowded;
  });
  if (latest == nullptr) return {};
  const found_work found = steal_task(*latest, latest->tasks.handed_off());
  if (found && is_crowded) descendants_from_ = me_.tasks.ends(), has_put_off_turn_ = false;
  return found;
}

// A public fork comes first, then tasks, then a fork that its owner must be asked for.
found_work search::rob(worker& victim, level_set levels) noexcept {
  if (&victim == &me_ && goal_ == nullptr) return {};  // a waiter may need its own older forks
  const auto seen = victim.forks.look();
  if (seen.has_public() && !has_older_task(victim, seen) && is_wanted(victim, seen, levels)) {
    if (const found_work found = steal_fork(victim, seen)) return found;
  }
  for (const priority level : highest_first) {
    if ((only(level) & levels) == 0 || !may_take_tasks()) continue;
    if (!victim.tasks.has(level)) continue;
    found_work found;
    if (victim.tasks.handoff_level() == level)
      found = steal_task(victim, victim.tasks.handed_off());
    if (!found) found = steal_batch(victim, level);
    if (found) return found;
  }
  if (seen.has_public() || &victim == &me_ || !ask(victim, seen, levels)) return {};
  const auto forced = victim.forks.look();
  return forced.has_public() && is_wanted(victim, forced, levels) ? steal_fork(victim, forced)
                                                                  : found_work{};
}

// In a hosted pool, forks may block on a channel that a task which was spawned before them feeds.
bool search::has_older_task(worker& victim, fork_stack::view seen) const noexcept {
  if (!me_.pool.hosted || victim.forks_below_tasks.load(relaxed) > seen.top()) return false;
  const queued_task oldest = victim.tasks[priority::normal].peek(0).value_or(queued_task{});
  return oldest && may_run(oldest);
}

// Given that the victim has a fork.
bool search::is_wanted(worker& victim, fork_stack::view seen, level_set levels) noexcept {
  const scope* const origin = victim.forks.oldest(seen).origin;
  if (origin == nullptr || (!takes_anything_ && !needs_.includes(origin))) return false;
  const level_set level = only(origin->mode().level());
  if ((level & levels) == 0) board_.list(victim, level);  // a steal has uncovered this priority
  return (level & levels) != 0;
}

// An idle worker leaves its request standing, so that the victim's next fork is public at once. An
// owner that does not fork again in time is in a long leaf. True if its forks have been forced.
bool search::ask(worker& victim, fork_stack::view seen, level_set levels) noexcept {
  if (!board_.fence.works()) return false;  // every fork is published as it is made
  const bool is_asked = victim.forks.is_raised(fork_stack::wanted);
  if (goal_ == nullptr && !is_asked && !victim.asked.allows_request(now_))
    return expects_forks_ = true, false;
  const bool hides_work = victim.forks.has_jobs(seen) && is_wanted(victim, seen, levels);
  if (!is_asked && (hides_work || goal_ == nullptr)) {
    victim.asked.note_request(now_);
    victim.forks.raise(fork_stack::wanted);
  }
  if (!hides_work) return false;
  expects_forks_ = true;
  const auto threads = static_cast<nanoseconds>(std::max<std::size_t>(me_.pool.sleep.width(), 2));
  if (victim.asked.unanswered_for(now_) < threads * tuning::force_delay_per_thread) return false;
  victim.forks.force(seen, board_.fence);
  return true;
}

found_work search::steal_fork(worker& victim, fork_stack::view seen) noexcept {
  const fork_stack::fork oldest = victim.forks.oldest(seen);
  if (!begin_attempt()) return {};
  platform::prefetch(oldest.work);
  if (!victim.forks.steal(seen)) return end_attempt(victim, {});
  victim.thieves[seen.top() % victim.thieves.size()].store(static_cast<std::uint32_t>(me_.key),
                                                           relaxed);
  if (!me_.searching.pace.is_losing()) victim.asked.note_steal();
  // In a large pool, other thieves will want the first forks of the stolen job.
  if (me_.pool.sleep.width() > 2 && me_.forks.raise(fork_stack::wanted)) me_.asked.note_raised();
  return end_attempt(victim, {.fork = oldest});
}

found_work search::steal_task(worker& victim, task_deque& tasks) noexcept {
  const auto is_wanted = [this](queued_task entry) { return may_run(entry); };
  auto oldest = tasks.peek(0).value_or(queued_task{});
  if (!oldest || !is_wanted(oldest) || !begin_attempt()) return {};
  tasks_moved_ = task_queue::try_steal(tasks, {&oldest, 1}, is_wanted);
  return end_attempt(victim, {.task = tasks_moved_ != 0 ? oldest : queued_task{}});
}

found_work search::steal_batch(worker& victim, priority level) noexcept {
  task_deque& theirs = victim.tasks[level];
  if (goal_ != nullptr || me_.pool.hosted || !me_.tasks[level].empty())
    return steal_task(victim, theirs);
  if (theirs.empty() || !begin_attempt()) return {};
  std::array<queued_task, task_deque::max_batch> batch;
  const std::size_t most =
      me_.searching.pace.is_exhausted() ? tuning::sample_batch : batch_limit(theirs);
  const std::size_t size = tasks_moved_ =
      task_queue::try_steal(theirs, {batch.data(), most}, [](queued_task) { return true; });
  if (size == 0) return end_attempt(victim, {});
  // A caller's tasks run oldest first. A worker's run newest first: it likely calls `get` on the
  // oldest first, and would have to wait for each that had been started. An empty deque has room.
  me_.is_fed_by_caller = victim.is_caller();
  if (!me_.is_fed_by_caller) std::reverse(batch.data(), batch.data() + size);
  for (std::size_t i = size - 1; i != 0; --i) {
    platform::prefetch_to_write(batch[i].work);
    me_.tasks.push(level, batch[i]);
  }
  if (size > 1) after_push(me_, level);
  return end_attempt(victim, {.task = batch[0]});
}

// An idle worker shuts its mailbox first, since it could not put its work back to take an offer.
bool search::begin_attempt() noexcept {
  was_open_ = goal_ == nullptr && me_.mail.get() != mailbox::state::between;
  if (was_open_ ? !me_.take_mailbox(mailbox::state::open, mailbox::state::between)
                : !me_.scopes.reserve()) {
    return false;
  }
  tasks_moved_ = 0;
  me_.stats.steal_attempts.add();
  return true;
}

found_work search::end_attempt(const worker& victim, found_work found) noexcept {
  if (found) {
    me_.stats.steals.add();
    if (is_counted_) stop(victim.key);
  } else {
    me_.searching.pace.learn(0, 0);
    if (was_open_) me_.mail.set(mailbox::state::open);
  }
  return found;
}

}  // namespace filch::detail

// The recorder's part for joins.
#include <algorithm>
#include <utility>

#include "platform/platform.hpp"
#include "trace/recorder.hpp"

namespace filch::detail::trace {

void recorder::open_join(const job& work, bool from_reserve) {
  frame& join = push({.what = step::fork,
                      .site = notes_.fork_site,
                      .subject = key(&work).bits,
                      .first = key(&work.done).bits},
                     is_working());
  join.work = &work;
  join.from_reserve = from_reserve;
  (from_reserve ? reserve_ : budget_).spend(now_.time, limits::join_gap);
}

// Null if the join is older than the recording.
recorder::frame* recorder::find_join(const job& forked) {
  const frame* const top = innermost();
  return top != nullptr && top->work == &forked ? find_top(step::fork) : nullptr;
}

// The untimed forks that are open at a look are a sample of how many threads could share the work.
void recorder::leave_untimed(fork_stack& forks, nanoseconds time) {
  if (untimed_.stack == nullptr) {
    advance(time);
    untimed_ = {&forks, forks.depth() - 1};
  } else {
    // Joins older than the recording end unheard, so the stack may have sunk below `first`.
    untimed_.first = std::min(untimed_.first, forks.depth() - 1);
    const auto branches = static_cast<nanoseconds>(forks.depth() - untimed_.first + 1);
    const nanoseconds work = std::max<nanoseconds>(time - untimed_.last_look, 0);
    untimed_.saved += work - work / branches;
  }
  untimed_.last_look = time;
  forks.untimed = untimed_.granted = std::min(16 * untimed_.granted + 15, limits::untimed_joins);
  untimed_.joins += static_cast<std::uint64_t>(untimed_.granted) + 1;
}

// They were made after `now_`, which is as near as it is known, and before any thief took them.
void recorder::time_untimed_forks(fork_stack::index end) {
  const untimed_forks found = std::exchange(untimed_, {});
  const std::int32_t unused = std::exchange(found.stack->untimed, 0);
  for (auto at = found.first; at < end; ++at) open_join(found.stack->pushed_at(at), false);
  now_.joins += found.joins - static_cast<std::uint64_t>(unused);
  untimed_saved_ += found.saved;
  if (end > found.first) found.stack->publish();
}

// The fork stack may not outlive the caller.
void recorder::note_forking() {
  if (untimed_.stack != nullptr) time_untimed_forks(untimed_.stack->depth());
  may_use_reserve_ = true;
}

// The first join after a timed branch has ended may be of any size, so those have a reserve.
void recorder::note_fork(fork_stack& forks, const label& name) {
  const nanoseconds time = platform::now();
  const bool needs_reserve = budget_.is_spent(time);
  const bool has_reserve = std::exchange(may_use_reserve_, false) && !reserve_.is_spent(time);
  const fork_stack::index at = forks.depth() - 1;

  // An outermost join is always timed: its frame says that the thread is in parallel work.
  if (needs_reserve && !has_reserve && locks_.waited == 0 && at != 0) {
    return leave_untimed(forks, time);
  }
  if (untimed_.stack != nullptr) time_untimed_forks(at);
  advance(time);
  notes_.fork_site = buffer_.intern(name);
  open_join(forks.pushed_at(at), needs_reserve);
  ++now_.joins;
  forks.publish();
}

bool recorder::note_pop(fork_stack& forks, const job& forked, second_branch fate) {
  if (untimed_.stack == &forks && forks.depth() >= untimed_.first) {
    if (fate != second_branch::stolen) return false;
    time_untimed_forks(forks.depth() + 1);
  }
  if (find_join(forked) == nullptr) return false;
  advance(platform::now());
  frame& join = frames_.back();
  const bool is_listed = listed_ == frames_.size();
  may_use_reserve_ = !join.from_reserve;

  if (fate == second_branch::reclaimed) {
    if (is_listed) write_now({.what = step::begin_piece, .subject = key(&forked).bits});
    join.turned = now_;
    return true;
  }
  if (fate == second_branch::stolen) {
    join.is_stolen = true;
    return false;
  }
  if (is_listed) write_now({.what = step::reset, .subject = key(&forked).bits});
  pop();
  return false;
}

bool recorder::end_stolen_join(key done) {
  const frame* const top = innermost();
  if (top == nullptr || !top->is_stolen || top->begin.first != done.bits) return false;
  const frame& join = *find_top(step::fork);
  if (can_sum_top()) {
    static_cast<void>(recall(step::follow, done.bits));
    sum_call(join, true);
  } else {
    write_now({.what = step::follow, .subject = done.bits});
  }
  pop();
  cut_if_due();
  return true;
}

void recorder::note_joined(const job& forked) {
  if (find_join(forked) == nullptr) return;
  advance(platform::now());
  const frame& join = frames_.back();
  const nanoseconds length = now_.time - join.at.time;
  if (length < limits::join_gap) budget_.spend(now_.time, limits::tiny_join_fine);
  // In a thread's own code, that tells many brief joins from the serial code between them.
  const bool is_call = is_summing() || frames_.size() == 1;
  const nanoseconds least = is_summing() ? resolution(join.at.time) : limits::listed_join;
  if (listed_ == frames_.size() || length >= least || !join.turned) {
    write_now({.what = step::end_piece, .subject = key(&forked.done).bits});
    write_now({.what = step::follow, .subject = key(&forked.done).bits});
  } else {
    const nanoseconds turn = join.turned->span();
    now_.saved += std::max<nanoseconds>(std::min(turn - join.at.span(), now_.span() - turn), 0);
    if (is_call) sum_call(join, true);
  }
  pop();
  may_use_reserve_ = true;
  if (is_call) cut_if_due();
}

}  // namespace filch::detail::trace

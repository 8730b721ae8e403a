// Spreading a loop over threads.
//
// A loop is a tree of forks. The right side of a fork that stands for other members of the team is
// offered straight to the first of them, if that thread is idle; any other goes on the fork stack.
// Either way the forker takes it back if it is still there when the left side is done, so a loop
// never waits for a thread that did not come, and no thread hands out more than log2 P shares. A
// thread that waits for one side helps with any part of the loop, so the loop needs no spare.
//
// In a fold, a side that is taken back goes on adding to its forker's total. A thief makes its own,
// which the forker merges.
//
// A `fixed` loop in a pool with a placement keeps each slice at home: slice i is for the thread of
// rank i, whoever calls. A forker keeps the side that holds its own slice, sends the other to the
// first idle thread in it, and never takes it back. Only a side whose threads are all busy is
// forked.
#include <cstdlib>

#include "common/fail.hpp"
#include "common/on_unwind.hpp"
#include "loops/loop.hpp"
#include "loops/team.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail {
namespace {

// Some members of the team, and their units.
struct share {
  share(part range, unsigned first_member, unsigned most_members) noexcept
      : units(range),
        first(static_cast<std::uint16_t>(first_member)),
        members(
            static_cast<std::uint16_t>(std::clamp<std::uint64_t>(most_members, 1, range.size()))) {}

  [[nodiscard]] bool has(std::size_t member) const noexcept { return member - first < members; }

  part units;
  std::uint16_t first;
  std::uint16_t members;
};

struct share_outcome {
  nanoseconds worked;
  loop::new_total made;  // in a fold
};

template <bool KeepsHomes>
class team {
 public:
  team(worker& caller, loop& work, part whole, const team_plan& plan) noexcept
      : work_(work),
        plan_(plan),
        caller_rank_(rank_of(caller)),
        end_(whole.end),
        next_(whole.begin) {}

  // Unless `offering`, other members get their shares only by stealing them.
  void run(worker& me, pacer& pace, share mine, bool offering) {
    if (work_.spec().is_fold && mine.members == 1) run_unless_worth_a_total(me, pace, mine.units);
    if (work_.stopped()) return;
    if (mine.members == 1 &&
        (plan_.how != division::halves || is_one_chunk(me, pace, mine.units))) {
      if (KeepsHomes && offering && !mine.has(rank_of(me))) return hand_on(me, pace, mine);
      return run_leaf(me, pace, mine.units);
    }
    if (plan_.how >= division::units && next_.load(relaxed) >= end_) return;
    const unsigned kept = (mine.members + 1U) / 2;
    work_.halve(mine.units, middle_of(mine, kept), [&](part left, part right) {
      share here(left, mine.first, kept);
      share there(right, mine.first + kept, mine.members - kept);
      if (KeepsHomes && there.has(rank_of(me))) std::swap(here, there);
      fork(me, pace, here, there, offering && mine.members > 1);
    });
  }

 private:
  // One cache line.
  struct alignas(line_pair / 2) forked_share : offer {
    forked_share(team& whole, share theirs) noexcept
        : offer(&run_elsewhere),
          first(theirs.first),
          members(theirs.members),
          owner(whole),
          units(theirs.units) {}

    static void run_elsewhere(job& self) noexcept {
      auto& forked = static_cast<forked_share&>(self);
      this_thread_state().stop_nesting_joins();
      trace::begin_share();
      team& owner = forked.owner;
      share theirs(forked.units, forked.first, forked.members);
      if (owner.work_.spec().is_fold) {
        forked.outcome = {0, owner.work_.make_total()};
        theirs.units.result = forked.outcome.made.total;
      }
      pacer pace(owner.plan_.chunks);
      if (owner.work_.evenness_seen() == evenness::uneven) pace.forget_estimate();
      owner.run(*context::current(), pace, theirs, true);
      if (owner.is_timed()) forked.outcome.worked = pace.worked;
    }

    std::uint16_t first;
    std::uint16_t members;
    team& owner;
    union {
      part units;
      share_outcome outcome;  // once a thief has it
    };
  };

  // A slice that reaches the body whole has no use for a clock.
  [[nodiscard]] bool is_timed() const noexcept {
    return plan_.how != division::slices || !work_.spec().whole_slices;
  }

  // A fold has no brief last chunk, since stealing one would cost a total.
  [[nodiscard]] bool is_one_chunk(worker& me, const pacer& pace, part units) const noexcept {
    if (units.size() > pace.chunk()) return false;
    return units.size() <= plan_.chunks.last || forks_of(me).backlog() != 0 || work_.spec().is_fold;
  }

  // Where `kept` of the share's members end. Each member has at least one unit.
  [[nodiscard]] std::uint64_t middle_of(share whole, unsigned kept) const noexcept {
    const part units = whole.units;
    if (whole.members == 1 || work_.spec().reduction != nullptr) {
      return midpoint(units.begin, units.end);
    }
    const std::uint64_t even = units.size() / whole.members * kept +
                               std::min<std::uint64_t>(units.size() % whole.members, kept);
    // The members who are kept start sooner, and take more so that all end together.
    const unsigned sent = whole.members - kept;
    const std::uint64_t more = std::uint64_t{plan_.head_start} * kept * sent / whole.members;
    return units.begin + even + std::min(more, units.size() - even - sent);
  }

  void fork(worker& me, pacer& pace, share left, share right, bool offering) {
    forked_share forked(*this, right);
    const waking wakes = pace.worked < tuning::brief_loop ? plan_.wakes : waking::anybody;
    worker* const target = offering ? offer_to_member(me, forked, wakes) : nullptr;
    fork_stack& forks = forks_of(me);
    const fork_stack::index at = forks.depth();
    const bool pushed = target == nullptr && (at < forks.capacity() || forks.grow());
    if (pushed) share_forks(me, forks.push(at, forked), wakes == waking::anybody);

    // True if the right side is still this thread's to run. Otherwise it has been run.
    const auto settle = [&]() noexcept {
      const bool is_mine = target != nullptr ? !KeepsHomes && take_back_offer(*target, forked)
                                             : !pushed || forks.pop_private(at) || forks.reclaim();
      if (is_mine) return true;
      collect(me, pace, forked);
      if (work_.spec().is_fold) work_.merge_total(left.units.result, forked.outcome.made);
      return false;
    };
    // If this thread is cancelled, the loop has stopped, and a thief must be done with this frame.
    on_unwind cancelled(settle);
    const nanoseconds worked_before = pace.worked;
    run(me, pace, left, offering);
    const nanoseconds left_took = pace.worked - worked_before;
    cancelled.dismiss();

    const bool is_taken_back = settle();
    if (offering && is_timed()) {
      const bool is_balanced = !is_taken_back && std::abs(left_took / left.members -
                                                          forked.outcome.worked / right.members) <=
                                                     tuning::shortest_chunk;
      if (!is_balanced) work_.note_at_most(evenness::even);
    }
    if (!is_taken_back) return;
    // Offering it again, member by member, would cost this thread in proportion to the team.
    if (plan_.how == division::halves) right.members = 1;
    run(me, pace, right, false);
  }

  // Runs chunks off the front of `units` while the rest is too little for a thief to gain by it.
  void run_unless_worth_a_total(worker& me, pacer& pace, part& units) {
    while (units.size() > pace.chunk() && !work_.stopped()) {
      const float unit_cost = pace.unit_cost >= 0 ? pace.unit_cost : work_.unit_cost();
      if (work_.repays_totals(unit_cost * static_cast<float>(units.size()), 1)) return;
      const std::uint64_t end = units.begin + pace.chunk();
      run_leaf(me, pace, {std::exchange(units.begin, end), end, units.result});
    }
  }

  // For a thread that has come down to a slice which is not its own.
  void hand_on(worker& me, pacer& pace, share slice) {
    forked_share forked(*this, slice);
    if (send_home(me, forked) == nullptr) return run_leaf(me, pace, slice.units);
    collect(me, pace, forked);
  }

  void collect(worker& me, pacer& pace, forked_share& forked) const noexcept {
    trace::end_chunk();
    wait_for_job(me, forked.done, this);
    if (is_timed()) pace.worked += forked.outcome.worked;
    pace.interrupt();
  }

  static worker* send_home(worker& me, forked_share& forked) noexcept {
    for (std::size_t rank = forked.first, end = rank + forked.members; rank < end; ++rank) {
      if (worker* const target = offer_to(me, rank, forked, reach::parked, {})) return target;
    }
    return nullptr;
  }

  worker* offer_to_member(worker& me, forked_share& forked, waking wakes) const noexcept {
    if (KeepsHomes) return send_home(me, forked);
    return offer_to(me, rank_of_member(forked.first, caller_rank_), forked,
                    wakes != waking::nobody ? reach::parked_if_room : reach::awake,
                    {this, &work_, &work_.spec(), &work_.spec() + 1});
  }

  void run_leaf(worker& me, pacer& pace, part units) {
    if (give_way(me)) pace.interrupt();
    switch (plan_.how) {
      case division::halves:
        return work_.run_chunk(pace, units);
      case division::slices:
        return is_timed() ? work_.run_serially(pace, units) : work_.run_chunk(units);
      case division::units:
        pace.time(1, [&] { drain_units(me); });
        return;
      case division::chunks:
        return drain_chunks(me, pace);
    }
  }

  // Relaxed: the counter only deals out numbers.
  void drain_chunks(worker& me, pacer& pace) {
    while (!work_.stopped()) {
      part taken{next_.load(relaxed), 0, nullptr};
      do {
        if (taken.begin >= end_) return;
        taken.end = taken.begin + std::min(pace.chunk(), end_ - taken.begin);
      } while (!next_.compare_exchange_weak(taken.begin, taken.end, relaxed));
      work_.run_chunk(pace, taken);
      if (give_way(me)) pace.interrupt();
    }
  }

  void drain_units(worker& me) {
    while (!work_.stopped()) {
      const std::uint64_t unit = next_.fetch_add(1, relaxed);
      if (unit >= end_) return;
      work_.run_chunk({unit, unit + 1, nullptr});
      give_way(me);
    }
  }

  loop& work_;
  const team_plan plan_;
  const std::size_t caller_rank_;
  const std::uint64_t end_;
  alignas(line_pair) atomic<std::uint64_t> next_;
};

template <bool KeepsHomes>
FILCH_INLINE nanoseconds lead_team(worker& me, loop& work, part whole, const team_plan& plan) {
  team<KeepsHomes> everyone(me, work, whole, plan);
  const entered_scope inside(me, &everyone);
  const slot working(me);
  pacer pace(plan.chunks);
  everyone.run(me, pace, share(whole, 0, plan.members), true);
  return pace.worked;
}

FILCH_NOINLINE nanoseconds lead_team_at_home(worker& me, loop& work, part whole,
                                             const team_plan& plan) {
  return lead_team<true>(me, work, whole, plan);
}

}  // namespace

nanoseconds run_in_team(worker& me, loop& work, part whole, const team_plan& plan) {
  if (!reserve_scope(me)) {
    work.error.guard(raise_out_of_memory);
    return 0;
  }
  // A fold's totals stay in order only while each forker keeps the left side.
  return plan.how == division::slices && pool_is_placed(me) && !work.spec().is_fold
             ? lead_team_at_home(me, work, whole, plan)
             : lead_team<false>(me, work, whole, plan);
}

}  // namespace filch::detail

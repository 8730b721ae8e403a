// Loops that their call site says are too cheap to share.
#pragma once

#include <algorithm>
#include <optional>

#include "loops/loop.hpp"
#include "loops/sharing.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail {

// Whom this much work is worth waking, or nothing if it is best run alone.
inline std::optional<waking> worth_of_sharing(worker& me, const loop& work, division how,
                                              std::uint64_t units, float unit_cost) noexcept {
  const float cost = unit_cost * static_cast<float>(units);
  if (cost < tuning::worth_sharing || !work.repays_totals(cost, 1)) return std::nullopt;
  if (cost >= tuning::brief_loop) return waking::anybody;
  if (how == division::units && unit_cost < tuning::round_trip) return std::nullopt;

  const auto time = static_cast<nanoseconds>(cost);
  if (!loop_ledger.for_cost(time).allows(time)) return std::nullopt;
  const std::size_t others = others_awake(me);
  if (others + 1 >= pool_size(me) || loop_demand.justifies_wake(time)) return waking::its_team;
  return others != 0 ? std::optional(waking::nobody) : std::nullopt;
}

// Runs a loop on the caller, offering nothing, until the clock disagrees with the call site.
class solo {
 public:
  solo(worker& me, loop& work, std::uint16_t threads, division how) noexcept
      : me_(me),
        work_(work),
        threads_(threads),
        how_(how),
        left_(work.spec().units),
        chunk_(std::max<std::uint64_t>(left_ / (std::uint64_t{2} * threads), 1)) {}

  // Returns the time spent on items.
  nanoseconds run(void* result) {
    last_ = platform::now();
    if (work_.spec().reduction != nullptr) {
      walk_tree({0, left_, result});
    } else {
      walk({0, left_, result});
    }
    return worked_;
  }

 private:
  FILCH_INLINE void walk(part whole) {
    while (whole.size() != 0 && !work_.stopped()) {
      if (sharing_) return share(whole);
      const part chunk{whole.begin, whole.begin + std::min(whole.size(), chunk_), whole.result};
      if (how_ == division::units && work_.spec().reduction == nullptr) {
        for (std::uint64_t unit = chunk.begin; unit < chunk.end && !work_.stopped(); ++unit) {
          work_.run_chunk({unit, unit + 1, nullptr});
        }
      } else {
        work_.run_chunk(chunk);
      }
      whole.begin = chunk.end;
      ran(chunk.size());
    }
  }

  void walk_tree(const part& whole) {
    if (sharing_ || whole.size() <= chunk_) return walk(whole);
    work_.halve(whole, midpoint(whole.begin, whole.end),
                [this](const part& left, const part& right) {
                  walk_tree(left);
                  walk_tree(right);
                });
  }

  void ran(std::uint64_t size) noexcept {
    left_ -= size;
    if (left_ != 0 && in_last_chunk_) return;  // a reduction runs it as several subtrees
    const nanoseconds now = platform::now();
    const nanoseconds took = now - std::exchange(last_, now);
    worked_ += took;
    if (left_ == 0) return;
    const float measured = static_cast<float>(took) / static_cast<float>(size);
    chunk_ = std::max(chunk_, units_in(tuning::shortest_chunk, measured, left_));
    in_last_chunk_ = chunk_ >= left_;
    sharing_ =
        measured > 2 * work_.unit_cost() && worth_of_sharing(me_, work_, how_, left_, measured);
  }

  FILCH_COLD void share(part rest) {
    const chunk_sizes chunks(rest.size(), threads_, call_site::unknown);
    worked_ += run_shared(me_, work_, rest, {chunks, threads_, how_});
  }

  worker& me_;
  loop& work_;
  const std::uint16_t threads_;
  const division how_;
  std::uint64_t left_;
  std::uint64_t chunk_;
  nanoseconds last_ = 0;
  nanoseconds worked_ = 0;
  bool in_last_chunk_ = false;
  bool sharing_ = false;
};

}  // namespace filch::detail

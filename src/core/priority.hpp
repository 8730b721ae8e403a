// Letting work of a higher priority through. docs/internals.md has the design.
#pragma once

#include "core/seat.hpp"

namespace filch::detail {

bool give_way_cold(worker& me) noexcept;

// For a thread that runs one piece of work after another without going back to the scheduler, to
// call between them. True if it paused.
FILCH_INLINE bool give_way(worker& me) noexcept {
  return me.pool.has_ranked_work() && give_way_cold(me);
}

// Ends the pause of a thread whose `pause_word` this one has claimed, and leaves it this place.
void hand_place_to(worker& me, worker& paused) noexcept;

// The priority of the fork that a thief would get, if the worker has any.
[[nodiscard]] inline std::optional<priority> level_of_forks(const worker& owner,
                                                            fork_stack::view seen) noexcept {
  if (!seen.has_public() && !owner.forks.has_jobs(seen)) return std::nullopt;
  const scope* const origin = owner.forks.oldest(seen).origin;
  return origin != nullptr ? origin->mode().level() : priority::normal;
}

}  // namespace filch::detail

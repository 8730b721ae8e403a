// Getting a waiter's own tasks out of deques where others lie on top of them.
#pragma once

#include "core/worker.hpp"

namespace filch::detail {

[[nodiscard]] queued_task dig_nearby_cold(worker& me, const latch& goal,
                                          std::size_t reach) noexcept;

// A task of `goal` from within `reach` of either end of one of this worker's deques.
[[nodiscard]] FILCH_INLINE queued_task dig_nearby(worker& me, const latch& goal,
                                                  std::size_t reach = tuning::dig_depth) noexcept {
  lane& usual = me.tasks[priority::normal];
  const queued_task newest = usual.peek_newest().value_or(queued_task{});
  if (newest.goal != &goal) return dig_nearby_cold(me, goal, reach);
  return usual.pop() ? newest : queued_task{};
}

// A task of `goal` from anywhere in the pool. It takes time in proportion to all that is queued.
[[nodiscard]] queued_task dig_everywhere(worker& me, const latch& goal) noexcept;

// Drops the spent tasks from this worker's deques and keeps the order of the rest.
void sweep(worker& me) noexcept;

}  // namespace filch::detail

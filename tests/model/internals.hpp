// For the models that look inside a pool.
#pragma once

#include "scheduler/scheduler.hpp"
#include "support.hpp"

namespace model {

namespace detail = filch::detail;

inline detail::coordinator& coordinator_of(const filch::pool& pool) {
  return detail::scheduler::of(pool).sleep;
}

// Once the pool's work is done and its threads have parked, no slot or search is left over.
inline void require_at_rest(filch::pool& pool) {
  pool.wait_idle();
  await_quiet();
  detail::coordinator& sleep = coordinator_of(pool);
  sleep.take_slot();  // an update, so that the counts read next are the latest
  require(sleep.slots_taken() == 1, "a slot was not given up");
  require(sleep.searchers() == 0, "a search was not ended");
  sleep.release_slot(nullptr);
}

}  // namespace model

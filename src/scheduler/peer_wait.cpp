// Waiting for a thread that no other can stand in for, as at a barrier. There is no work to help
// with, so all that matters is to stay out of that thread's way.
#include "filch/wait_until.hpp"

#include <optional>
#include <utility>

#include "scheduler/learning.hpp"
#include "scheduler/scheduler.hpp"

namespace filch {
namespace detail {
namespace {

// The gaps between a team's calls say nothing about the waits inside them.
constinit thread_local spin_budget at_work{tuning::longest_team_spin};
constinit thread_local spin_budget at_rest{tuning::longest_team_spin};
constinit thread_local bool shares_core = false;  // its last yield ran another thread

void wait_for_peers(const void* key, function_ref<bool&> check, spin_budget& budget,
                    lent_slots::reason why) {
  bool is_done = false;
  const auto look = [&] { return check(is_done), is_done; };
  const nanoseconds since = platform::now();
  nanoseconds waited = 0;
  for (; !shares_core && waited < tuning::yield_cost && waited >= 0;
       waited = platform::now() - since) {
    platform::relax();
    if (look()) return;
  }
  std::optional<lent_slots> lent;
  const worker* const me = context::current();
  while (waited < budget.get() && waited >= 0) {
    if (!lent && me != nullptr && me->pool.sleep.may_have_work()) {
      lent.emplace(why);
    }
    platform::yield();
    const nanoseconds before = std::exchange(waited, platform::now() - since);
    shares_core = waited - before > tuning::yield_cost;
    if (look()) return;
  }
  if (!lent) lent.emplace(why);
  // The fence is the partner of that in `notify_all`, since the condition's loads may be relaxed.
  event_count_for(key).park_until([&] { return full_fence(), look(); });
  budget.learn(platform::now() - since);
}

}  // namespace

void await_condition(const void* key, function_ref<bool&> check) {
  const trace::waiting traced;
  platform::calibrate_clock();
  wait_for_peers(key, check, at_work, lent_slots::reason::block);
}

// It stands in for no thread of the pool, so none need stand in for it, as one would for `block`.
bool rest_until(function_ref<bool&> check) noexcept {
  const worker& me = *context::current();
  bool is_called = false;
  const auto is_over = [&](bool& result) {
    check(is_called);
    result = is_called || me.pool.is_stopping();
  };
  wait_for_peers(&me, is_over, at_rest, lent_slots::reason::wait);
  return is_called;
}

}  // namespace detail

void notify_all(const void* key) noexcept {
  detail::full_fence();
  detail::event_count_for(key).notify();
}

}  // namespace filch

// shared_fence: each thread gets what a heavy fence of its own would give, whoever runs it.
#include <array>
#include <atomic>
#include <cstddef>

#include "queues/shared_fence.hpp"
#include "support.hpp"

namespace model {
namespace {

using filch::detail::relaxed;

// An owner pushes and reads the alarms. Each thief raises its alarm and looks for the push.
void race_thieves_against_an_owner(bool may_be_refused) {
  struct thief {
    std::atomic<bool> alarm{false};
    bool was_heard = false;
    bool missed_the_push = false;
  };
  filch::detail::shared_fence fence;
  std::atomic<bool> pushed{false};
  std::array<thief, 3> thieves;
  const auto push = [&] {
    pushed.store(true, relaxed);
    filch::detail::light_fence();
    for (thief& each : thieves) each.was_heard = each.alarm.load(relaxed);
  };
  const auto look = [&](thief& me) {
    me.alarm.store(true, relaxed);
    const bool has_run = fence.run();
    require(has_run || (may_be_refused && !fence.works()), "a fence failed for no reason");
    me.missed_the_push = has_run && !pushed.load(relaxed);
  };
  concurrently([&] { look(thieves[0]); }, [&] { look(thieves[1]); }, [&] { look(thieves[2]); },
               push);
  for (const thief& each : thieves) {
    require(each.was_heard || !each.missed_the_push, "owner and thief missed each other");
  }
}

MODEL(shared_fence, serves_every_thread, brief) { race_thieves_against_an_owner(false); }

MODEL(shared_fence, refusal_reaches_every_thread, brief) {
  system::settings().heavy_fences = choose(3);
  race_thieves_against_an_owner(true);
}

}  // namespace
}  // namespace model

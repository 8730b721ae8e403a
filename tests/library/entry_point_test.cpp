// What every entry point does for the work that it is given: it destroys the callable once, and
// passes on the floating-point mode.
#include <gtest/gtest.h>
#include <cfenv>
#include <functional>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

#include "support/support.hpp"

namespace filch::test {
namespace {

TEST(Callables, AMoveOnlyMutableOneIsDestroyedOnceByEveryEntryPoint) {
  for (const bool stops : {false, true}) {
    ledger callables;
    const auto make = [&] {
      return thread_safe([held = callables.open()](auto...) mutable { return held ? 1 : 0; });
    };
    std::stop_source source;
    if (stops) source.request_stop();
    const loop_options options{.stop = source.get_token()};
    const status expected = stops ? status::cancelled : status::done;
    pool workers{3};
    workers.run(make());
    workers.run([&] {
      join(make(), make(), make());
      blocking(make());
      for_each_thread(make());
      int total = 0;
      const std::array outcomes{try_parallel_for(0, 99, make(), options),
                                try_parallel_for_slices(0, 99, make(), options),
                                try_parallel_for_tiles({9, 9}, {2, 2}, make(), options),
                                try_parallel_reduce(0, 99, total, make(), make(), options),
                                try_parallel_reduce_slices(0, 99, total, make(), make(), options)};
      for (const status outcome : outcomes) EXPECT_EQ(outcome, expected);

      // A task's captures are gone by the time its wait returns.
      task_group group;
      if (stops) group.cancel();
      group.spawn(make());
      EXPECT_EQ(group.try_wait(), expected);
      const auto by_token = submit(make(), {.stop = source.get_token()});
      auto by_hand = submit(make());
      if (stops) by_hand.cancel();
      by_token.wait();
      by_hand.wait();
      EXPECT_EQ(callables.alive(), 0);
    });
    workers.wait_idle();
    EXPECT_EQ(callables.alive(), 0);
  }
}

// Checks `holds` in work that other threads are made to run.
void expect_on_workers(const std::function<bool()>& holds) {
  const auto check = [&] { EXPECT_TRUE(holds()); };
  join_apart(check, [&] { join_apart(check, check); });
  for_each_thread([&](std::size_t, std::size_t) { check(); });

  countdown meeting(2);
  const auto meet = [&](auto...) { check(), meeting.arrive_and_wait(); };
  parallel_for(0, 2, meet, {.schedule = schedule::fixed});

  countdown started(2);
  task_group group;
  group.spawn([&] { check(), started.arrive(); });
  auto result = submit([&] { check(), started.arrive(); });
  started.wait();
  result.get();
}

TEST(FloatMode, WorkRoundsAsItsCallerDid) {
  pool{3}.run([] {
    for (const int mode : {FE_UPWARD, FE_TOWARDZERO, FE_DOWNWARD, FE_TONEAREST}) {
      std::fesetround(mode);
      expect_on_workers([mode] {
        const volatile float tiny = 1e-30F;
        const volatile float sum = 1 + tiny;
        return std::fegetround() == mode && (sum > 1) == (mode == FE_UPWARD);
      });
    }
  });
}

TEST(FloatMode, ATaskThatAWaiterRunsHasItsOwnModeAndLeavesTheWaiters) {
  pool workers{1};
  const busy_workers busy(workers);
  std::fesetround(FE_UPWARD);
  auto result = workers.submit([] { return std::fegetround(); });
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(result.get(), FE_UPWARD);
  EXPECT_EQ(std::fegetround(), FE_TONEAREST);
}

#if defined(__SSE2__)
TEST(FloatMode, WorkFlushesToZeroAsItsCallerDid) {
  pool{3}.run([] {
    for (const bool flushes : {false, true, false}) {
      _MM_SET_FLUSH_ZERO_MODE(flushes ? _MM_FLUSH_ZERO_ON : _MM_FLUSH_ZERO_OFF);
      expect_on_workers([flushes] {
        const volatile float tiny = 1e-20F;
        const volatile float product = tiny * tiny;
        return (product == 0) == flushes;
      });
    }
  });
}
#endif

}  // namespace
}  // namespace filch::test

// What a waiting thread may run, what must reach an idle one, and the mode that work runs in.
#include <gtest/gtest.h>

#include <cfenv>
#include <functional>
#include <future>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

#include "support/support.hpp"

namespace filch::test {
namespace {

using work = std::function<void()>;

// Each runs `piece` several times in the current pool, and waits in its own way.
std::vector<std::function<void(const work&)>> ways_to_wait() {
  std::vector<std::function<void(const work&)>> ways{
      [](const work& piece) { join(piece, piece, piece, piece); },
      [](const work& piece) { for_each_thread([&](std::size_t, std::size_t) { piece(); }); },
      [](const work& piece) {
        task_group group;
        for (int i = 0; i < 8; ++i) group.spawn(piece);
        group.wait();
      },
      [](const work& piece) {
        std::array results{submit(piece), submit(piece), submit(piece)};
        for (auto& result : results) result.get();
      }};
  for (const schedule how : schedules) {
    ways.emplace_back(
        [how](const work& piece) { parallel_for(0, 8, [&](int) { piece(); }, {.schedule = how}); });
  }
  return ways;
}

// Calls `check` with each way to wait, from inside each way to wait.
void nest_every_way(const std::function<void(const work& inner_wait)>& check) {
  const auto ways = ways_to_wait();
  for (const int threads : pool_sizes) {
    pool{threads}.run([&] {
      for (const auto& outer : ways) {
        for (const auto& inner : ways) {
          outer([&] { check([&] { inner(std::this_thread::yield); }); });
        }
      }
    });
  }
}

TEST(Wait, AMutexMayBeHeldRoundIt) {
  std::mutex mutex;
  nest_every_way([&](const work& wait) {
    const std::lock_guard lock(mutex);
    wait();
  });
}

TEST(Wait, CallOnceMayBeHeldRoundIt) {
  pool workers{4};
  for (const auto& inner : ways_to_wait()) {
    std::once_flag once;
    int calls = 0;
    const auto initialize = [&] { inner(std::this_thread::yield), ++calls; };
    workers.run([&] { parallel_for(0, 64, [&](int) { std::call_once(once, initialize); }); });
    EXPECT_EQ(calls, 1);
  }
}

TEST(Wait, AThreadLocalIsNeverReentered) {
  static thread_local bool inside = false;
  nest_every_way([](const work& wait) {
    EXPECT_FALSE(std::exchange(inside, true));
    wait();
    inside = false;
  });
}

// Queues large-framed tasks whose loops run in `inner`, and records how they nest on any thread.
void queue_large_frames(pool& outer, pool& inner, int tasks, high_water& nesting) {
  static thread_local int depth = 0;
  for (int task = 0; task < tasks; ++task) {
    outer.submit([&] {
      nesting.record(++depth);
      std::array<volatile char, 16 << 10> frame;
      const auto touch = [&](std::size_t i) { frame[i << 12] = 1; };
      inner.run([&] { parallel_for(0, 4U, touch, {.schedule = schedule::fixed}); });
      --depth;
    });
  }
}

TEST(Wait, QueuedTasksNeverPileUpOnOneStack) {
  high_water nesting;
  pool first{3};
  pool second{2};
  queue_large_frames(first, first, scaled(100'000), nesting);
  first.wait_idle();
  queue_large_frames(first, second, scaled(50'000), nesting);
  queue_large_frames(second, first, scaled(50'000), nesting);
  first.wait_idle();
  second.wait_idle();
  EXPECT_EQ(nesting.most(), 1);
}

// Were the caller to adopt one of the long tasks, it would never come to release them.
TEST(Wait, ACallerNeverAdoptsALongTask) {
  pool workers{2};
  countdown released;
  const auto queue_long_task = [&] { submit([&] { released.wait(); }); };
  workers.run([&] {
    // Even one that the awaited branch submitted, while the caller has nothing else to do.
    const std::size_t caller = current_worker().value();
    join_apart([] {},
               [&] {
                 for (int i = 0; i < 10; ++i) queue_long_task();
                 wait_until([&] { return workers.stats().workers[caller].parks != 0; });
               });
    for (const auto& wait : ways_to_wait()) wait(queue_long_task);
  });
  released.arrive();
  workers.wait_idle();
}

int fibonacci_by_futures(int n) {
  if (n < 2) return n;
  auto first = submit([n] { return fibonacci_by_futures(n - 1); });
  auto second = submit([n] { return fibonacci_by_futures(n - 2); });
  const int oldest = first.get();
  return oldest + second.get();
}

TEST(Wait, SubmitAndGetRecurse) {
  for (const int threads : pool_sizes) {
    EXPECT_EQ(pool{threads}.submit([] { return fibonacci_by_futures(20); }).get(), 6765);
  }
}

// The only worker starts at the far end of the chain, and would need 16 MiB to run it all inline.
TEST(Wait, AChainOfGetsLongerThanAStackFinishes) {
  const auto chain = [] {
    future<int> last = submit([] { return 0; });
    for (int link = 0; link < 1000; ++link) {
      last = submit([previous = std::move(last)]() mutable {
        std::array<volatile int, 4096> frame;
        frame[0] = 1;
        const int length = previous.get();
        return length + frame[0];
      });
    }
    return last.get();
  };
  EXPECT_EQ((pool{{.threads = 1, .stack_size = 2 << 20}}.submit(chain).get()), 1000);
}

TEST(Wait, TwoPoolsOfOneWaitForEachOther) {
  std::array<pool, 2> pools{pool{1}, pool{1}};
  const std::function<std::size_t(std::size_t)> bounce = [&](std::size_t left) -> std::size_t {
    return left == 0 ? 0 : 1 + pools[left % 2].submit([&] { return bounce(left - 1); }).get();
  };
  EXPECT_EQ(bounce(20), 20U);
}

TEST(Wait, OneThreadSpawnsAndExitsAndAnotherWaits) {
  for (const int threads : pool_sizes) {
    pool workers{threads};
    task_group group(workers);
    std::atomic<int> ran{0};
    const auto spawn_and_exit = [&] {
      on_threads(2, [&](std::size_t) {
        for (int i = 0; i < 500; ++i) group.spawn([&] { ++ran; });
      });
    };
    spawn_and_exit();
    on_threads(1, [&](std::size_t) { group.wait(); });
    EXPECT_EQ(ran, 1000);
    workers.submit([&] { spawn_and_exit(), group.wait(); }).get();
    EXPECT_EQ(ran, 2000);
  }
}

TEST(Wait, AThousandTasksWaitForOneQueuedAfterThem) {
  constexpr int tasks = scaled(1000);
  thread_census census;
  pool workers{census.options(2)};
  std::vector<promise<int>> promises(tasks);
  countdown waiting(tasks);
  std::atomic<int> total{0};
  for (auto& promise : promises) {
    workers.submit([&, value = promise.get_future()]() mutable {
      waiting.arrive();
      total += value.get();
    });
  }
  waiting.wait();
  workers.submit([&] {
    for (auto& promise : promises) promise.set_value(1);
  });
  workers.wait_idle();
  EXPECT_EQ(total, tasks);
  wait_until([&] { return census.alive() <= 2; });
}

// ---- Work meets idle workers.

void meet_in_branches(countdown& meeting, int branches) {
  if (branches == 1) return meeting.arrive_and_wait();
  join([&] { meet_in_branches(meeting, branches / 2); },
       [&] { meet_in_branches(meeting, branches - branches / 2); });
}

void meet_in_branches(pool& workers) {
  countdown meeting(workers.size());
  workers.run([&] { meet_in_branches(meeting, static_cast<int>(workers.size())); });
}

TEST(Progress, BranchesMeetInAFreshParkedOrJustUsedPool) {
  for (const int threads : {2, 3, 8, 33}) {
    pool fresh{threads};
    meet_in_branches(fresh);

    pool workers{threads};
    ASSERT_TRUE(workers.try_start());
    wait_until_parked(workers);
    for (int round = 0; round < scaled(3000) / threads; ++round) {
      meet_in_branches(workers);
      workers.run([&] { fibonacci(round % 16); });
    }
  }
}

TEST(Progress, BranchesMeetAfterEveryWorkerHasRetired) {
  thread_census census;
  pool workers{census.options(3)};
  meet_in_branches(workers);
  wait_until([&] { return census.alive() == 0; });
  meet_in_branches(workers);
}

// The fork is made while nobody could take it, and its thread never calls filch again.
TEST(Progress, AWorkerThatComesFreeTakesAForkFromALongLeaf) {
  pool workers{2};
  for (int round = 0; round < scaled(200); ++round) {
    busy_workers busy(workers);
    countdown stolen;
    workers.run([&] {
      join(
          [&] {
            fibonacci(8);
            join([&] { busy.release(), stolen.wait(); }, [&] { stolen.arrive(); });
          },
          [] {});
    });
  }
}

TEST(Progress, AnOutsideTaskIsNotStarvedByLocalOnes) {
  pool workers{1};
  std::atomic<bool> done{false};
  countdown looping;
  const work again = [&] {
    looping.arrive();
    if (!done) submit(again);
  };
  workers.submit(again);
  looping.wait();
  workers.submit([&] { done = true; });
  workers.wait_idle();
}

TEST(Progress, AQueuedTaskIsNotStarvedByAStreamOfLoops) {
  pool workers{2};
  std::atomic<bool> done{false};
  workers.run([&] {
    // The outer loop holds this thread's place, so the task has only the one worker to run it.
    parallel_for(0, 1,
                 [&](int) {
                   for_each_thread([](std::size_t, std::size_t) {});
                   submit([&] { done = true; });
                   while (!done) for_each_thread([](std::size_t, std::size_t) {});
                 },
                 {.schedule = schedule::fixed});
  });
  EXPECT_GE(workers.stats().tasks, 2U);
}

TEST(Progress, NothingWaitsForWorkersThatAreBusy) {
  pool workers{4};
  const busy_workers busy(workers);
  for (const auto& wait : ways_to_wait()) workers.run([&] { wait([] {}); });
}

// The first costly item stands for a very long one: it ends when others have run half of the rest.
void share_costly_items(int begin, int end, const work& on_first) {
  std::atomic<int> started{0};
  countdown half((end - begin) / 2);
  parallel_for(0, 1'000'000, [&](int i) {
    if (i < begin || i >= end) return;
    if (started++ != 0) return half.arrive();
    on_first();
    half.wait();
  });
}

TEST(Progress, CostInTheFirstHundredthOfARangeIsShared) {
  pool{2}.run([] { share_costly_items(0, 10'000, [] {}); });
}

TEST(Progress, CostInTheLastHundredthOfARangeIsShared) {
  pool{2}.run([] { share_costly_items(990'000, 1'000'000, [] {}); });
}

TEST(Progress, AWorkerThatComesFreeLateJoinsALoop) {
  pool workers{2};
  busy_workers busy(workers);
  workers.run([&] { share_costly_items(400'000, 410'000, [&] { busy.release(); }); });
}

// A slice goes to its own thread only if that is idle, which can be told only of a new pool.
TEST(Progress, AFixedLoopGivesSlicesToIdleThreadsInOrder) {
  for (int round = 0; round < 20; ++round) {
    pool workers{4};
    ASSERT_TRUE(workers.try_start());
    wait_until_parked(workers);
    std::array<std::optional<std::size_t>, 4> owners;
    countdown meeting(owners.size());
    const auto slice = [&](std::size_t begin, std::size_t) {
      owners[begin / 10] = current_worker();
      meeting.arrive_and_wait();
    };
    workers.run([&] {
      parallel_for_slices(0, 40U, slice, {.schedule = schedule::fixed});
      EXPECT_EQ(owners, (decltype(owners){current_worker(), 0U, 1U, 2U}));
    });
  }
}

// ---- The floating-point mode.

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

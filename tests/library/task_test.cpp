// Futures, task groups and blocking.
#include <gtest/gtest.h>

#include <functional>
#include <future>
#include <stdexcept>

#include "support/support.hpp"

namespace filch::test {
namespace {

using namespace std::chrono_literals;

void never() { ADD_FAILURE() << "this task must not run"; }
void fail() { throw failure{1}; }
int answer() { return 42; }

TEST(Future, CarriesEachKindOfResult) {
  pool workers{2};
  int target = 0;
  EXPECT_EQ(submit(answer).get(), 42);
  EXPECT_EQ(*workers.submit([] { return std::make_unique<int>(3); }).get(), 3);
  EXPECT_EQ(&workers.submit([&]() -> int& { return target; }).get(), &target);
  EXPECT_EQ(code_of([&] { workers.submit(fail).get(); }), 1);
}

TEST(Future, HoldsLargeAndOverAlignedCaptures) {
  struct alignas(256) block {
    std::array<char, 4096> bytes{};
  };
  const auto address = [held = block{}] { return reinterpret_cast<std::uintptr_t>(&held); };
  EXPECT_EQ(submit(address).get() % 256, 0U);
}

TEST(Future, IsReadOnceAndSaysSo) {
  future<int> result = submit(answer);
  result.wait();
  EXPECT_TRUE(result.valid() && result.ready());
  result.get();
  EXPECT_FALSE(result.valid());
  EXPECT_TRUE(throws<std::future_error>([&] { result.get(); }, "read already"));
  EXPECT_TRUE(throws<std::future_error>([&] { result.wait_for(1s); }));
  EXPECT_TRUE(throws<std::future_error>([&] { result.cancel(); }));
  EXPECT_TRUE(throws<std::future_error>([] { return std::future<int>(future<int>()); }));
}

TEST(Future, AWaitFromItsOwnTaskIsRefused) {
  pool workers{1};
  countdown assigned;
  future<void> self;
  self = workers.submit([&] {
    assigned.wait();
    self.wait();
  });
  assigned.arrive();
  workers.wait_idle();
  EXPECT_TRUE(throws<std::logic_error>([&] { self.get(); }, "its own"));
}

TEST(Future, GetRunsATaskThatNobodyStarted) {
  pool workers{1};
  const busy_workers busy(workers);
  EXPECT_EQ(workers.submit(std::this_thread::get_id).get(), std::this_thread::get_id());
}

TEST(Future, GetLeavesTheTaskOfAnotherPoolOrOfSpecialThreadsAlone) {
  pool plain{1};
  pool other{1};
  pool special{{.threads = 1, .stack_size = 1 << 20}};
  const auto runs_here = [](pool& owner) {
    return owner.submit(std::this_thread::get_id).get() == std::this_thread::get_id();
  };
  for (int round = 0; round < 100; ++round) {
    ASSERT_FALSE(runs_here(special));
    ASSERT_FALSE(plain.run([&] { return runs_here(other); }));
  }
}

TEST(Future, ATimedWaitNeverHelps) {
  pool workers{1};
  busy_workers busy(workers);
  const future<int> result = workers.submit(answer);
  EXPECT_EQ(result.wait_for(-1s), std::future_status::timeout);
  EXPECT_EQ(result.wait_for(2ms), std::future_status::timeout);
  busy.release();
  EXPECT_EQ(result.wait_for(std::chrono::hours::max()), std::future_status::ready);
}

TEST(Future, IsCancelledOnlyBeforeItStarts) {
  pool workers{1};
  countdown started;
  countdown released;
  auto running = workers.submit([&] { started.arrive(), released.wait(); });
  started.wait();
  auto queued = workers.submit(never);
  EXPECT_TRUE(queued.cancel() && queued.ready());
  EXPECT_FALSE(running.cancel());
  released.arrive();
  running.get();
  EXPECT_TRUE(throws<cancelled>([&] { queued.get(); }));
}

TEST(Future, AStopTokenSkipsATaskThatHasNotStarted) {
  pool workers{1};
  std::stop_source source;
  busy_workers busy(workers);
  auto awaited = workers.submit(never, {.stop = source.get_token()});
  auto left = workers.submit(never, {.stop = source.get_token()});
  source.request_stop();
  EXPECT_TRUE(throws<cancelled>([&] { awaited.get(); }));
  busy.release();
  workers.wait_idle();
  EXPECT_TRUE(throws<cancelled>([&] { left.get(); }));
}

TEST(Future, ACancelThatRacesTheStartHasOneWinner) {
  pool workers{2};
  for (int round = 0; round < scaled(20'000); ++round) {
    bool ran = false;
    auto result = workers.submit([&] { ran = true; });
    if (round % 8 == 0) std::this_thread::yield();
    const bool stopped = result.cancel();
    result.wait();
    ASSERT_NE(stopped, ran);
  }
}

TEST(Future, ConvertsBeforeOrAfterItIsReady) {
  pool workers{1};
  busy_workers busy(workers);
  std::future<int> early = workers.submit(answer);
  std::future<void> failing = workers.submit(fail);
  auto stopped = workers.submit(never);
  stopped.cancel();
  auto finished = workers.submit(answer);
  busy.release();
  finished.wait();
  EXPECT_EQ(early.get(), 42);
  EXPECT_EQ(std::future<int>(std::move(finished)).get(), 42);
  EXPECT_THROW(failing.get(), failure);
  EXPECT_THROW(std::future<void>(std::move(stopped)).get(), cancelled);
}

TEST(Future, OutlivesItsPool) {
  future<int> result = pool{2}.submit(answer);
  EXPECT_TRUE(result.ready());
  EXPECT_EQ(result.get(), 42);
}

TEST(Future, IsAwaitedWhileItsPoolIsDestroyed) {
  for (int round = 0; round < scaled(500); ++round) {
    auto workers = std::make_unique<pool>(2);
    future<int> result = workers->submit(answer);
    std::thread reader([&] { EXPECT_EQ(result.get(), 42); });
    workers.reset();
    reader.join();
  }
}

TEST(Future, AResultThatNobodyReadsIsDestroyed) {
  ledger results;
  pool workers{1};
  const auto make = [&] { return results.open(); };
  workers.submit(make).wait();
  {
    const busy_workers busy(workers);
    workers.submit(make);
  }
  workers.wait_idle();
  EXPECT_EQ(results.alive(), 0);
}

TEST(Group, WaitsForTasksThatItsTasksSpawnAndIsReusable) {
  for (const int threads : pool_sizes) {
    pool workers{threads};
    task_group group(workers);
    std::atomic<int> ran{0};
    const std::function<void(int)> grow = [&](int depth) {
      ++ran;
      for (int i = 0; i < 2 && depth != 0; ++i) group.spawn([&, depth] { grow(depth - 1); });
    };
    for (int round = 0; round < 5; ++round) {
      group.wait();
      grow(9);
      group.wait();
      EXPECT_EQ(ran.exchange(0), 1023);
    }
  }
}

TEST(Group, TheFirstErrorStopsTheRestAndArrivesOnce) {
  pool workers{1};
  task_group group(workers);
  const std::stop_token token = group.stop_token();
  group.spawn(fail);
  workers.wait_idle();
  EXPECT_TRUE(token.stop_requested());
  group.spawn(never);
  EXPECT_EQ(code_of([&] { group.wait(); }), 1);
  EXPECT_FALSE(group.stop_token().stop_requested());
  EXPECT_EQ(group.try_wait(), status::done);
}

TEST(Group, CancelSkipsQueuedTasksAndIsReportedOnce) {
  pool workers{1};
  const busy_workers busy(workers);
  task_group group(workers);
  group.spawn(never);
  group.cancel();
  EXPECT_TRUE(group.stop_token().stop_requested());
  EXPECT_TRUE(throws<cancelled>([&] { group.wait(); }));
  bool ran = false;
  group.spawn([&] { ran = true; });
  group.wait();
  EXPECT_TRUE(ran);
}

TEST(Group, CancelLeavesAPlainInnerLoopToFinish) {
  pool workers{3};
  task_group group(workers);
  std::atomic<int> visits{0};
  group.spawn([&] {
    parallel_for(0, 10'000, [&](int i) {
      if (i == 0) group.cancel();
      ++visits;
    });
  });
  EXPECT_EQ(group.try_wait(), status::cancelled);
  EXPECT_EQ(visits, 10'000);
}

TEST(Group, AnErrorOutranksTheCancellationThatItCauses) {
  pool workers{2};
  task_group group(workers);
  countdown looping;
  group.spawn([&] {
    parallel_for(0, INT64_MAX, [&](auto) { looping.arrive(); }, {.stop = group.stop_token()});
  });
  looping.wait();
  group.spawn(fail);
  EXPECT_EQ(code_of([&] { group.wait(); }), 1);
}

TEST(Group, TheDestructorWaitsOrCancelsWhileUnwinding) {
  pool workers{1};
  const busy_workers busy(workers);
  bool ran = false;
  task_group(workers).spawn([&] { ran = true; });
  EXPECT_TRUE(ran);
  const auto unwind = [&] {
    task_group group(workers);
    group.spawn(never);
    fail();
  };
  EXPECT_EQ(code_of(unwind), 1);
}

TEST(Group, AnErrorThatNobodyCollectedIsPrinted) {
  testing::internal::CaptureStderr();
  task_group().spawn([] { throw std::runtime_error("disk full"); });
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "filch: a task_group was destroyed with an error that no wait collected: disk full\n");
}

void wait_below_loops(task_group& group, int depth) {
  if (depth == 0) return group.wait();
  parallel_for(0, 1, [&](int) { wait_below_loops(group, depth - 1); },
               {.schedule = schedule::fixed});
}

TEST(Group, AWaitFromItsOwnTaskIsRefused) {
  const std::array<std::function<void(task_group&)>, 4> waits{
      [](task_group& group) { group.wait(); },
      [](task_group& group) { blocking([&] { group.wait(); }); },
      [](task_group& group) { join_apart([] {}, [&] { group.wait(); }); },
      [](task_group& group) { wait_below_loops(group, 10); }};
  pool workers{3};
  for (const auto& wait : waits) {
    task_group group(workers);
    group.spawn([&] { wait(group); });
    EXPECT_TRUE(throws<std::logic_error>([&] { group.wait(); }, "its own"));
  }
}

TEST(Group, FourThreadsWaitForOne) {
  pool workers{2};
  for (int round = 0; round < scaled(200); ++round) {
    task_group group(workers);
    std::atomic<int> ran{0};
    countdown waiters(4);
    for (int i = 0; i < 50; ++i) group.spawn([&] { waiters.wait(), ++ran; });
    on_threads(4, [&](std::size_t) {
      waiters.arrive();
      group.wait();
      EXPECT_EQ(ran, 50);
    });
  }
}

TEST(Group, OfFourWaitersOneGetsTheErrorAndTheRestAreCancelled) {
  thread_census census;
  pool workers{census.options(1)};
  task_group group(workers);
  countdown started;
  std::atomic<int> errors{0};
  group.spawn([&] {
    const std::uint64_t parks = workers.stats().parks;
    started.arrive();
    wait_until([&] { return workers.stats().parks >= parks + 4; });
    fail();
  });
  started.wait();
  on_threads(4, [&](std::size_t) {
    if (code_of([&] { EXPECT_EQ(group.try_wait(), status::cancelled); }) == 1) ++errors;
  });
  EXPECT_EQ(errors, 1);
}

TEST(Group, ACopyThatThrowsQueuesNothing) {
  struct uncopyable {
    uncopyable() = default;
    uncopyable(const uncopyable&) { fail(); }
    void operator()() const { never(); }
  };
  const uncopyable task;
  pool workers{1};
  task_group group(workers);
  EXPECT_EQ(code_of([&] { group.spawn(task); }), 1);
  EXPECT_EQ(code_of([&] { workers.submit(task); }), 1);
  group.wait();
}

TEST(Blocking, PassesResultsAndErrorsInsideOrOutsideAPool) {
  const auto check = [] {
    EXPECT_EQ(blocking(std::this_thread::get_id), std::this_thread::get_id());
    EXPECT_EQ(code_of([] { blocking(fail); }), 1);
    EXPECT_EQ(blocking([] { return blocking([] { return fibonacci(10); }); }), 55);
  };
  check();
  pool{1}.submit(check);
}

TEST(Blocking, LendsThePlaceOfAWorkerOrOfACaller) {
  pool workers{1};
  const auto await_child = [] {
    std::future<int> child = submit(answer);
    EXPECT_EQ(blocking([&] { return child.get(); }), 42);
  };
  workers.submit(await_child);
  workers.wait_idle();
  workers.run([&] { join(await_child, [] {}); });
}

TEST(Blocking, LetsTheOtherBranchOfItsJoinRun) {
  countdown other;
  pool{1}.run([&] { join([&] { blocking([&] { other.wait(); }); }, [&] { other.arrive(); }); });
}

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

}  // namespace
}  // namespace filch::test

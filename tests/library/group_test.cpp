// Task groups.
#include <gtest/gtest.h>
#include <functional>
#include <stdexcept>

#include "support/support.hpp"

namespace filch::test {
namespace {

void never() { ADD_FAILURE() << "this task must not run"; }
void fail() { throw failure{1}; }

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

}  // namespace
}  // namespace filch::test

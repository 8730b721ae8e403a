// What the library does when memory or threads are refused.
#include <gtest/gtest.h>
#include <algorithm>
#include <future>
#include <system_error>

#include "support/faults.hpp"
#include "support/random_program.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

class Resources : public testing::Test {
  void TearDown() override {
    allocations.grant_all();
    thread_starts.grant_all();
  }
};
using RefusedMemory = Resources;
using RefusedThreads = Resources;

// Runs a program in fresh pools with the k-th request refused, for each k that it reaches.
void refuse_each_request(resource& wanted, std::uint64_t refused) {
  for (const int threads : {1, 4}) {
    random_program program(static_cast<std::uint64_t>(threads), {.steps = 300});
    const std::size_t before = heap_bytes_outside_slabs();
    for (std::uint64_t k = 0;; ++k) {
      const std::uint64_t refusals = wanted.refusals();
      std::string fault;
      {
        pool home{threads};
        pool away{2};
        wanted.refuse_after(k, refused);
        fault = program.run(home, away, true).fault;
      }
      wanted.grant_all();
      ASSERT_EQ(fault, "") << "request " << k;
      ASSERT_EQ(heap_bytes_outside_slabs(), before) << "request " << k;
      if (wanted.refusals() == refusals) break;
    }
  }
}

TEST_F(RefusedMemory, AnyOneAllocationMayFail) { refuse_each_request(allocations, 1); }
TEST_F(RefusedMemory, MayRunOutAtAnyAllocation) { refuse_each_request(allocations, resource::all); }
TEST_F(RefusedThreads, AnyOneStartMayFail) { refuse_each_request(thread_starts, 1); }
TEST_F(RefusedThreads, MayRunOutAtAnyStart) { refuse_each_request(thread_starts, resource::all); }

TEST_F(RefusedMemory, ATaskThatCannotBeQueuedIsDestroyedAndNotCounted) {
  ledger captures;
  pool workers{1};
  const busy_workers busy(workers);
  task_group group(workers);
  int queued = 0;
  int ran = 0;
  allocations.refuse_after(0);
  try {
    for (;; ++queued) group.spawn([&, held = captures.open()] { ++ran; });
  } catch (const std::bad_alloc&) {
    allocations.grant_all();
  }
  EXPECT_EQ(captures.alive(), queued);
  group.wait();
  EXPECT_EQ(ran, queued);
}

TEST_F(RefusedMemory, APoolOrADequeThatCannotGrowThrowsAndLeaksNothing) {
  work_stealing_deque<int> deque(1);
  deque.push(1);
  const std::size_t before = heap_bytes();
  for (std::uint64_t k = 0;; ++k) {
    const std::uint64_t refusals = allocations.refusals();
    allocations.refuse_after(k, 1);
    try {
      const pool workers{{.name = "a name too long to be stored in place"}};
      deque.push(2);
      if (allocations.refusals() == refusals) break;
      static_cast<void>(deque.pop());
    } catch (const std::bad_alloc&) {
      ASSERT_EQ(deque.size(), 1U);
      ASSERT_LE(heap_bytes(), before + 256);
    }
  }
}

TEST_F(RefusedThreads, EverythingWorksWithAnyNumberOfThreadsEvenNone) {
  for (std::uint64_t granted = 0; granted <= 4; ++granted) {
    thread_starts.refuse_after(granted);
    std::atomic<int> ran{0};
    {
      pool workers{4};
      EXPECT_EQ(workers.try_start(), granted == 4);
      workers.run([&] {
        EXPECT_EQ(fibonacci(15), 610);
        for (const schedule how : schedules) EXPECT_TRUE(loop_is_exact(5000, {.schedule = how}));
        std::atomic<std::size_t> members{0};
        for_each_thread([&](std::size_t, std::size_t) { ++members; });
        EXPECT_EQ(members, std::min<std::size_t>(granted + 1, 4));
        task_group group;
        for (int i = 0; i < 100; ++i) group.spawn([&] { submit([&] { ++ran; }).get(); });
        group.wait();
      });
      std::future<void>(workers.submit([&] { ++ran; })).get();
      workers.submit([&] { ++ran; });
      workers.wait_idle();
      EXPECT_EQ(ran, 102);
      workers.submit([&] { submit([&] { ++ran; }); });
    }
    EXPECT_EQ(ran, 103);
  }
}

TEST_F(RefusedThreads, AGroupWaitFindsTasksThatAnotherThreadQueued) {
  pool workers{2};
  task_group group(workers);
  int ran = 0;
  workers.run([&] {
    thread_starts.refuse_after(1);
    on_threads(1, [&](std::size_t) {
      for (int i = 0; i < 600; ++i) workers.submit([] {}), group.spawn([&] { ++ran; });
    });
    group.wait();
  });
  EXPECT_EQ(ran, 600);
}

TEST_F(RefusedThreads, TheOnlyWorkerConvertsAFutureAndBlocksOnIt) {
  pool workers{1};
  thread_starts.refuse_after(1);
  workers.submit([] {
    std::future<int> child = submit([] { return 1; });
    EXPECT_EQ(blocking([&] { return child.get(); }), 1);
  });
  workers.wait_idle();
}

TEST_F(RefusedThreads, AWaitThatMayNotRunItsTaskSaysSoAndWorksLater) {
  thread_census census;
  pool workers{census.options(2)};
  thread_starts.refuse_after(0);
  auto result = workers.submit([] { return 5; });
  task_group group(workers);
  group.spawn([] {});
  EXPECT_TRUE(throws<std::system_error>([&] { result.get(); }, "no thread can be started"));
  EXPECT_TRUE(throws<std::system_error>([&] { group.wait(); }, "no thread can be started"));
  thread_starts.grant_all();
  EXPECT_EQ(result.get(), 5);
  group.wait();
}

TEST_F(RefusedThreads, ContinuationsAndCoroutinesNeedNone) {
  thread_starts.refuse_after(0);
  pool workers{2};
  const auto next = [](int n) { return n + 1; };
  const auto twice = [&]() -> task<int> {
    co_await resume_on(workers);
    const auto [a, b] =
        co_await when_all(submit([] { return 1; }).then(next), make_ready_future(3));
    co_return a* b;
  };
  EXPECT_EQ(sync_wait(twice()), 6);
  EXPECT_EQ(std::future<int>(workers.submit([] { return 1; }).then(next)).get(), 2);
}

TEST_F(RefusedThreads, AWaitThatOnlyAQueuedTaskCouldEndSaysSo) {
  thread_starts.refuse_after(0);
  promise<void> source;
  pool workers{1};
  const auto result = source.get_future();
  auto any = when_any(workers.submit([&] { source.set_value(); }));
  EXPECT_TRUE(throws<std::system_error>([&] { result.wait(); }, "no thread can be started"));
  EXPECT_TRUE(throws<std::system_error>([&] { any.wait(); }, "no thread can be started"));
  thread_starts.grant_all();
  result.wait();
  any.wait();
}

TEST_F(RefusedThreads, AStackThatCannotBeMappedIsARefusal) {
  if (sanitized) GTEST_SKIP() << "sanitizers set up a thread's stack before the system refuses it";
  pool workers{{.threads = 2, .stack_size = SIZE_MAX / 2}};
  EXPECT_FALSE(workers.try_start());
  EXPECT_TRUE(workers.run([] { return loop_is_exact(1000); }));
}

TEST_F(RefusedThreads, RandomProgramsStayRight) {
  for (const std::uint32_t period : {1U, 2U}) {
    thread_starts.refuse_one_in(period);
    for (const std::size_t threads : {1U, 3U, 8U}) {
      EXPECT_EQ(check_programs(threads, 60'000, scaled(100), true), "");
    }
  }
}

}  // namespace
}  // namespace filch::test

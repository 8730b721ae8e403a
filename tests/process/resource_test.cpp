// How much memory the library takes, and what it does when memory or threads are refused.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <future>
#include <optional>
#include <system_error>

#include "support/faults.hpp"
#include "support/random_program.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

class Resources : public testing::Test {
  void TearDown() override {
    allocations.on_request(nullptr);
    allocations.grant_all();
    thread_starts.grant_all();
  }
};
using Memory = Resources;
using RefusedThreads = Resources;

std::uint64_t allocations_in(const std::function<void()>& action) {
  const std::uint64_t before = allocations.requests();
  action();
  return allocations.requests() - before;
}

void run_joins_and_loops() {
  fibonacci(12);
  for_each_thread([](std::size_t, std::size_t) {});
  for (const schedule how : schedules) {
    const loop_options options{.schedule = how};
    const auto one = [](auto...) { return 1; };
    parallel_for(0, 2000, one, options);
    parallel_for_slices(0, 2000, one, options);
    parallel_for_tiles({40, 40}, {4, 4}, one, options);
    static_cast<void>(parallel_reduce(0, 2000, 0, one, std::plus<>{}, options));
    static_cast<void>(parallel_reduce_slices(0, 2000, 0.0, one, std::plus<>{}, options));
  }
}

// Takes every thread of the pool to a deeper nesting than the work above can.
void nest_loops(int depth) {
  if (depth == 0) return;
  parallel_for(0, 1, [&](int) { nest_loops(depth - 1); }, {.schedule = schedule::fixed});
}

// Nothing if a spare thread was started, since such a run was not warm.
std::optional<std::uint64_t> allocations_when_warm(int threads) {
  std::optional<pool> workers(std::in_place, threads);
  EXPECT_TRUE(workers->try_start());
  const std::uint64_t starts = thread_starts.requests();
  workers->run([] {
    for_each_thread([](std::size_t, std::size_t) { nest_loops(32); });
    run_joins_and_loops();
  });
  const std::uint64_t made = allocations_in([&] {
    for (int round = 0; round < 3; ++round) workers->run(run_joins_and_loops);
    workers.reset();  // so that no thread is half way through starting another
  });
  return thread_starts.requests() == starts ? std::optional(made) : std::nullopt;
}

TEST_F(Memory, WarmJoinsAndLoopsAllocateNothing) {
  for (const int threads : pool_sizes) {
    for (int warm_runs = 0; warm_runs < 10;) {
      const auto made = allocations_when_warm(threads);
      ASSERT_EQ(made.value_or(0), 0U) << threads << " threads";
      if (made) ++warm_runs;
    }
  }
}

TEST_F(Memory, SmallTasksDoNotComeFromTheGlobalAllocator) {
  pool workers{2};
  const busy_workers busy(workers);
  const auto round = [&] {
    task_group group(workers);
    for (int i = 0; i < 100; ++i) group.spawn([held = std::array<char, 100>{}] { return held; });
    group.wait();
    for (int i = 0; i < 100; ++i) workers.submit([i] { return i; }).get();
  };
  round();
  for (int i = 0; i < 100; ++i) ASSERT_EQ(allocations_in(round), 0U);
  workers.run(round);
  for (int i = 0; i < 100; ++i) ASSERT_EQ(allocations_in([&] { workers.run(round); }), 0U);
}

template <std::size_t bytes>
void spawn_holding(task_group& group, int tasks) {
  for (int i = 0; i < tasks; ++i)
    group.spawn([held = std::array<char, bytes>{}] { return held[0]; });
}

// A tenth of what the smallest tasks would take if none were reused, even in a sanitized run.
constexpr std::size_t flat = std::size_t{6} << 20;

TEST_F(Memory, StaysFlatWhenOneThreadMakesTasksAndAnotherFreesThem) {
  const std::size_t before = heap_bytes();
  thread_census census;
  pool workers{census.options(1)};
  task_group group(workers);
  std::size_t most = 0;
  for (int batch = 0; batch < scaled(2000); ++batch) {
    spawn_holding<8>(group, 3000);
    spawn_holding<100>(group, 1500);
    spawn_holding<900>(group, 400);
    spawn_holding<4096>(group, 100);
    most = std::max(most, heap_bytes());
    group.wait();
  }
  EXPECT_LT(most, before + flat);
}

// Each task is run out of turn, and no worker comes to clear the queue.
TEST_F(Memory, StaysFlatWhenOnlyWaitersRunTasks) {
  pool workers{1};
  const busy_workers busy(workers);
  const std::size_t before = heap_bytes();
  future<void> older = workers.submit([] {});
  for (int i = 0; i < 200'000; ++i) std::exchange(older, workers.submit([] {})).get();
  EXPECT_LT(heap_bytes(), before + flat);
}

TEST_F(Memory, StaysFlatAsCallersComeAndGo) {
  pool workers{2};
  const std::size_t before = heap_bytes();
  for (int i = 0; i < scaled(2000); ++i) {
    on_threads(1, [&](std::size_t) { workers.submit([] { fibonacci(5); }).get(); });
  }
  EXPECT_LT(heap_bytes(), before + flat / 6);
}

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

TEST_F(Memory, AnyOneAllocationMayFail) { refuse_each_request(allocations, 1); }
TEST_F(Memory, MayRunOutAtAnyAllocation) { refuse_each_request(allocations, resource::all); }
TEST_F(RefusedThreads, AnyOneStartMayFail) { refuse_each_request(thread_starts, 1); }
TEST_F(RefusedThreads, MayRunOutAtAnyStart) { refuse_each_request(thread_starts, resource::all); }

// As one does that waits for a filch::mutex.
TEST_F(Memory, TheAllocatorMayLendItsPlace) {
  allocations.on_request([] { blocking([] {}); });
  for (const int threads : pool_sizes) {
    EXPECT_EQ(check_programs(static_cast<std::size_t>(threads), 1, scaled(20)), "");
  }
}

TEST_F(Memory, ATaskThatCannotBeQueuedIsDestroyedAndNotCounted) {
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

TEST_F(Memory, APoolOrADequeThatCannotGrowThrowsAndLeaksNothing) {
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

TEST_F(Memory, StaysFlatAsFuturesStopFollowingOneThatIsNeverReady) {
  promise<void> never;
  const shared_future<void> pending = never.get_future();
  const auto rounds = [&](int count) {
    for (int i = 0; i < count; ++i) {
      when_any(pending, make_ready_future()).get();
      pending.then([] {}).cancel();
    }
  };
  rounds(1000);
  const std::size_t before = heap_bytes();
  rounds(20'000);
  EXPECT_LE(heap_bytes(), before + 256 * std::size_t{1024});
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

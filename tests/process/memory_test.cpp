// When the library calls the allocator, and how much memory it keeps.
#include <gtest/gtest.h>
#include <algorithm>
#include <functional>
#include <optional>

#include "support/faults.hpp"
#include "support/random_program.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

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

TEST(Memory, WarmJoinsAndLoopsAllocateNothing) {
  for (const int threads : pool_sizes) {
    for (int warm_runs = 0; warm_runs < 10;) {
      const auto made = allocations_when_warm(threads);
      ASSERT_EQ(made.value_or(0), 0U) << threads << " threads";
      if (made) ++warm_runs;
    }
  }
}

TEST(Memory, SmallTasksDoNotComeFromTheGlobalAllocator) {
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

TEST(Memory, StaysFlatWhenOneThreadMakesTasksAndAnotherFreesThem) {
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
TEST(Memory, StaysFlatWhenOnlyWaitersRunTasks) {
  pool workers{1};
  const busy_workers busy(workers);
  const std::size_t before = heap_bytes();
  future<void> older = workers.submit([] {});
  for (int i = 0; i < 200'000; ++i) std::exchange(older, workers.submit([] {})).get();
  EXPECT_LT(heap_bytes(), before + flat);
}

TEST(Memory, StaysFlatAsCallersComeAndGo) {
  pool workers{2};
  const std::size_t before = heap_bytes();
  for (int i = 0; i < scaled(2000); ++i) {
    on_threads(1, [&](std::size_t) { workers.submit([] { fibonacci(5); }).get(); });
  }
  EXPECT_LT(heap_bytes(), before + flat / 6);
}

TEST(Memory, StaysFlatAsFuturesStopFollowingOneThatIsNeverReady) {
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

// As one does that waits for a filch::mutex.
TEST(Memory, TheAllocatorMayLendItsPlace) {
  allocations.on_request([] { blocking([] {}); });
  for (const int threads : pool_sizes) {
    EXPECT_EQ(check_programs(static_cast<std::size_t>(threads), 1, scaled(20)), "");
  }
  allocations.on_request(nullptr);
}

}  // namespace
}  // namespace filch::test

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <set>
#include <stdexcept>

#include "support/support.hpp"

namespace filch::test {
namespace {

// Makes `tasks` tasks run at the same time, and returns how many workers ran them. It does not
// help.
std::size_t meet(pool& workers, std::size_t tasks) {
  countdown meeting(tasks);
  std::vector<std::size_t> indices(tasks);
  for (std::size_t& index : indices) {
    workers.submit([&] {
      index = current_worker().value();
      meeting.arrive_and_wait();
    });
  }
  workers.wait_idle();
  return std::set(indices.begin(), indices.end()).size();
}

std::size_t team_size() {
  std::size_t members = 0;
  for_each_thread([&](std::size_t index, std::size_t size) {
    if (index == 0) members = size;
  });
  return members;
}

TEST(Pool, TakesItsSizeFromAnyInteger) {
  EXPECT_EQ(pool{std::int8_t{3}}.size(), 3U);
  EXPECT_EQ(pool{max_pool_size}.size(), max_pool_size);
  EXPECT_EQ(pool{0}.size(), pool{}.size());
  EXPECT_EQ(default_pool().size(), pool{}.size());
}

TEST(Pool, RefusesImpossibleSizesByName) {
  using std::invalid_argument;
  EXPECT_TRUE(throws<invalid_argument>([] { const pool bad{-1}; }, "negative"));
  EXPECT_TRUE(throws<invalid_argument>([] { const pool bad{4097}; }, "4096"));
  EXPECT_TRUE(throws<invalid_argument>([] { const pool bad{{.stack_size = -1}}; }, "stack"));
  pool workers{3};
  EXPECT_TRUE(throws<invalid_argument>([&] { workers.resize(-2); }, "negative"));
  EXPECT_TRUE(throws<invalid_argument>([&] { workers.resize(UINT64_MAX); }, "4096"));
  EXPECT_EQ(workers.size(), 3U);
}

TEST(Pool, RunStaysOnTheCallerAndPassesResultsAndErrors) {
  pool workers{2};
  EXPECT_EQ(workers.run(std::this_thread::get_id), std::this_thread::get_id());
  EXPECT_EQ(*workers.run([] { return std::make_unique<int>(4); }), 4);
  EXPECT_EQ(code_of([&] { workers.run([] { throw failure{6}; }); }), 6);
  EXPECT_FALSE(current_worker());
}

TEST(Pool, FreeFunctionsUseTheInnermostPool) {
  pool outer{3};
  pool inner{5};
  outer.run([&] {
    EXPECT_EQ(inner.run(team_size), 5U);
    EXPECT_EQ(team_size(), 3U);
  });
  const std::uint64_t before = inner.stats().tasks;
  inner.submit([] { submit([] {}); });
  inner.wait_idle();
  EXPECT_EQ(inner.stats().tasks, before + 2);
}

TEST(Pool, StartsThreadsOnDemandOrWhenAsked) {
  thread_census unused;
  pool{unused.options(4)}.run([] {});
  EXPECT_EQ(unused.started, 0);

  thread_census asked;
  EXPECT_TRUE(pool{asked.options(4)}.try_start());
  EXPECT_EQ(asked.started, 4);
  EXPECT_EQ(asked.stopped, 4);
}

TEST(Pool, HooksSurroundTheWorkOfEachThread) {
  static thread_local std::optional<std::size_t> prepared;
  const auto start = [](std::size_t index) { prepared = index; };
  const auto stop = [](std::size_t index) { EXPECT_EQ(prepared, index); };
  pool workers{{.threads = 3, .on_start = start, .on_stop = stop}};
  for (int i = 0; i < 100; ++i) {
    EXPECT_TRUE(workers.submit([] { return prepared && prepared == current_worker(); }).get());
  }
}

TEST(Pool, RunsAsManyTasksAtOnceAsItsSize) {
  for (const std::size_t size : {1U, 2U, 8U, 64U}) {
    pool workers{size};
    for (int round = 0; round < 10; ++round) EXPECT_EQ(meet(workers, size), size);
  }
}

TEST(Pool, CurrentWorkerIsUniqueAmongWorkersAndCallers) {
  pool workers{3};
  std::array<std::size_t, 7> indices{};
  countdown inside(indices.size());
  const auto record = [&](std::size_t slot) {
    indices[slot] = current_worker().value();
    inside.arrive_and_wait();
  };
  for (std::size_t slot = 4; slot < 7; ++slot) workers.submit([&, slot] { record(slot); });
  on_threads(4, [&](std::size_t slot) { workers.run([&] { record(slot); }); });
  workers.wait_idle();
  EXPECT_EQ(std::set(indices.begin(), indices.end()).size(), indices.size());
}

void submit_tree(std::atomic<int>& ran, int depth) {
  ++ran;
  if (depth == 0) return;
  for (int i = 0; i < 2; ++i) submit([&ran, depth] { submit_tree(ran, depth - 1); });
}

TEST(Pool, WaitIdleAndTheDestructorRunTasksThatTasksSubmit) {
  for (const int threads : pool_sizes) {
    std::atomic<int> ran{0};
    {
      pool workers{threads};
      workers.submit([&] { submit_tree(ran, 9); });
      workers.wait_idle();
      EXPECT_EQ(ran.exchange(0), 1023);
      workers.submit([&] { submit_tree(ran, 9); });
    }
    EXPECT_EQ(ran, 1023);
  }
}

TEST(Pool, TheDestructorRunsWhatAStopHookSubmits) {
  std::atomic<int> ran{0};
  const auto stop = [&](std::size_t) { submit([&] { ++ran; }); };
  EXPECT_TRUE((pool{{.threads = 2, .on_stop = stop}}.try_start()));
  EXPECT_EQ(ran, 2);
}

TEST(Pool, WaitIdleInsideItsOwnWorkIsRefused) {
  pool workers{2};
  const auto refused = [&] {
    return throws<std::logic_error>([&] { workers.wait_idle(); }, "wait_idle");
  };
  EXPECT_TRUE(workers.submit(refused).get());
  EXPECT_FALSE(workers.run(refused));
}

TEST(Pool, StatsAddUp) {
  pool workers{3};
  EXPECT_EQ(meet(workers, 3), 3U);
  wait_until([&] { return workers.stats().parks >= 3; });
  const pool_stats stats = workers.stats();
  std::uint64_t tasks = 0;
  for (const worker_stats& each : stats.workers) tasks += each.tasks;
  EXPECT_EQ(tasks, 3U);
  EXPECT_EQ(stats.tasks, 3U);
  EXPECT_GE(stats.steals, 3U);
  EXPECT_GE(stats.steal_attempts, stats.steals);
  EXPECT_GE(stats.wakes, 3U);
}

TEST(Pool, StatsCountWhatIsQueuedNow) {
  pool one{1};
  busy_workers busy(one);
  const std::array tasks{one.submit([] {}), one.submit([] {})};
  EXPECT_EQ(one.stats().queued, 2U);
  one.run([&] { join([&] { EXPECT_EQ(one.stats().queued, 3U); }, [] {}); });
  busy.release();
  one.wait_idle();
  EXPECT_EQ(one.stats().queued, 0U);
}

TEST(Pool, SettlesAtEachSizeUnderLoad) {
  pool workers{8};
  std::atomic<bool> done{false};
  std::atomic<int> inside{0};
  std::atomic<int> passes{0};
  std::atomic<int> chains_ended{0};
  std::mutex turnstile;
  const std::function<void()> load = [&] {
    ++inside;
    {
      const std::lock_guard pass(turnstile);
    }
    --inside;
    ++passes;
    if (done) {
      ++chains_ended;
    } else {
      submit(load);
    }
  };
  for (int i = 0; i < 32; ++i) workers.submit(load);

  for (const int size : {8, 2, 8, 1, 3}) {
    workers.resize(size);
    // Every running worker piles up at the shut turnstile, and can then be counted.
    wait_until([&] {
      const int before = passes;
      wait_until([&] { return passes > before + 100; });
      const std::lock_guard shut(turnstile);
      wait_until([&] { return inside >= size; });
      for (int turn = 0; turn < 20; ++turn) std::this_thread::yield();
      return inside == size;
    });
  }
  done = true;
  workers.wait_idle();
  EXPECT_EQ(chains_ended, 32) << "a resize lost a task, or ran one twice";
  EXPECT_EQ(workers.stats().tasks, static_cast<std::uint64_t>(passes));
}

TEST(Pool, GrowingStartsQueuedWorkAndShrinkingLimitsTeams) {
  pool workers{1};
  countdown meeting(8);
  for (int i = 0; i < 8; ++i) workers.submit([&] { meeting.arrive_and_wait(); });
  workers.resize(8);
  workers.wait_idle();
  EXPECT_EQ(workers.stats().tasks, 8U);
  workers.resize(2);
  EXPECT_EQ(workers.run(team_size), 2U);
}

TEST(Pool, ManyOutsideThreadsShareItWithoutAnExplosion) {
  thread_census census;
  pool workers{census.options(4)};
  countdown ready(64);
  on_threads(64, [&](std::size_t caller) {
    ready.arrive_and_wait();
    const loop_options options{.schedule = schedules[caller % 3]};
    for (int round = 0; round < scaled(300); ++round) {
      ASSERT_TRUE(workers.run([&] { return loop_is_exact(200, options); }));
    }
  });
  EXPECT_LE(census.started, 16);
}

TEST(Pool, AHundredThousandAreMadeAndDestroyed) {
  int ran = 0;
  for (int i = 0; i < scaled(100'000); ++i) {
    pool workers{2};
    if (i % 100 == 0) workers.submit([&] { ++ran; });
    if (i % 100 == 50) workers.run([] { fibonacci(5); });
  }
  EXPECT_EQ(ran, scaled(1000));
}

// ---- How the cost of one call grows with the pool, by counting.

constexpr std::array growing_sizes{2U, 4U, 16U, 64U, 256U};

// Checks the caller's part in `call`, on parked workers and then on those that it left awake.
void expect_logarithmic_fan_out(const std::function<void(std::size_t)>& call,
                                std::uint64_t per_level, bool counts_wakes = true) {
  for (const unsigned size : growing_sizes) {
    pool workers{size};
    ASSERT_TRUE(workers.try_start());
    wait_until_parked(workers);
    const auto levels = static_cast<std::uint64_t>(std::bit_width(size) - 1);
    workers.run([&] {
      const auto mine = [&] { return workers.stats().workers[current_worker().value()]; };
      for (int round = 0; round < 3; ++round) {
        const worker_stats before = mine();
        call(size);
        const worker_stats after = mine();
        // A share that the caller takes on later is a further tree, and fans out in its turn.
        const std::uint64_t limit = per_level * levels * (1 + after.tasks - before.tasks);
        EXPECT_LE(after.offers - before.offers, limit) << size << " threads";
        EXPECT_LE(counts_wakes ? after.wakes - before.wakes : 0, limit) << size << " threads";
      }
    });
  }
}

TEST(Scaling, TheCallerOfForEachThreadDoesLogarithmicWork) {
  expect_logarithmic_fan_out([](std::size_t size) { EXPECT_EQ(team_size(), size); }, 2);
}

TEST(Scaling, TheCallerOfALoopDoesLogarithmicWork) {
  for (const schedule how : schedules) {
    SCOPED_TRACE(static_cast<int>(how));
    const auto loop = [how](std::size_t items) {
      EXPECT_TRUE(loop_is_exact(items, {.schedule = how}));
    };
    expect_logarithmic_fan_out(loop, 3);
    // In a long loop a worker may run dry and be woken again, however many threads there are.
    expect_logarithmic_fan_out([&](std::size_t) { loop(4096); }, 3, false);
  }
}

TEST(Scaling, OneTaskCostsAFewWakesAndStealAttempts) {
  for (const unsigned size : growing_sizes) {
    pool workers{size};
    ASSERT_TRUE(workers.try_start());
    wait_until_parked(workers);
    constexpr std::uint64_t tasks = 50;
    const pool_stats before = workers.stats();
    for (std::uint64_t i = 0; i < tasks; ++i) EXPECT_EQ(meet(workers, 1), 1U);
    const pool_stats after = workers.stats();
    EXPECT_LE(after.steal_attempts - before.steal_attempts, 3 * tasks) << size << " threads";
    EXPECT_LE(after.wakes - before.wakes, 3 * tasks) << size << " threads";
  }
}

}  // namespace
}  // namespace filch::test

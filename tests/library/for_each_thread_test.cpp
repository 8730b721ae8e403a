// for_each_thread.
#include <gtest/gtest.h>
#include <optional>
#include <set>

#include "support/support.hpp"

namespace filch::test {
namespace {

// Returns the thread of each index, after a barrier among all of them.
std::vector<std::thread::id> gather_team() {
  std::vector<std::thread::id> threads;
  std::optional<countdown> barrier;
  std::mutex mutex;
  for_each_thread([&](std::size_t index, std::size_t size) {
    {
      const std::lock_guard lock(mutex);
      if (!barrier) {
        barrier.emplace(size);
        threads.resize(size);
      }
      EXPECT_EQ(size, threads.size());
      threads.at(index) = std::this_thread::get_id();
    }
    barrier->arrive_and_wait();
  });
  return threads;
}

TEST(ForEachThread, FillsAQuietPoolWithDistinctThreadsEveryTime) {
  for (const std::size_t size : {1U, 2U, 3U, 8U, 64U}) {
    pool workers{size};
    for (int round = 0; round < 20; ++round) {
      const auto threads = workers.run(gather_team);
      ASSERT_EQ(std::set(threads.begin(), threads.end()).size(), size);
      ASSERT_EQ(threads[0], std::this_thread::get_id());
    }
  }
}

TEST(ForEachThread, FillsThePoolFromInsideATask) {
  thread_census census;
  pool workers{census.options(5)};
  EXPECT_EQ(workers.submit(gather_team).get().size(), 5U);
}

TEST(ForEachThread, DoesNotWaitForBusyWorkers) {
  pool workers{4};
  const busy_workers busy(workers);
  EXPECT_EQ(workers.run(gather_team).size(), 1U);
}

TEST(ForEachThread, NestsAndRunsFromSeveralThreads) {
  pool workers{4};
  on_threads(3, [&](std::size_t) {
    for (int round = 0; round < 30; ++round) {
      workers.run([] {
        for_each_thread([](std::size_t, std::size_t) { EXPECT_LE(gather_team().size(), 4U); });
      });
    }
  });
}

TEST(ForEachThread, RethrowsOnceEveryCallHasEnded) {
  std::atomic<int> ended{0};
  const auto body = [&](std::size_t index, std::size_t) {
    ++ended;
    if (index != 0) throw failure{3};
  };
  pool workers{4};
  EXPECT_EQ(code_of([&] { workers.run([&] { for_each_thread(body); }); }), 3);
  EXPECT_EQ(ended, 4);
}

}  // namespace
}  // namespace filch::test

// Work that could run always reaches an idle worker.
#include <gtest/gtest.h>
#include <algorithm>
#include <functional>
#include <set>

#include "support/fairness.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

using work = std::function<void()>;

using thread_set = std::set<std::thread::id>;

thread_set meet_in_branches(countdown& meeting, std::size_t branches) {
  if (branches == 1) return meeting.arrive_and_wait(), thread_set{std::this_thread::get_id()};
  auto [left, right] = join([&] { return meet_in_branches(meeting, branches / 2); },
                            [&] { return meet_in_branches(meeting, branches - branches / 2); });
  left.merge(right);
  return left;
}

// Makes as many branches run at once as the pool's size, and returns how many threads ran them.
std::size_t meet_in_branches(pool& workers) {
  countdown meeting(workers.size());
  return workers.run([&] { return meet_in_branches(meeting, workers.size()); }).size();
}

TEST(Progress, BranchesMeetInAFreshParkedOrJustUsedPool) {
  for (const int threads : {2, 3, 8, 33}) {
    pool fresh{threads};
    EXPECT_EQ(meet_in_branches(fresh), fresh.size());

    pool workers{threads};
    ASSERT_TRUE(workers.try_start());
    wait_until_parked(workers);
    for (int round = 0; round < scaled(3000) / threads; ++round) {
      EXPECT_EQ(meet_in_branches(workers), workers.size());
      workers.run([&] { fibonacci(round % 16); });
    }
  }
}

TEST(Progress, BranchesMeetAfterEveryWorkerHasRetired) {
  thread_census census;
  pool workers{census.options(3)};
  EXPECT_EQ(meet_in_branches(workers), workers.size());
  wait_until([&] { return census.alive() == 0; });
  EXPECT_EQ(meet_in_branches(workers), workers.size());
}

// The fork is made while nobody could take it, and its thread never calls filch again.
TEST(Progress, AWorkerThatComesFreeTakesAForkFromALongLeaf) {
  pool workers{2};
  for (int round = 0; round < scaled(200); ++round) {
    busy_workers busy(workers);
    countdown stolen;
    std::optional<std::size_t> thief;
    workers.run([&] {
      join(
          [&] {
            fibonacci(8);
            join([&] { busy.release(), stolen.wait(); },
                 [&] { thief = current_worker(), stolen.arrive(); });
          },
          [] {});
      ASSERT_TRUE(thief);
      EXPECT_NE(thief, current_worker());
    });
  }
}

TEST(Progress, AnOutsideTaskIsNotStarvedByLocalOnes) {
  pool workers{1};
  std::atomic<bool> done{false};
  overtaking watch(10'000);
  countdown looping;
  const work again = [&] {
    looping.arrive();
    if (!done && watch.note_other()) submit(again);
  };
  workers.submit(again);
  looping.wait();
  workers.submit([&] { watch.note_started(), done = true; });
  watch.note_queued();
  workers.wait_idle();
  EXPECT_FALSE(watch.is_starved());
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

// The first costly item stands for a very long one: it ends when others have run half of the rest.
// Returns how many costly items ran on other threads than that one.
std::ptrdiff_t share_costly_items(int begin, int end, const work& on_first) {
  std::vector<std::thread::id> runners(static_cast<std::size_t>(end - begin));
  std::atomic<std::size_t> started{0};
  countdown half((end - begin) / 2);
  parallel_for(0, 1'000'000, [&](int i) {
    if (i < begin || i >= end) return;
    const std::size_t turn = started++;
    runners.at(turn) = std::this_thread::get_id();
    if (turn != 0) return half.arrive();
    on_first();
    half.wait();
  });
  EXPECT_EQ(started, runners.size());
  return std::ssize(runners) - std::ranges::count(runners, runners.front());
}

TEST(Progress, CostInTheFirstHundredthOfARangeIsShared) {
  EXPECT_GE(pool{2}.run([] { return share_costly_items(0, 10'000, [] {}); }), 5'000);
}

TEST(Progress, CostInTheLastHundredthOfARangeIsShared) {
  EXPECT_GE(pool{2}.run([] { return share_costly_items(990'000, 1'000'000, [] {}); }), 5'000);
}

TEST(Progress, AWorkerThatComesFreeLateJoinsALoop) {
  pool workers{2};
  busy_workers busy(workers);
  const work release = [&] { busy.release(); };
  EXPECT_GE(workers.run([&] { return share_costly_items(400'000, 410'000, release); }), 5'000);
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

}  // namespace
}  // namespace filch::test

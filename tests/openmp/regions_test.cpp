// Regions, worksharing and locks.
#include <algorithm>
#include <climits>
#include <numeric>

#include "teams.hpp"

namespace filch::test {
namespace {

class Regions : public each_team {};
FILCH_ON_EACH_SIZE(Regions);

thread_local int kept_by_member = -1;  // what GCC makes of `threadprivate`

TEST_P(Regions, TheTeamIsExactAndRunsOnFilch) {
  countdown everyone(members);
  std::vector<int> sizes(size);
#pragma omp parallel
  {
    everyone.arrive_and_wait();
    sizes[static_cast<std::size_t>(omp_get_thread_num())] += omp_get_num_threads();
  }
  EXPECT_EQ(sizes, std::vector(size, members));
  EXPECT_GE(default_pool().stats().workers.size(), size - 1);
}

TEST_P(Regions, ThreadPrivateVariablesLast) {
#pragma omp parallel
  kept_by_member = omp_get_thread_num();
  let_others_park();
  EXPECT_EQ(fibonacci(15), 610);
#pragma omp parallel
  EXPECT_EQ(kept_by_member, omp_get_thread_num());
}

TEST_P(Regions, NestedTeamsKnowTheirAncestors) {
  omp_set_max_active_levels(2);
  std::atomic<int> total{0};
#pragma omp parallel
  {
    const int outer = omp_get_thread_num();
#pragma omp parallel num_threads(3)
    {
#pragma omp barrier
      EXPECT_EQ(omp_get_ancestor_thread_num(1), outer);
#pragma omp parallel num_threads(5)
      total += omp_get_level() * omp_get_num_threads();
    }
  }
  EXPECT_EQ(total, members * 3 * 3 * (members > 1 ? 1 : 25));
}

TEST_P(Regions, ManyThreadsLeadTeamsAtOnceAndEnd) {
  std::atomic<int> parts{0};
  on_threads(4, [&](std::size_t) {
    for (int round = 0; round < 20; ++round) {
#pragma omp parallel num_threads(members)
      ++parts;
    }
  });
  EXPECT_EQ(parts, 80 * members);
}

TEST_P(Regions, TheyNestWithFilchsOwnWorkBothWays) {
  std::atomic<int> total{0};
  parallel_for(0, 8, [&](int) {
#pragma omp parallel num_threads(members)
    total += submit([] { return fibonacci(10); }).get();
  });
  EXPECT_EQ(total, 8 * members * 55);
}

TEST_P(Regions, EveryScheduleRunsEachIterationOnceAndKeepsTheLast) {
  constexpr std::array kinds{omp_sched_static, omp_sched_dynamic, omp_sched_guided, omp_sched_auto};
  for (std::size_t round = 0; round < 80; ++round) {
    const int items = between(1, round % 3 == 0 ? 20 : 20'000);
    const int slow = round % 5 == 0 ? between(0, items - 1) : -1;
    omp_set_schedule(kinds[round % 4], between(0, 3));
    std::vector<int> visits(static_cast<std::size_t>(items));
    int last = -1;
#pragma omp parallel for schedule(nonmonotonic : runtime) lastprivate(last)
    for (int i = 0; i < items; ++i) {
      if (i == slow) let_others_park();
      ++visits[static_cast<std::size_t>(last = i)];
    }
    ASSERT_EQ(visits, std::vector(visits.size(), 1)) << "in round " << round;
    ASSERT_EQ(last, items - 1) << "in round " << round;
  }
}

TEST_P(Regions, ADynamicLoopLeavesNothingBehindAnIterationThatWaits) {
  if (members == 1) return;
  countdown others(19'999);
  std::vector<int> runners(20'000, -1);
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < 20'000; ++i) {
    runners[static_cast<std::size_t>(i)] = omp_get_thread_num();
    i == 0 ? others.wait() : others.arrive();
  }
  EXPECT_EQ(std::ranges::count(runners, -1), 0);
  EXPECT_EQ(std::ranges::count(runners, runners[0]), 1);
}

TEST_P(Regions, LoopsReachTheEndsOfTheirTypes) {
  long rising = 0, falling = 0;
  const volatile unsigned long long top = ULLONG_MAX;
#pragma omp parallel reduction(+ : rising, falling)
  {
#pragma omp for schedule(dynamic, LONG_MAX) nowait
    for (long i = LONG_MAX - 100; i < LONG_MAX; ++i) ++rising;
#pragma omp for schedule(guided)
    for (unsigned long long i = top; i > top - 300; i -= 3) ++falling;
  }
  EXPECT_EQ(rising, 100);
  EXPECT_EQ(falling, 100);
}

TEST_P(Regions, MembersMayBeManyConstructsApart) {
  std::atomic<int> iterations{0}, singles{0}, sections{0};
#pragma omp parallel
  for (int round = 0; round < 300; ++round) {
    if (round % 100 == omp_get_thread_num()) let_others_park();
#pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < 10; ++i) ++iterations;
#pragma omp single nowait
    ++singles;
#pragma omp sections nowait
    {
      ++sections;
#pragma omp section
      ++sections;
    }
  }
  EXPECT_EQ(iterations, 3000);
  EXPECT_EQ(singles, 300);
  EXPECT_EQ(sections, 600);
}

TEST_P(Regions, OrderedBlocksRunInOrder) {
  for (const omp_sched_t kind : {omp_sched_static, omp_sched_dynamic, omp_sched_guided}) {
    omp_set_schedule(kind, between(0, 3));
    std::vector<int> seen;
#pragma omp parallel for ordered schedule(runtime)
    for (int i = 0; i < 400; ++i) {
      if (i % 150 == 0) let_others_park();
      if (i % 2 == 0) {
#pragma omp ordered
        seen.push_back(i / 2);
      }
    }
    std::vector<int> expected(200);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(seen, expected);
  }
}

TEST_P(Regions, ADoacrossLoopCountsLatticePaths) {
  for (const omp_sched_t kind : {omp_sched_static, omp_sched_dynamic, omp_sched_guided}) {
    omp_set_schedule(kind, 0);
    std::array<std::array<long, 22>, 22> paths{{{0, 1}}};
#pragma omp parallel for ordered(2) schedule(runtime)
    for (std::size_t i = 1; i < 22; ++i) {
      for (std::size_t j = 1; j < 22; ++j) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
        if (i == 3 && j == 3) let_others_park();
        paths[i][j] = paths[i - 1][j] + paths[i][j - 1];
#pragma omp ordered depend(source)
      }
    }
    EXPECT_EQ(paths[21][21], 137'846'528'820);
  }
}

TEST_P(Regions, ASingleCopiesItsValueToAll) {
#pragma omp parallel
  for (int round = 0; round < 100; ++round) {
    int value = -1;
#pragma omp single copyprivate(value)
    value = round;
    EXPECT_EQ(value, round);
  }
}

TEST_P(Regions, LocksExclude) {
  omp_nest_lock_t lock;
  omp_init_nest_lock(&lock);
  int locked = 0, critical = 0;
  long double wide = 0;
#pragma omp parallel for
  for (int i = 0; i < 2000; ++i) {
    omp_set_nest_lock(&lock);
    EXPECT_EQ(omp_test_nest_lock(&lock), 2);
    omp_unset_nest_lock(&lock);
    if (++locked % 700 == 0) let_others_park();
    omp_unset_nest_lock(&lock);
#pragma omp critical(counter)
    ++critical;
#pragma omp atomic
    wide += 1;
  }
  omp_destroy_nest_lock(&lock);
  EXPECT_EQ(locked, 2000);
  EXPECT_EQ(critical, 2000);
  EXPECT_EQ(wide, 2000);
}

}  // namespace
}  // namespace filch::test

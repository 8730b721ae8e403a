// Explicit tasks.
#include "teams.hpp"

namespace filch::test {
namespace {

class OpenMPTasks : public each_team {};
FILCH_ON_EACH_SIZE(OpenMPTasks);

int fibonacci_by_tasks(int n) {
  if (n < 2) return n;
  int a = 0, b = 0;
#pragma omp task shared(a)
  a = fibonacci_by_tasks(n - 1);
#pragma omp task shared(b)
  b = fibonacci_by_tasks(n - 2);
#pragma omp taskwait
  return a + b;
}

void grow_tree(std::atomic<int>* leaves, int depth) {
  if (depth == 0 && ++*leaves % 200 == 0) let_others_park();
  for (int child = 0; depth != 0 && child < 2; ++child) {
#pragma omp task
    grow_tree(leaves, depth - 1);
  }
}

void grow_chain(std::atomic<int>* links, int left) {
  if (++*links, left == 1) return;
#pragma omp task
  grow_chain(links, left - 1);
}

TEST_P(OpenMPTasks, ARecursionGivesItsResult) {
#pragma omp parallel
  EXPECT_EQ(fibonacci_by_tasks(18), 2584);
  int result = 0;
#pragma omp parallel
#pragma omp master
  result = fibonacci_by_tasks(24);
  EXPECT_EQ(result, 46'368);
}

TEST_P(OpenMPTasks, EveryDescendantEndsBeforeAGroupABarrierOrARegionDoes) {
  std::atomic<int> grouped{0}, met{0}, ended{0};
#pragma omp parallel
  {
#pragma omp single nowait
    {
#pragma omp taskgroup
      grow_tree(&grouped, 9);
      EXPECT_EQ(grouped, 512);
    }
    grow_tree(&met, 6);
#pragma omp barrier
    EXPECT_EQ(met, 64 * members);
    if (omp_get_thread_num() == members - 1) grow_tree(&ended, 9);
  }
  EXPECT_EQ(ended, 512);
}

TEST_P(OpenMPTasks, ABarrierWaitsForThoseOfAnOpenGroup) {
  int total = 0;
  std::atomic<int> leaves{0};
#pragma omp parallel
  {
#pragma omp for reduction(task, + : total)
    for (int i = 0; i < 100; ++i) {
#pragma omp task in_reduction(+ : total)
      {
        if (i % 20 == 0) let_others_park();
        ++total;
      }
    }
#pragma omp taskgroup
    {
      grow_tree(&leaves, 8);
#pragma omp barrier
      EXPECT_EQ(leaves, 256 * members);
    }
  }
  EXPECT_EQ(total, 100);
}

TEST_P(OpenMPTasks, MembersThatHadFinishedComeBackForThem) {
  countdown everyone(members);
  std::vector<int> runs(size);
#pragma omp parallel
#pragma omp master
  {
    let_others_park();
    for (int i = 0; i < members; ++i) {
#pragma omp task
      {
        everyone.arrive_and_wait();
        ++runs[static_cast<std::size_t>(omp_get_thread_num())];
      }
    }
  }
  EXPECT_EQ(runs, std::vector(size, 1));
}

TEST_P(OpenMPTasks, ALongChainDoesNotOverflowTheStack) {
  std::atomic<int> links{0};
#pragma omp parallel
#pragma omp single
  grow_chain(&links, scaled(500'000));
  EXPECT_EQ(links, scaled(500'000));
}

TEST_P(OpenMPTasks, ALockMayBeHeldRoundAWait) {
  int total = 0;
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < 200; ++i) {
#pragma omp task
#pragma omp critical
    total += fibonacci_by_tasks(8);
  }
  EXPECT_EQ(total, 200 * 21);
}

TEST_P(OpenMPTasks, RandomDependencesGiveTheSerialResult) {
  struct step {
    int kind;
    std::size_t from, to;
  };
  std::vector<step> steps(static_cast<std::size_t>(scaled(20'000)));
  const auto any_cell = [this] { return static_cast<std::size_t>(between(0, 11)); };
  for (step& each : steps) each = {between(0, 40), any_cell(), any_cell()};
  const auto outcome = [&](bool may_defer) {
    std::array<std::uint64_t, 12> cells{1, 2, 3};
    std::uint64_t* const cell = cells.data();
#pragma omp parallel
#pragma omp single
    for (const step each : steps) {
      if (each.kind == 0) {
#pragma omp taskwait depend(inout : cell[each.to])
        cell[each.to] ^= 0x55;
      } else if (each.kind < 10) {
#pragma omp task depend(mutexinoutset : cell[each.to]) if (may_defer)
        cell[each.to] += 7;
      } else {
#pragma omp task depend(in : cell[each.from]) depend(inout : cell[each.to]) if (may_defer)
        cell[each.to] = cell[each.to] * 31 + cell[each.from];
      }
    }
    return cells;
  };
  EXPECT_EQ(outcome(true), outcome(false));
}

TEST_P(OpenMPTasks, AnyThreadMayFulfilAnEvent) {
  std::thread outsider;
  int value = 0, seen = 0;
#pragma omp parallel
#pragma omp single
  {
    omp_event_handle_t event{};
#pragma omp task detach(event) depend(out : value)
    outsider = std::thread([&value, event] {
      let_others_park();
      value = 42;
      omp_fulfill_event(event);
    });
#pragma omp task depend(in : value)
    seen = value;
  }
  outsider.join();
  EXPECT_EQ(seen, 42);
}

TEST(OpenMPEvents, AThreadMayEndAsSoonAsItsEventIsFulfilled) {
  for (int round = 0; round < 200; ++round) {
    std::thread outsider;
    bool is_fulfilled = false;
    on_threads(1, [&](std::size_t) {
      omp_event_handle_t event{};
#pragma omp task detach(event) shared(outsider, is_fulfilled)
      outsider = std::thread([&is_fulfilled, event] {
        is_fulfilled = true;
        omp_fulfill_event(event);
      });
#pragma omp taskwait
      EXPECT_TRUE(is_fulfilled);
    });
    outsider.join();
  }
}

TEST_P(OpenMPTasks, ATaskloopReduces) {
  for (const int grain : {1, 7, 5000}) {
    long total = 0;
#pragma omp parallel
#pragma omp single
#pragma omp taskloop grainsize(grain) reduction(+ : total)
    for (int i = 1000; i > 0; i -= 2) total += i;
    EXPECT_EQ(total, 250'500);
  }
}

#if __GNUC__ >= 12  // Clang and older GCCs cannot read it
TEST_P(OpenMPTasks, AScopesReductionOutlastsTheConstructsInsideIt) {
  int total = 0;
#pragma omp parallel
#pragma omp scope reduction(task, + : total)
  for (int round = 0; round < 5; ++round) {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 20; ++i) {
#pragma omp task in_reduction(+ : total)
      ++total;
    }
  }
  EXPECT_EQ(total, 100);
}
#endif

TEST_P(OpenMPTasks, EachCopyOfAVariableIsDestroyed) {
  const auto shared = std::make_shared<std::atomic<int>>(0);
#pragma omp parallel
  for (int i = 0; i < 500; ++i) {
#pragma omp task firstprivate(shared)
    ++*shared;
  }
  EXPECT_EQ(*shared, 500 * members);
  EXPECT_EQ(shared.use_count(), 1);
}

}  // namespace
}  // namespace filch::test

// join.
#include <gtest/gtest.h>
#include <variant>

#include "support/support.hpp"

namespace filch::test {
namespace {

int seven() { return 7; }

TEST(Join, ReturnsEachKindOfResultInOrder) {
  int target = 0;
  auto results =
      join([] {}, seven, [] { return std::make_unique<int>(3); }, [&]() -> int& { return target; });
  static_assert(
      std::same_as<decltype(results), std::tuple<std::monostate, int, std::unique_ptr<int>, int&>>);
  EXPECT_EQ(std::get<1>(results), 7);
  EXPECT_EQ(*std::get<2>(results), 3);
  EXPECT_EQ(&std::get<3>(results), &target);
}

TEST(Join, CallsANamedBranchInPlace) {
  auto counter = [calls = 0]() mutable { return ++calls; };
  join([] {}, counter);
  join(counter, [] {});
  EXPECT_EQ(counter(), 3);
}

TEST(Join, RecursesOnAnyPool) {
  for (const int threads : pool_sizes) {
    EXPECT_EQ(pool{threads}.run([] { return fibonacci(22); }), 17'711);
  }
}

TEST(Join, APoolOfOneRunsBranchesInOrderOnTheCaller) {
  std::string order;
  pool{1}.run([&] { join([&] { order += 'a'; }, [&] { order += 'b'; }, [&] { order += 'c'; }); });
  EXPECT_EQ(order, "abc");
}

TEST(Join, AStolenBranchBringsItsResultBack) {
  pool workers{2};
  countdown stolen;
  const auto [left, right] = workers.run([&] {
    return join([&] { return stolen.wait(), std::this_thread::get_id(); },
                [&] { return stolen.arrive(), std::make_unique<int>(5); });
  });
  EXPECT_EQ(left, std::this_thread::get_id());
  EXPECT_EQ(*right, 5);
  EXPECT_EQ(workers.stats().steals, 1U);
}

int chain(int depth) {
  if (depth == 0) return 0;
  const auto [below, one] = join([depth] { return chain(depth - 1); }, [] { return 1; });
  return below + one;
}

TEST(Join, NestsThousandsDeep) {
  pool workers{{.threads = 3, .stack_size = 64 << 20}};
  EXPECT_EQ(workers.submit([] { return chain(5000); }).get(), 5000);
}

TEST(Join, AThrowOnTheLeftSkipsARightThatHasNotStarted) {
  bool ran = false;
  pool{1}.run(
      [&] { EXPECT_EQ(code_of([&] { join([] { throw failure{1}; }, [&] { ran = true; }); }), 1); });
  EXPECT_FALSE(ran);
}

TEST(Join, AThrowWaitsForAStolenBranchAndDestroysItsResult) {
  pool workers{2};
  ledger results;
  countdown stolen;
  bool finished = false;
  const auto left = [&] {
    stolen.wait();
    throw failure{1};
  };
  const auto right = [&] {
    const std::uint64_t parks = workers.stats().parks;
    stolen.arrive();
    wait_until([&] { return workers.stats().parks > parks; });
    finished = true;
    return results.open();
  };
  EXPECT_EQ(code_of([&] { workers.run([&] { join(left, right); }); }), 1);
  EXPECT_TRUE(finished);
  EXPECT_EQ(results.alive(), 0);
}

TEST(Join, AThrowOnTheRightDestroysTheLeftResult) {
  for (const int threads : {1, 2}) {
    ledger results;
    countdown started(threads - 1);
    const auto left = [&] { return started.wait(), results.open(); };
    const auto right = [&] {
      started.arrive();
      throw failure{2};
    };
    EXPECT_EQ(code_of([&] { pool{threads}.run([&] { join(left, right); }); }), 2);
    EXPECT_EQ(results.alive(), 0);
  }
}

TEST(Join, WhenBothThrowTheLeftArrivesAndTheRightIsDestroyed) {
  ledger errors;
  pool workers{2};
  workers.run([&] {
    const auto both = [&] {
      join_apart([] { throw failure{1}; },
                 [&] { throw std::make_shared<ledger::entry>(errors.open()); });
    };
    EXPECT_EQ(code_of(both), 1);
    EXPECT_EQ(errors.alive(), 0);
    EXPECT_EQ(fibonacci(15), 610);
  });
}

}  // namespace
}  // namespace filch::test

// Random programs that mix every feature, each checked against a serial run.
#include <gtest/gtest.h>

#include "support/random_program.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

TEST(RandomPrograms, OnOneThread) { EXPECT_EQ(check_programs(1, 10'000, scaled(500)), ""); }
TEST(RandomPrograms, OnTwoThreads) { EXPECT_EQ(check_programs(2, 20'000, scaled(500)), ""); }
TEST(RandomPrograms, OnThreeThreads) { EXPECT_EQ(check_programs(3, 30'000, scaled(500)), ""); }
TEST(RandomPrograms, OnEightThreads) { EXPECT_EQ(check_programs(8, 40'000, scaled(400)), ""); }
TEST(RandomPrograms, OnSixtyFourThreads) { EXPECT_EQ(check_programs(64, 50'000, scaled(200)), ""); }

TEST(RandomPrograms, FromSeveralCallersAtOnce) {
  pool first{3};
  pool second{2};
  on_threads(4, [&](std::size_t caller) {
    const bool swapped = caller % 2 != 0;
    for (std::uint64_t seed = caller; seed < scaled(400); seed += 4) {
      random_program program(seed, {});
      EXPECT_EQ(program.run(swapped ? second : first, swapped ? first : second).fault, "") << seed;
    }
  });
}

}  // namespace
}  // namespace filch::test

#include "platform/processor_groups.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace {

std::size_t count(const std::vector<std::size_t>& group_sizes, int cpus_in_mask) {
  const std::uint64_t mask = cpus_in_mask == 0 ? 0 : ~std::uint64_t{0} >> (64 - cpus_in_mask);
  return filch::detail::platform::count_in_groups(group_sizes, mask);
}

TEST(ProcessorGroups, AllCountWhicheverOfThemTheMaskIsFor) {
  EXPECT_EQ(count({64, 64}, 64), 128U);
  EXPECT_EQ(count({64, 8}, 64), 72U);
  EXPECT_EQ(count({64, 8}, 8), 72U);
  EXPECT_EQ(count({48, 48, 32}, 0), 128U);
}

TEST(ProcessorGroups, AConfinedProcessHasItsMask) {
  EXPECT_EQ(count({64}, 64), 64U);
  EXPECT_EQ(count({64}, 8), 8U);
  EXPECT_EQ(count({64, 8}, 3), 3U);
  EXPECT_EQ(count({}, 5), 5U);
}

}  // namespace

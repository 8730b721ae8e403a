// Loops with a step.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "numbers.hpp"

namespace filch::test {
namespace {

// In rising order.
template <class First, class Last, class Step>
auto visited(First first, Last last, Step step, const loop_options& options = {}) {
  std::vector<std::common_type_t<First, Last>> seen;
  std::mutex lock;
  const auto note = [&](auto i) {
    const std::scoped_lock holding(lock);
    seen.push_back(i);
  };
  parallel_for(first, last, step, note, options);
  std::ranges::sort(seen);
  return seen;
}

TEST(Step, VisitsWhatTheSerialLoopDoes) {
  const numbers bounds{-128, -127, -7, -1, 0, 1, 8, 126, 127};
  for (const int step : {-300, -255, -128, -7, -1, 1, 2, 7, 127, 255, 300}) {
    for (const int first : bounds) {
      for (const int last : bounds) {
        std::vector<std::int8_t> expected;
        for (int i = first; step > 0 ? i < last : i > last; i += step) {
          expected.push_back(static_cast<std::int8_t>(i));
        }
        std::ranges::sort(expected);
        ASSERT_EQ(visited(static_cast<std::int8_t>(first), static_cast<std::int8_t>(last), step),
                  expected)
            << first << ' ' << last << ' ' << step;
      }
    }
  }
}

TEST(Step, IsExactAtFullWidth) {
  constexpr auto least = std::numeric_limits<std::int64_t>::min();
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  constexpr auto top = std::numeric_limits<std::uint64_t>::max();
  constexpr std::uint64_t zero = 0;
  EXPECT_EQ(visited(least, most, most), (std::vector<std::int64_t>{least, -1, most - 1}));
  EXPECT_EQ(visited(most, least, least), (std::vector<std::int64_t>{-1, most}));
  EXPECT_EQ(visited(zero, top, top - 1), (std::vector{zero, top - 1}));
  EXPECT_EQ(visited(top, zero, least), (std::vector{top / 2, top}));
  EXPECT_EQ(visited(top, -1, least), (std::vector{top / 2, top}));
}

TEST(Step, CountsAnUnsignedIndexDownToZero) {
  EXPECT_EQ(visited(3U, -1, -1), (std::vector{0U, 1U, 2U, 3U}));
  EXPECT_EQ(visited(3U, -2, -3), (std::vector{0U, 3U}));
  EXPECT_TRUE(visited(3U, -1, 1).empty());
  EXPECT_TRUE(visited(-1, 3U, -1).empty());
}

TEST(Step, RefusesWhatItCannotRun) {
  using std::invalid_argument;
  EXPECT_TRUE(throws<invalid_argument>([] { visited(0, 9, 0); }, "the step is 0"));
  EXPECT_TRUE(throws<invalid_argument>([] { visited(0, 0, 0); }, "the step is 0"));
  EXPECT_TRUE(throws<invalid_argument>([] { visited(3U, -2, -1); }, "below 0"));
  EXPECT_TRUE(throws<invalid_argument>([] { visited(-1, 3U, 1); }, "below 0"));
  EXPECT_TRUE(
      throws<invalid_argument>([] { visited(~std::uint64_t{0}, -1, std::int64_t{-1}); }, "2^64"));
  EXPECT_EQ(try_parallel_for(0, 9, 0, [](int) { ADD_FAILURE(); }), status::invalid_argument);
}

TEST(Step, TakesEveryOptionInEveryPool) {
  in_small_and_large_pools([] {
    for (const schedule how : schedules) {
      std::atomic<std::uint64_t> calls{0};
      numbers runs(300);
      const auto body = [&](int i) {
        linger();
        ++runs.begin()[i];
      };
      const loop_options options{.schedule = how, .grain = 2, .progress = &calls};
      parallel_for(299, -1, -3, body, options);
      EXPECT_EQ(calls, 100U);
      for (int i = 0; i < 300; ++i) ASSERT_EQ(runs.begin()[i], i % 3 == 2 ? 1 : 0);
    }
  });
}

}  // namespace
}  // namespace filch::test

// parallel_reduce and parallel_reduce_slices.
#include <gtest/gtest.h>
#include <bit>
#include <cmath>
#include <functional>
#include <set>

#include "library/every_setting.hpp"
#include "support/random_program.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

TEST(Reduce, KeepsTheSerialOrderAndUsesTheInitialValueOnce) {
  const auto digits = [](int i) { return std::to_string(i); };
  std::string expected = "start";
  for (int i = -20; i < 2000; ++i) expected += digits(i);
  in_every_setting([&](loop_options options) {
    const auto text = [&](int begin, int end) {
      return parallel_reduce(begin, end, std::string("start"), digits, std::plus<>{}, options);
    };
    EXPECT_EQ(text(3, 3), "start");
    for (const int grain : {0, 1, 13}) {
      options.grain = grain;
      EXPECT_EQ(text(-20, 2000), expected);
    }
  });
}

TEST(Reduce, FloatsHaveTheSameBitsOnAnyPoolAndSchedule) {
  random_source random(8);
  std::vector<float> values(scaled(100'003));
  for (float& each : values) {
    each = std::ldexp(static_cast<float>(random.below(2001)) - 1000,
                      static_cast<int>(random.below(30)));
  }
  const auto item = [&](std::size_t i) { return values[i]; };
  const auto slice = [&](std::size_t begin, std::size_t end) {
    float sum = 0;
    for (std::size_t i = begin; i < end; ++i) sum += values[i];
    return sum;
  };
  std::set<std::uint32_t> by_items;
  std::set<std::uint32_t> by_slices;
  for (int threads = 1; threads <= 17; ++threads) {
    pool{threads}.run([&] {
      for (const schedule how : schedules) {
        for (const int limit : {0, 0, 3}) {
          const loop_options options{.schedule = how, .max_threads = limit};
          by_items.insert(std::bit_cast<std::uint32_t>(
              parallel_reduce(0, values.size(), 0.F, item, std::plus<>{}, options)));
          by_slices.insert(std::bit_cast<std::uint32_t>(
              parallel_reduce_slices(0, values.size(), 0.F, slice, std::plus<>{}, options)));
        }
      }
    });
  }
  EXPECT_EQ(by_items.size(), 1U);
  EXPECT_EQ(by_slices.size(), 1U);
}

TEST(Reduce, CombinesInTheDocumentedTree) {
  in_every_setting([](loop_options options) {
    options.grain = 2;
    const auto leaf = [](int begin, int end) { return std::to_string(10 * begin + end); };
    const auto bracket = [](std::string left, std::string right) {
      return '(' + std::move(left) + ' ' + std::move(right) + ')';
    };
    std::string tree = "i";
    EXPECT_EQ(try_parallel_reduce_slices(0, 9, tree, leaf, bracket, options), status::done);
    EXPECT_EQ(tree, "(i ((2 24) (46 (68 89))))");
  });
}

static_assert(default_reduce_grain(0) == 1 && default_reduce_grain(1'000'000) == 128 &&
              default_reduce_grain(UINT64_MAX) == 1024);
static_assert(default_reduce_slices_grain(0) == 1 && default_reduce_slices_grain(64) == 8 &&
              default_reduce_slices_grain(1'000'000) == 4096 &&
              default_reduce_slices_grain(UINT64_MAX) == 65'536);

TEST(Reduce, MoveOnlyValuesSurviveACombineThatThrowsAtAnyCall) {
  in_every_setting([](const loop_options& options) {
    constexpr int items = 40;
    for (int fatal = 0; fatal <= items; ++fatal) {
      ledger values;
      std::atomic<int> calls{0};
      const auto make = [&](int) { return values.open(); };
      const auto combine = [&](ledger::entry left, ledger::entry) {
        if (calls++ == fatal) throw failure{fatal};
        return left;
      };
      const int code =
          code_of([&] { return parallel_reduce(0, items, values.open(), make, combine, options); });
      ASSERT_EQ(code, fatal < items ? fatal : -1);
      ASSERT_EQ(values.alive(), 0);
    }
  });
}

}  // namespace
}  // namespace filch::test

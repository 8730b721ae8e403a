// Loops over indices, slices and tiles.
#include <gtest/gtest.h>
#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
#include <random>
#include <stdexcept>

#include "library/every_setting.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

constexpr std::int64_t endless = std::int64_t{1} << 40;

template <class Index>
using slice_list = std::vector<std::pair<Index, Index>>;

// Calls `run` with a body for slices, and returns those that the body got, in order.
template <class Index, class Run>
slice_list<Index> record_slices(const Run& run) {
  std::mutex mutex;
  slice_list<Index> slices;
  run([&](Index first, Index last) {
    const std::lock_guard lock(mutex);
    slices.emplace_back(first, last);
  });
  std::sort(slices.begin(), slices.end());
  return slices;
}

template <class Begin, class End>
auto slices_of(Begin begin, End end, const loop_options& options) {
  return record_slices<std::common_type_t<Begin, End>>(
      [&](const auto& body) { parallel_for_slices(begin, end, body, options); });
}

template <class Index>
bool covers(const slice_list<Index>& slices, Index begin, Index end) {
  for (const auto& [first, last] : slices) {
    if (first != begin || last <= first) return false;
    begin = last;
  }
  return begin == end;
}

TEST(Loop, RunsEachIndexOnceWithAnyOptions) {
  in_every_setting([](loop_options options) {
    for (const std::size_t items : {0U, 1U, 2U, 7U, 64U, 1000U, 10'007U}) {
      for (const int grain : {0, 1, 3, 5000}) {
        for (const int limit : {0, 1, 2, 100}) {
          std::atomic<std::uint64_t> progress{5};
          options = {options.schedule, grain, limit, {}, &progress};
          ASSERT_TRUE(loop_is_exact(items, options) && progress == items + 5)
              << items << " items, grain " << grain << ", limit " << limit;
        }
      }
    }
  });
}

// Runs a loop at a call site with the given history, and returns its count of even calls.
template <detail::body_takes takes, class Body>
int run_with_history(float item_cost, int even_calls, std::uint64_t items, const Body& body,
                     const loop_options& options = {}) {
  detail::call_site site{.nanoseconds_per_item = item_cost,
                         .even_calls = static_cast<std::uint8_t>(even_calls)};
  using typed = detail::for_loop<takes, std::uint64_t, const Body&>;
  typed spec{{.run = &typed::run_units, .items = items}, 0, body};
  detail::run_loop(spec, options, site, nullptr).throw_if_unfinished();
  return site.even_calls;
}

constexpr int proven_even = 4;
constexpr int proven_balanced = 8;

auto slices_with_history(float item_cost, int even_calls, std::uint64_t items,
                         const loop_options& options = {}) {
  return record_slices<std::uint64_t>([&](const auto& body) {
    run_with_history<detail::body_takes::slices>(item_cost, even_calls, items, body, options);
  });
}

// On a new thread, whose ledger has no debt that would make the loop run alone.
auto slices_in_new_pool(int threads, float item_cost, int even_calls) {
  slice_list<std::uint64_t> slices;
  std::thread([&] {
    slices = pool{threads}.run([&] { return slices_with_history(item_cost, even_calls, 1024); });
  }).join();
  return slices;
}

TEST(Loop, CoversItsRangeWhateverItsCallSiteHasLearnt) {
  std::mt19937 random(7);
  in_every_setting([&](const loop_options& options) {
    for (int round = 0; round < 100; ++round) {
      const std::uint64_t most = 2U << random() % 10;
      const std::uint64_t items = 1 + random() % most;
      const float cost = static_cast<float>(100U << random() % 14) / static_cast<float>(items);
      const int even_calls = round % (proven_balanced + 1);
      ASSERT_TRUE(
          covers(slices_with_history(cost, even_calls, items, options), std::uint64_t{0}, items))
          << items << " items of " << cost << " ns after " << even_calls << " even calls";
    }
  });
}

TEST(Loop, OnlyABalancedShareRunsAsOneChunk) {
  EXPECT_EQ(slices_in_new_pool(1, 16, proven_balanced).size(), 1U);
  EXPECT_GE(slices_in_new_pool(1, 16, proven_even).size(), 8U);
}

TEST(Loop, AThreadsLastChunkIsBrief) {
  const auto slices = slices_in_new_pool(1, 200, proven_even);
  EXPECT_EQ(slices.front().second, 64U);
  EXPECT_GE(slices.back().first, 1024U - 20);
}

TEST(Loop, TheCallerKeepsALittleMoreThanHalfOfABriefLoop) {
  if (pool{}.size() < 2) GTEST_SKIP() << "a team is no larger than the machine";
  const auto slices = slices_in_new_pool(2, 100, proven_balanced);
  EXPECT_EQ(std::ranges::count(slices, 514U, &slice_list<std::uint64_t>::value_type::first), 1);
}

TEST(Loop, ACallSiteEarnsEvennessSlowlyAndLosesItAtOnce) {
  constexpr auto each = detail::body_takes::items;
  const auto slow_first = [](std::uint64_t i) {
    if (i == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  };
  pool{2}.run([&] {
    EXPECT_EQ(run_with_history<each>(1e3F, proven_balanced, 1000, slow_first), 0);
    // No item is slower than expected here, but the two shares differ.
    EXPECT_EQ(run_with_history<each>(1e11F, proven_balanced, 2, slow_first, {schedule::fixed}),
              proven_even);
    EXPECT_EQ(run_with_history<each>(1e11F, 1, 2, slow_first), 2);
    // Loops with no shares to compare: one that runs alone, and one of a single item.
    EXPECT_EQ(run_with_history<each>(1, proven_balanced, 1, slow_first), proven_even);
    EXPECT_EQ(run_with_history<each>(1e11F, proven_balanced, 1, slow_first), proven_even);
  });
}

TEST(Loop, SlicesAreCutOnlyAtTheGrain) {
  in_every_setting([](loop_options options) {
    options.grain = 7;
    const auto slices = slices_of(-50, 1000, options);
    EXPECT_TRUE(covers(slices, -50, 1000));
    for (const auto& slice : slices) ASSERT_EQ((slice.first + 50) % 7, 0);
  });
}

TEST(Loop, FixedGivesOneEvenSliceToEachThread) {
  const auto slices = pool{4}.run([] { return slices_of(0, 10, {.schedule = schedule::fixed}); });
  EXPECT_EQ(slices, (slice_list<int>{{0, 3}, {3, 6}, {6, 8}, {8, 10}}));
}

TEST(Loop, DynamicDealsOneGrainAtATime) {
  const auto slices =
      pool{3}.run([] { return slices_of(0, 10, {.schedule = schedule::dynamic, .grain = 4}); });
  EXPECT_EQ(slices, (slice_list<int>{{0, 4}, {4, 8}, {8, 10}}));
}

TEST(Loop, MaxThreadsLimitsTheThreadsInside) {
  in_every_setting([](loop_options options) {
    options.max_threads = 2;
    high_water inside;
    const auto visit = [&](int) {
      inside.enter();
      std::this_thread::yield();
      inside.leave();
      return 1;
    };
    parallel_for(0, 200, visit, options);
    EXPECT_EQ(parallel_reduce(0, 200, 0, visit, std::plus<>{}, options), 200);
    EXPECT_LE(inside.most(), 2);
  });
}

TEST(Loop, AMutableBodyIsOneSharedObject) {
  struct counter {
    void operator()(int) { ++calls; }
    int calls = 0;
  } body;
  pool{1}.run([&] { parallel_for(0, 100, thread_safe(body)); });
  EXPECT_EQ(body.calls, 100);
}

TEST(Loop, TilesCoverARaggedAreaOnce) {
  in_every_setting([](const loop_options& options) {
    constexpr std::size_t width = 67;
    constexpr std::size_t height = 23;
    std::vector<int> visits(width * height);
    const auto paint = [&](tile area) {
      EXPECT_TRUE(area.x0 % 16 == 0 && area.x1 == std::min(area.x0 + 16, width) &&
                  area.y0 % 5 == 0 && area.y1 == std::min(area.y0 + 5, height));
      for (std::size_t y = area.y0; y < area.y1; ++y) {
        for (std::size_t x = area.x0; x < area.x1; ++x) ++visits[y * width + x];
      }
    };
    parallel_for_tiles({width, height}, {16, 5}, paint, options);
    parallel_for_tiles({0, height}, {16, 5}, paint, options);
    EXPECT_EQ(visits, std::vector<int>(visits.size(), 1));
  });
}

TEST(Loop, TilesReachTheLargestExtent) {
  std::atomic<std::size_t> covered{0};
  parallel_for_tiles({SIZE_MAX, 1}, {SIZE_MAX / 3 + 1, SIZE_MAX},
                     [&](tile area) { covered += area.x1 - area.x0; });
  EXPECT_EQ(covered, SIZE_MAX);
}

TEST(Loop, BadArgumentsAreNamedAndRunNothing) {
  const auto never = [](auto...) { ADD_FAILURE(); };
  const auto refuses = [&](const loop_options& options, const char* words) {
    return throws<std::invalid_argument>([&] { parallel_for(0, 9, never, options); }, words) &&
           try_parallel_for(0, 0, never, options) == status::invalid_argument;
  };
  EXPECT_TRUE(refuses({.grain = -1}, "grain"));
  EXPECT_TRUE(refuses({.max_threads = -1}, "max_threads"));
  EXPECT_TRUE(refuses({.schedule = std::bit_cast<schedule>(3)}, "schedule"));
  EXPECT_TRUE(throws<std::invalid_argument>([&] { parallel_for(-1, 9U, never); }, "below 0"));

  const auto refuses_tiles = [&](extent area, extent size, const char* words) {
    return throws<std::invalid_argument>([&] { parallel_for_tiles(area, size, never); }, words) &&
           try_parallel_for_tiles(area, size, never) == status::invalid_argument;
  };
  EXPECT_TRUE(refuses_tiles({-1, 4}, {1, 1}, "negative"));
  EXPECT_TRUE(refuses_tiles({4, 4}, {0, 1}, "at least 1"));
  EXPECT_TRUE(refuses_tiles({4, 4}, {1, -1}, "at least 1"));
  EXPECT_TRUE(refuses_tiles({UINT64_MAX, UINT64_MAX}, {1, 1}, "tiles"));
}

// Returns how many pairs of bounds gave other indices than a serial loop.
template <class Begin, class End>
int wrong_byte_ranges() {
  int wrong = 0;
  for (int low = 0; low < 256; ++low) {
    for (int high = 0; high < 256; high += sanitized ? 5 : 1) {
      const auto begin = static_cast<Begin>(low);
      const auto end = static_cast<End>(high);
      std::array<unsigned char, 384> visits{};
      std::array<unsigned char, 384> expected{};
      const auto slot = [](int i) { return static_cast<std::size_t>(i) + 128; };
      for (int i = +begin; i < end; ++i) ++expected[slot(i)];
      parallel_for(begin, end, [&](auto i) { ++visits[slot(i)]; },
                   {.schedule = schedules[static_cast<std::size_t>(low + high) % 3]});
      if (visits != expected) ++wrong;
    }
  }
  return wrong;
}

TEST(Range, EveryPairOfByteBoundsMatchesTheSerialLoop) {
  pool{2}.run([] {
    EXPECT_EQ((wrong_byte_ranges<std::int8_t, std::int8_t>()), 0);
    EXPECT_EQ((wrong_byte_ranges<std::uint8_t, std::uint8_t>()), 0);
    EXPECT_EQ((wrong_byte_ranges<std::int8_t, std::uint8_t>()), 0);
  });
}

TEST(Range, SpansTheFullWidthOf64Bits) {
  using limits = std::numeric_limits<std::int64_t>;
  in_every_setting([](loop_options options) {
    // One item at a time would never end.
    if (options.schedule == schedule::dynamic) options.grain = std::uint64_t{3} << 58;
    const auto slices = slices_of(limits::min(), limits::max(), options);
    EXPECT_TRUE(covers(slices, limits::min(), limits::max()));

    options.grain = (std::uint64_t{1} << 60) + 1;
    const auto length = [](std::uint64_t begin, std::uint64_t end) { return end - begin; };
    EXPECT_EQ(
        parallel_reduce_slices(0, UINT64_MAX, std::uint64_t{0}, length, std::plus<>{}, options),
        UINT64_MAX);
  });
}

TEST(Range, ReachesBothEndsOfItsType) {
  in_every_setting([](const loop_options& options) {
    std::atomic<int> calls{0};
    const auto visit = [&](std::int64_t) { ++calls; };
    parallel_for(INT64_MAX - 100, INT64_MAX, visit, options);
    parallel_for(INT64_MIN, INT64_MIN + 100, visit, options);
    EXPECT_EQ(calls, 200);
  });
}

TEST(Range, IsEmptyWhenReversedByValue) {
  const auto never = [](auto) { ADD_FAILURE(); };
  parallel_for(0, -1, never);
  parallel_for(std::size_t{0}, -1, never);
  parallel_for(UINT64_MAX, INT64_MIN, never);
}

// These would run for hours if the loop went on.
TEST(Loop, AThrowAtTheFirstIndexEndsAHugeLoop) {
  in_every_setting([](const loop_options& options) {
    std::atomic<std::int64_t> last{0};
    const auto body = [&](std::int64_t i) {
      if (i == 0) throw failure{4};
      last.store(i, std::memory_order_relaxed);
      return 0;
    };
    EXPECT_EQ(code_of([&] { parallel_for(0, endless, body, options); }), 4);
    EXPECT_EQ(code_of([&] { return parallel_reduce(0, endless, 0, body, std::plus<>{}, options); }),
              4);
    EXPECT_TRUE(loop_is_exact(100, options));
  });
}

TEST(Loop, AStopEndsAHugeLoopAndIsReported) {
  in_every_setting([](loop_options options) {
    std::stop_source source;
    options.stop = source.get_token();
    const auto body = [&](std::int64_t) { source.request_stop(); };
    EXPECT_TRUE(throws<cancelled>([&] { parallel_for(0, endless, body, options); }));
  });
}

// The call site has learned that its items cost nothing, and then they stop being free.
TEST(Loop, AStopEndsAHugeLoopAtACallSiteThatWasCheap) {
  pool{2}.run([] {
    std::stop_source source;
    const auto run = [&](std::int64_t items, bool stops) {
      const auto body = [&source, stops](std::int64_t) {
        if (stops) source.request_stop();
      };
      return try_parallel_for(0, items, body, {.stop = source.get_token()});
    };
    for (int round = 0; round < 100; ++round) ASSERT_EQ(run(100'000, false), status::done);
    EXPECT_EQ(run(endless, true), status::cancelled);
  });
}

TEST(Loop, AStopBeforeTheStartRunsNothing) {
  std::stop_source source;
  source.request_stop();
  const loop_options stopped{.stop = source.get_token()};
  const auto never = [](auto...) { return ADD_FAILURE(), 0; };
  int total = 5;
  EXPECT_EQ(try_parallel_for_slices(0, 9, never, stopped), status::cancelled);
  EXPECT_EQ(try_parallel_reduce(0, 9, total, never, std::plus<>{}, stopped), status::cancelled);
  EXPECT_EQ(total, 5);
}

TEST(Loop, AnInnerLoopWithoutTheTokenCompletes) {
  in_every_setting([](loop_options options) {
    std::stop_source source;
    options.stop = source.get_token();
    const auto outer = [&](int) {
      source.request_stop();
      EXPECT_TRUE(loop_is_exact(1000));
    };
    EXPECT_EQ(try_parallel_for(0, 8, outer, options), status::cancelled);
  });
}

TEST(Loop, OneOfManyExceptionsArrivesAndNoneLeaks) {
  in_every_setting([](const loop_options& options) {
    using error = std::shared_ptr<ledger::entry>;
    ledger errors;
    const auto body = [&](int) { throw std::make_shared<ledger::entry>(errors.open()); };
    EXPECT_THROW(parallel_for(0, 1000, body, options), error);
    EXPECT_EQ(errors.alive(), 0);
  });
}

}  // namespace
}  // namespace filch::test

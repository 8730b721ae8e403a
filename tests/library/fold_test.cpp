// parallel_fold.
#include <gtest/gtest.h>

#include <limits>
#include <utility>

#include "support/support.hpp"

namespace filch::test {
namespace {

using list = std::vector<int>;

constexpr auto no_items = [] { return list(); };
constexpr auto append_list = [](list& into, list&& next) {
  into.insert(into.end(), next.begin(), next.end());
};

void append_range(list& total, int begin, int end) {
  for (int i = begin; i < end; ++i) total.push_back(i);
}

list serial_list(int begin, int end) {
  list all;
  append_range(all, begin, end);
  return all;
}

// Holds item 0 until another thread has run a slice, so that the work changes hands.
class hand_over {
 public:
  void at(int begin) { begin == 0 ? taken_.wait() : taken_.arrive(); }

 private:
  countdown taken_;
};

TEST(Fold, KeepsTheOrderOfTheRangeWithAnyOptions) {
  const auto add = [](list& total, int begin, int end) {
    if (begin % 16 == 0) std::this_thread::sleep_for(std::chrono::microseconds(50));
    append_range(total, begin, end);
  };
  for (const int threads : {1, 2, 4, 16}) {
    for (const bool is_pinned : {false, true}) {
      if (is_pinned && !placement_is_supported()) continue;
      if (is_pinned && std::cmp_greater(threads, default_size().affinity)) continue;
      pool workers{pool_options{.threads = threads, .placement = {.pin = is_pinned}}};
      for (const schedule how : schedules) {
        for (const int end : {-9, -3, -2, 4, 500}) {
          for (const auto& [grain, most] : {std::pair(0, 0), {7, 0}, {0, 3}}) {
            const loop_options options{.schedule = how, .grain = grain, .max_threads = most};
            const auto fold = [&] {
              return parallel_fold(-3, end, no_items, add, append_list, options);
            };
            ASSERT_EQ(workers.run(fold), serial_list(-3, end)) << threads << " threads";
          }
        }
      }
    }
  }
}

TEST(Fold, MakesATotalOnlyWhenWorkChangesHands) {
  for (const int threads : {1, 4, 16}) {
    for (const schedule how : schedules) {
      pool workers{threads};
      std::atomic<std::uint64_t> made{0};
      const auto make = [&] { return ++made, list(); };
      const auto fold = [&] {
        return parallel_fold(0, 200'000, make, append_range, append_list, {.schedule = how});
      };
      EXPECT_EQ(workers.run(fold), serial_list(0, 200'000));
      EXPECT_LE(made, 1 + workers.stats().steals + workers.stats().offers);
    }
  }
}

TEST(Fold, StaysWithinMaxThreads) {
  pool workers{16};
  high_water at_once;
  const auto add = [&](list& total, int begin, int end) {
    at_once.enter();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    append_range(total, begin, end);
    at_once.leave();
  };
  workers.run([&] {
    EXPECT_EQ(parallel_fold(0, 100, no_items, add, append_list, {.max_threads = 3}).size(), 100U);
  });
  EXPECT_LE(at_once.most(), 3);
}

TEST(Fold, ATotalMayBeLargerThanAWorkersStack) {
  struct alignas(256) large {
    std::array<std::uint8_t, std::size_t{4} << 20> counts{};
  };
  pool workers{pool_options{.threads = 2, .stack_size = 1 << 20}};
  hand_over second;
  const auto add = [&](large& total, int begin, int end) {
    second.at(begin);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&total) % alignof(large), 0U);
    for (int i = begin; i < end; ++i) ++total.counts.at(static_cast<std::size_t>(i));
  };
  const auto merge = [](large& into, large&& next) { into.counts[1] = next.counts[1]; };
  const auto total = std::make_unique<large>();
  const auto fold = [&] {
    return try_parallel_fold(0, 2, *total, [] { return large(); }, add, merge);
  };
  EXPECT_EQ(workers.run(fold), status::done);
  EXPECT_EQ(total->counts[0] + total->counts[1], 2);
}

TEST(Fold, AnErrorInAnyStepArrivesAndEveryTotalIsDestroyed) {
  enum step { making, adding, merging, none };
  for (const step failing : {making, adding, merging, none}) {
    pool workers{4};
    ledger totals;
    hand_over second;
    loop_history fresh;
    const auto pass = [failing](step now) {
      if (now == failing) throw failure{now};
    };
    std::atomic<int> made{0};
    const auto make = [&] {
      if (++made > 1) second.at(1), pass(making);
      return totals.open();
    };
    const auto add = [&](ledger::entry&, int begin, int) {
      begin == 0 ? second.at(0) : pass(adding);
    };
    const auto merge = [&](ledger::entry&, ledger::entry&&) { pass(merging); };
    const auto fold = [&] {
      static_cast<void>(parallel_fold(0, 2, make, add, merge, {.history = &fresh}));
    };
    EXPECT_EQ(code_of([&] { workers.run(fold); }), failing == none ? -1 : failing);
    EXPECT_EQ(totals.alive(), 0);
  }
}

TEST(Fold, AStopEndsAVastRangeAndIsReported) {
  pool workers{4};
  std::stop_source source;
  const auto make = [] { return 0; };
  const auto add = [&](int& total, std::int64_t, std::int64_t) { ++total, source.request_stop(); };
  const auto merge = [](int& into, int next) { into += next; };
  using limits = std::numeric_limits<std::int64_t>;
  const loop_options options{.stop = source.get_token()};
  workers.run([&] {
    int total = 0;
    EXPECT_EQ(try_parallel_fold(limits::min(), limits::max(), total, make, add, merge, options),
              status::cancelled);
    EXPECT_THROW(static_cast<void>(parallel_fold(0, 1, make, add, merge, options)), cancelled);
    EXPECT_EQ(try_parallel_fold(0, 1, total, make, add, merge, {.grain = -1}),
              status::invalid_argument);
  });
}

TEST(Fold, TheCallersTotalComesFirstAndOnce) {
  pool workers{4};
  list total{-2, -1};
  workers.run([&] {
    EXPECT_EQ(try_parallel_fold(0, 50'000, total, no_items, append_range, append_list),
              status::done);
  });
  EXPECT_EQ(total, serial_list(-2, 50'000));
}

}  // namespace
}  // namespace filch::test

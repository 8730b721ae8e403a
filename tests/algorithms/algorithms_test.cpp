// The algorithms on ranges but for the sorts, and per_thread.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <deque>
#include <functional>
#include <list>
#include <numeric>
#include <ranges>
#include <set>
#include <stdexcept>

#include "filch/algorithm.hpp"
#include "numbers.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

// ---- What is refused

template <class Range>
concept can_visit = requires(Range& range) { parallel_for_each(range, [](auto&&) {}); };
template <class Out>
concept can_transform_to =
    requires(numbers in, Out out) { parallel_transform(in, out, std::logical_not<>{}); };
template <class Out>
concept can_scan_to = requires(numbers in, Out out) { parallel_inclusive_scan(in, out); };
template <class Out>
concept can_copy_to =
    requires(numbers in, Out out) { parallel_copy_if(in, out, std::logical_not<>{}); };

using bits = std::vector<bool>;
static_assert(can_visit<numbers> && can_visit<std::list<int>> && !can_visit<bits>);
static_assert(can_transform_to<bool*> && !can_transform_to<bits::iterator>);
static_assert(can_scan_to<int*> && !can_scan_to<bits::iterator> && !can_scan_to<const int*>);
static_assert(can_copy_to<int*> && !can_copy_to<bits::iterator>);
static_assert(!can_copy_to<std::back_insert_iterator<numbers>>);
static_assert(!detail::is_proxy<std::tuple<int&, long>, std::tuple<int, long>>);
static_assert(detail::is_proxy<std::pair<int&, bits::reference>, std::pair<int, bool>>);
static_assert(std::ranges::forward_range<const per_thread<int>>);

// ---- Loops over ranges

// Runs every algorithm that only reads, on a range that holds 0 to size - 1.
template <class Range>
void expect_reads_right(Range&& range, int size) {
  const numbers expected = counting(static_cast<std::size_t>(size));
  std::deque<int> out(expected.size());
  parallel_for_each(range, [&](int x) { out[static_cast<std::size_t>(x)] += x; });
  EXPECT_TRUE(std::ranges::equal(out, expected));

  EXPECT_TRUE(parallel_transform(range, out.rbegin(), std::identity{}) == out.rend());
  EXPECT_TRUE(std::equal(out.rbegin(), out.rend(), expected.begin()));
  EXPECT_EQ(parallel_transform_reduce(range, 7, std::plus<>{}, std::identity{}),
            7 + size * (size - 1) / 2);

  EXPECT_TRUE(parallel_inclusive_scan(range, out.begin()) == out.end());
  EXPECT_TRUE(std::ranges::equal(out, expected, {}, {}, [](int x) { return x * (x + 1) / 2; }));

  const auto kept = parallel_copy_if(range, out.begin(), [](int x) { return x % 3 == 0; });
  EXPECT_TRUE(std::equal(out.begin(), kept, expected.begin(), expected.begin() + (size + 2) / 3,
                         [](int got, int i) { return got == 3 * i; }));

  for (const int wanted : {0, size / 2, size}) {
    const auto found = parallel_find_if(range, [=](int x) { return x >= wanted; });
    EXPECT_EQ(std::ranges::distance(std::ranges::begin(range), found), wanted);
  }
}

TEST(Algorithms, ReadContainersOfEveryKind) {
  in_every_pool([] {
    for (const int size : {0, 1, 2, 9, 3001}) {
      const numbers all = counting(static_cast<std::size_t>(size));
      expect_reads_right(all, size);
      expect_reads_right(std::list<int>(all.begin(), all.end()), size);
    }
  });
}

// Clang before 16 cannot compile libstdc++'s views.
#if !defined(__clang__) || __clang_major__ >= 16 || defined(_LIBCPP_VERSION)
TEST(Algorithms, ReadViews) {
  pool{3}.run([] {
    const auto is_even = [](std::int64_t x) { return x % 2 == 0; };
    const auto half = [](std::int64_t x) { return static_cast<int>(x / 2); };
    expect_reads_right(std::views::iota(std::int64_t{0}, std::int64_t{4000}) |
                           std::views::filter(is_even) | std::views::transform(half),
                       2000);

    const auto vast = std::views::iota(std::uint64_t{0}, UINT64_MAX);
    EXPECT_EQ(*parallel_find_if(vast, [](std::uint64_t x) { return x >= 5000; }), 5000U);

    numbers all = counting(100);
    parallel_sort(all | std::views::drop(50) | std::views::reverse);
    EXPECT_TRUE(all[49] == 49 && all[50] == 99 && all[99] == 50);
  });
}

TEST(Algorithms, CopyIfMovesOnlyWhatItKeeps) {
  std::vector<std::unique_ptr<int>> in(1000);
  for (int i = 0; auto& one : in) one = std::make_unique<int>(i++);
  std::vector<std::unique_ptr<int>> out(500);
  const auto moving = in | std::views::transform([](auto& x) -> auto&& { return std::move(x); });
  EXPECT_TRUE(parallel_copy_if(moving, out.begin(), [](auto& x) { return *x % 2 == 1; }) ==
              out.end());
  for (std::size_t i = 0; i < 500; ++i) {
    EXPECT_TRUE(in[2 * i] && !in[2 * i + 1] && std::cmp_equal(*out[i], 2 * i + 1));
  }
}
#endif

bool is_negative(int x) { return x < 0; }
void negate(int& x) { x = -x; }

TEST(Algorithms, TakeArraysBitsFunctionsAndMembers) {
  int array[] = {1, 3, 2};  // NOLINT(modernize-avoid-c-arrays)
  parallel_for_each(array, negate);
  parallel_stable_sort(array);
  EXPECT_TRUE(std::ranges::equal(array, numbers{-3, -2, -1}));
  EXPECT_EQ(parallel_find_if(array, is_negative), &array[0]);

  bits flags(1000);
  flags[700] = flags[900] = true;
  EXPECT_EQ(parallel_find_if(flags, [](bool set) { return set; }) - flags.begin(), 700);
  EXPECT_EQ(parallel_transform_reduce(flags, 0, std::plus<>{}, std::identity{}), 2);

  const std::vector<failure> records{{4}, {5}};
  EXPECT_EQ(parallel_transform_reduce(records, 1, std::multiplies<>{}, &failure::code), 20);
}

TEST(Algorithms, TakeMoveOnlyCallablesAndValues) {
  ledger book;
  {
    const auto owning = [&](auto call) {
      return thread_safe([call, entry = book.open()](auto&&... x) mutable { return call(x...); });
    };
    using box = std::unique_ptr<int>;
    numbers all = shuffled(500);
    std::vector<box> boxes(all.size());
    parallel_transform(all, boxes.begin(), owning([](int x) { return std::make_unique<int>(x); }));
    parallel_for_each(boxes, owning([](box& x) { ++*x; }));
    EXPECT_EQ(**parallel_find_if(boxes, owning([](box& x) { return *x == 500; })), 500);
    const box most =
        parallel_transform_reduce(boxes, std::make_unique<int>(0),
                                  owning([](box& a, box& b) { return std::move(*a < *b ? b : a); }),
                                  owning([](box& x) { return std::move(x); }));
    EXPECT_EQ(*most, 500);
    parallel_exclusive_scan(all, all.begin(), 0, owning(std::bit_or<>{}));
    EXPECT_EQ(all.back(), 511);
  }
  EXPECT_EQ(book.alive(), 0);
}

TEST(Algorithms, KeepOperandsInOrder) {
  std::vector<std::string> words;
  for (const int number : counting(300)) words.push_back(std::to_string(number));
  std::vector<std::string> prefixes{">"};
  for (const std::string& word : words) prefixes.push_back(prefixes.back() + word);

  in_every_pool([&] {
    // A grain of 1 makes three windows.
    for (const int grain : {0, 1, 7, 1000}) {
      const loop_options options{.schedule = schedules.at(static_cast<std::size_t>(grain % 3)),
                                 .grain = grain};
      EXPECT_EQ(
          parallel_transform_reduce(words, prefixes[0], std::plus<>{}, std::identity{}, options),
          prefixes.back());
      auto out = words;
      parallel_exclusive_scan(out, out.begin(), prefixes[0], options);
      EXPECT_TRUE(std::equal(out.begin(), out.end(), prefixes.begin()));
      out = words;
      parallel_inclusive_scan(out, out.begin(), std::plus<>{}, prefixes[0], options);
      EXPECT_TRUE(std::equal(out.begin(), out.end(), prefixes.begin() + 1));
      out = words;
      out[0] = prefixes[1];
      parallel_inclusive_scan(out, out.begin(), std::plus<>{}, options);
      EXPECT_TRUE(std::equal(out.begin(), out.end(), prefixes.begin() + 1));
    }
  });
}

TEST(Algorithms, KeepFloatingPointOperandsInOrder) {
  const auto first_nonzero = [](float a, float b) { return a != 0 ? a : b; };
  for (std::size_t first = 0; first < 40; ++first) {
    std::vector<float> all(40);
    std::iota(all.begin() + static_cast<int>(first), all.end(), 1.F);
    EXPECT_EQ(parallel_transform_reduce(all, 0.F, first_nonzero, std::identity{}, {.grain = 40}),
              1);
  }
}

TEST(Algorithms, GiveTheSameBitsOnAnyThreadsInTheCallersRoundingMode) {
  std::vector<float> in;
  for (const int x : drawn(20'000, 1 << 20))
    in.push_back(std::ldexp(static_cast<float>(x), x % 30));
  const auto results = [&](const loop_options& options) {
    std::vector<float> out(in.size());
    parallel_inclusive_scan(in, out.begin(), options);
    out.push_back(parallel_transform_reduce(in, 0.F, std::plus<>{}, std::identity{}, options));
    return out;
  };
  const auto to_nearest = results({});
  std::fesetround(FE_UPWARD);
  const auto upward = results({.max_threads = 1});
  EXPECT_TRUE(upward != to_nearest);
  in_every_pool([&] {
    for (const schedule how : schedules) EXPECT_TRUE(results({.schedule = how}) == upward);
  });
  std::fesetround(FE_TONEAREST);
}

TEST(Algorithms, CopyIfAsksOnceAndCountsEachItemOnce) {
  const numbers in = drawn(10'000, 100);
  in_every_pool([&] {
    for (const auto& [grain, limit] : {std::pair{0, 50}, {3, 10}, {700, 100}, {0, 0}}) {
      const auto is_low = [most = limit](int x) { return x < most; };
      numbers expected;
      std::copy_if(in.begin(), in.end(), std::back_inserter(expected), is_low);
      std::atomic<std::uint64_t> asked{0};
      std::atomic<std::uint64_t> progress{0};
      numbers out(expected.size());
      const auto end = parallel_copy_if(in, out.begin(), [&](int x) { return ++asked, is_low(x); },
                                        {.grain = grain, .progress = &progress});
      EXPECT_TRUE(end == out.end() && out == expected);
      EXPECT_TRUE(asked == in.size() && progress == in.size());
    }
  });
}

TEST(Algorithms, FindIfReturnsTheFirstMatchThoughALaterOneIsSeenFirst) {
  const numbers all = counting(1000);
  countdown later_seen;
  const auto matches = [&](int x) {
    if (x == 10) later_seen.wait();
    if (x == 900) later_seen.arrive();
    return x == 10 || x == 900;
  };
  pool{2}.run(
      [&] { EXPECT_EQ(*parallel_find_if(all, matches, {.schedule = schedule::fixed}), 10); });
}

TEST(Algorithms, FindIfStopsEarly) {
  const numbers all = counting(many);
  in_every_pool([&] {
    for (const int wanted : {0, 1023, 1024, 20'000}) {
      std::atomic<int> asked{0};
      EXPECT_EQ(*parallel_find_if(all, [&](int x) { return ++asked, x == wanted; }), wanted);
      EXPECT_LE(asked, wanted * 3 / 2 + 1024);
    }
  });
}

// Each algorithm that takes `loop_options`, calling `hook` from its callable.
using loop_call = std::function<void(numbers&, const std::function<int()>&, const loop_options&)>;
std::vector<loop_call> loop_algorithms() {
  return {[](numbers& all, auto& hook, auto& options) {
            parallel_for_each(all, [&](int) { hook(); }, options);
          },
          [](numbers& all, auto& hook, auto& options) {
            parallel_transform(all, all.begin(), [&](int) { return hook(); }, options);
          },
          [](numbers& all, auto& hook, auto& options) {
            all[0] = parallel_transform_reduce(
                all, 0, std::plus<>{}, [&](int) { return hook(); }, options);
          },
          [](numbers& all, auto& hook, auto& options) {
            parallel_inclusive_scan(all, all.begin(), [&](int, int) { return hook(); }, options);
          },
          [](numbers& all, auto& hook, auto& options) {
            parallel_copy_if(all, numbers(all).begin(), [&](int) { return hook() != 0; }, options);
          },
          [](numbers& all, auto& hook, auto& options) {
            *parallel_find_if(all, [&](int) { return hook() != 0; }, options) = 0;
          }};
}

TEST(Algorithms, ReportErrorsStopsAndBadOptions) {
  in_every_pool([] {
    for (const loop_call& call : loop_algorithms()) {
      numbers all = counting(3000);
      numbers none;
      std::atomic<int> calls{0};
      const auto fails = [&] { return ++calls == 2000 ? throw failure{5} : 0; };
      EXPECT_EQ(code_of([&] { call(all, fails, {}); }), 5);

      std::stop_source source;
      const auto stops = [&] { return source.request_stop(), 0; };
      EXPECT_THROW(call(all, stops, {.stop = source.get_token()}), cancelled);

      calls = 0;
      for (numbers* range : {&all, &none}) {
        EXPECT_THROW(call(*range, fails, {.stop = source.get_token()}), cancelled);
        EXPECT_TRUE(throws<std::invalid_argument>([&] { call(*range, fails, {.grain = -1}); },
                                                  "the grain is negative"));
      }
      EXPECT_EQ(calls, 0);
    }
  });
}

// ---- per_thread

TEST(PerThread, BuildsOneValueForEachThreadAcrossNestedLoopsAndPools) {
  struct scratch {
    std::thread::id owner = std::this_thread::get_id();
    int uses = 0;
    std::mutex immovable{};
  };
  pool outer{3};
  pool inner{2};
  std::atomic<std::size_t> built{0};
  per_thread state([&, move_only = std::unique_ptr<int>()] { return ++built, scratch{}; });
  const auto use = [&](int) {
    scratch& mine = state.local();
    EXPECT_EQ(mine.owner, std::this_thread::get_id());
    ++mine.uses;
  };
  EXPECT_TRUE(state.empty());
  // More callers than either pool's size, all alive until the last has finished.
  countdown finished(6);
  on_threads(6, [&](std::size_t) {
    use(0);
    outer.run([&] {
      parallel_for(0, 10, [&](int) {
        parallel_for(0, 10, use);
        inner.run([&] { parallel_for(0, 10, use); });
      });
    });
    finished.arrive_and_wait();
  });

  std::set<std::thread::id> owners;
  int uses = 0;
  for (const scratch& one : std::as_const(state)) {
    owners.insert(one.owner);
    uses += one.uses;
  }
  EXPECT_EQ(uses, 6 * 201);
  EXPECT_TRUE(built >= 6 && owners.size() == built && state.size() == built);
}

TEST(PerThread, KeepsApartThreadsThatArriveAtOnce) {
  constexpr std::size_t threads = 40;
  countdown building(threads);
  // Every thread has found the same empty link before any fills it.
  per_thread<std::size_t> state([&] { return building.arrive_and_wait(), 0; });
  on_threads(threads, [&](std::size_t i) {
    state.local() = i;
    EXPECT_EQ(state.local(), i);
  });
  EXPECT_EQ(std::set(state.begin(), state.end()).size(), threads);
}

TEST(PerThread, TriesAgainAfterAFailureAndDestroysWhatItBuilt) {
  ledger book;
  {
    bool fails = true;
    per_thread state([&] { return std::exchange(fails, false) ? throw failure{2} : book.open(); });
    EXPECT_EQ(code_of([&] { state.local(); }), 2);
    EXPECT_TRUE(state.empty());
    EXPECT_TRUE(state.local() && book.alive() == 1);
    state.clear();
    EXPECT_TRUE(state.empty() && book.alive() == 0);
    EXPECT_TRUE(state.local() && book.alive() == 1);
  }
  EXPECT_EQ(book.alive(), 0);
  EXPECT_EQ(per_thread<int>().local(), 0);
}

}  // namespace
}  // namespace filch::test

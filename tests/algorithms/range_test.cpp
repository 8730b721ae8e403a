// Loops and reductions over a user's own splittable range.
#include <algorithm>
#include <atomic>
#include <functional>
#include <stop_token>
#include <string>

#include "numbers.hpp"

namespace filch::test {
namespace {

// It splits unevenly, cannot be assigned, and has a tag of its own, as a range for oneTBB has.
struct other_split {};
struct stretch {
  stretch(int first, int last, int shortest = 1) : begin(first), end(last), grain(shortest) {}
  stretch(stretch& left, other_split)
      : begin(left.end - std::max((left.end - left.begin) / 3, 1)),
        end(left.end),
        grain(left.grain) {
    left.end = begin;
  }
  [[nodiscard]] bool empty() const { return begin == end; }
  [[nodiscard]] bool is_divisible() const { return end - begin > grain; }

  int begin;
  int end;
  const int grain;
};

// Splitting it does the work, so it must happen once for each range.
struct unsorted {
  unsorted(int* first, int* last) : begin(first), end(last) {}
  unsorted(unsorted& left, split_off)
      : begin(left.begin + (left.end - left.begin) / 2), end(left.end) {
    std::nth_element(left.begin, begin, end);
    left.end = begin;
  }
  [[nodiscard]] bool empty() const { return begin == end; }
  [[nodiscard]] bool is_divisible() const { return end - begin > 50; }

  int* begin;
  int* end;
};

static_assert(splittable_range<const stretch&> && splittable_range<unsorted>);
static_assert(!splittable_range<numbers>);

std::string text_of(const stretch& piece) {
  std::string text;
  for (int i = piece.begin; i < piece.end; ++i) text += std::to_string(i) + ' ';
  return text;
}

TEST(Range, PiecesCoverItOnce) {
  in_small_and_large_pools([] {
    for (const int size : {0, 1, 2, 200, 20'000}) {
      numbers runs(static_cast<std::size_t>(size));
      const stretch whole(0, size);
      parallel_for(whole, [&](const stretch& piece) {
        EXPECT_FALSE(piece.empty());
        if (size == 200) linger();
        for (int i = piece.begin; i < piece.end; ++i) ++runs.begin()[i];
      });
      EXPECT_EQ(runs, numbers(runs.size(), 1));
    }
  });
}

TEST(Range, SplitsToTheEndOnlyIfGivenAGrain) {
  std::atomic<std::uint64_t> pieces{0};
  const auto nothing = [](stretch&) {};
  parallel_for(stretch(0, 2'000'000'000), nothing, {.progress = &pieces});
  EXPECT_EQ(pieces.exchange(0), 4096U);
  const loop_options to_the_end{.grain = 1, .progress = &pieces};
  parallel_for(stretch(0, 10'000), nothing, to_the_end);
  EXPECT_EQ(pieces, 10'000U);
}

TEST(Range, MaySortAsItSplits) {
  in_small_and_large_pools([] {
    numbers all = shuffled(5000);
    parallel_for(unsorted(all.data(), all.data() + all.size()),
                 [](unsorted piece) { std::sort(piece.begin, piece.end); });
    EXPECT_EQ(all, counting(5000));
  });
}

TEST(Range, ReducesInOrderWithEitherBody) {
  in_small_and_large_pools([] {
    const stretch whole(0, 500, 7);
    const auto append = [](const stretch& piece, const std::string& start) {
      linger();
      return start + text_of(piece);
    };
    for (const schedule how : schedules) {
      const loop_options options{.schedule = how};
      EXPECT_EQ(parallel_reduce(whole, std::string(">"), text_of, std::plus<>{}, options),
                '>' + text_of(whole));
      EXPECT_EQ(parallel_reduce(whole, std::string(), append, std::plus<>{}, options),
                text_of(whole));
    }
    EXPECT_EQ(parallel_reduce(stretch(3, 3), std::string(">"), text_of, std::plus<>{}), ">");
  });
}

TEST(Range, ErrorsAndStopsArrive) {
  const auto fail = [](const stretch&) { throw failure{3}; };
  EXPECT_EQ(code_of([&] { parallel_for(stretch(0, 99), fail); }), 3);
  std::stop_source source;
  source.request_stop();
  const loop_options stopped{.stop = source.get_token()};
  EXPECT_EQ(try_parallel_for(stretch(0, 99), fail, stopped), status::cancelled);
  EXPECT_EQ(try_parallel_for(stretch(0, 0), fail, stopped), status::cancelled);
  EXPECT_EQ(try_parallel_for(stretch(0, 99), fail, {.grain = -1}), status::invalid_argument);
  std::string total = ">";
  EXPECT_EQ(try_parallel_reduce(stretch(0, 99), total, text_of, std::plus<>{}, stopped),
            status::cancelled);
  EXPECT_EQ(total, ">");
}

}  // namespace
}  // namespace filch::test

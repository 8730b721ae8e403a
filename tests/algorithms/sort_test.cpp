// parallel_sort and parallel_stable_sort.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <limits>
#include <list>
#include <numeric>

#include "filch/algorithm.hpp"
#include "numbers.hpp"
#include "support/faults.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

using any_order = std::function<bool(int, int)>;

template <class Range>
concept can_sort = requires(Range& range) { parallel_sort(range); };

static_assert(can_sort<numbers> && !can_sort<const numbers>);
static_assert(!can_sort<std::vector<bool>> && !can_sort<std::list<int>>);

bool holds_each_index_once(const numbers& all) {
  numbers seen(all.size());
  for (const int one : all) ++seen.at(static_cast<std::size_t>(one));
  return seen == numbers(all.size(), 1);
}

// Elements that cannot be copied or made from nothing, and that show when they were moved from.
class token {
 public:
  explicit token(int value) : value_(value) {}
  token(token&& other) noexcept : value_(std::exchange(other.value_, -1)) {}
  token& operator=(token&& other) noexcept {
    value_ = other.value_;
    other.value_ = -1;
    return *this;
  }
  operator int() const { return value_; }

 private:
  int value_;
};

// Both sorts, on the elements that they copy freely and on those that they do not.
struct sorter {
  // `all` gets the elements back whatever happens.
  void operator()(numbers& all, const any_order& less, const sort_options& options = {}) const {
    const auto sort = [&](auto& range) {
      stable ? parallel_stable_sort(range, less, options) : parallel_sort(range, less, options);
    };
    if (!as_tokens) return sort(all);
    std::deque<token> tokens(all.begin(), all.end());
    const auto give_back = [&](std::deque<token>*) { std::ranges::copy(tokens, all.begin()); };
    const std::unique_ptr<std::deque<token>, decltype(give_back)> guard(&tokens, give_back);
    sort(tokens);
  }

  bool stable;
  bool as_tokens;
};

class Sorts : public testing::TestWithParam<int> {
 protected:
  const sorter sort{GetParam() / 2 == 1, GetParam() % 2 == 1};
};

constexpr std::array sorter_names{"Numbers", "Tokens", "StableNumbers", "StableTokens"};
INSTANTIATE_TEST_SUITE_P(, Sorts, testing::Range(0, 4),
                         [](const auto& which) { return sorter_names.at(which.index); });

std::vector<numbers> patterns(std::size_t size) {
  const auto made = [size](const std::function<std::size_t(std::size_t)>& key) {
    numbers all(size);
    for (std::size_t i = 0; i < size; ++i) all[i] = static_cast<int>(key(i));
    return all;
  };
  return {shuffled(size),
          drawn(size, 5),
          counting(size),
          made([=](auto i) { return size - i; }),
          made([=](auto i) { return (size - i) / 2; }),
          made([=](auto) { return 0; }),
          made([=](auto i) { return std::min(i, size - i); }),
          made([=](auto i) { return i % 64; }),
          made([=](auto i) { return (i + 1) % size; }),
          made([=](auto i) { return i + 2 == size ? 0 : size - i; })};
}

// Sorts indices by their keys, checks the result, and returns it.
numbers expect_sorts(const sorter& sort, const numbers& keys) {
  const auto less = [key = keys.data()](int a, int b) { return key[a] < key[b]; };
  numbers order = counting(keys.size());
  sort(order, less);
  EXPECT_TRUE(holds_each_index_once(order));
  EXPECT_TRUE(std::ranges::is_sorted(order, [&](int a, int b) {
    return less(a, b) || (sort.stable && !less(b, a) && a < b);
  })) << keys.size();
  return order;
}

TEST_P(Sorts, SortEveryPattern) {
  pool{3}.run([&] {
    for (const int size : {0, 1, 2, 3, 16, 17, 18, 63, 64, 65, 66, 129, 500, 4200}) {
      for (const numbers& keys : patterns(static_cast<std::size_t>(size))) expect_sorts(sort, keys);
    }
  });
}

TEST_P(Sorts, GiveTheSameOrderOnAnyThreads) {
  const numbers keys = drawn(sort.stable || sort.as_tokens ? 9000 : many, 6);
  const numbers alone = pool{1}.run([&] { return expect_sorts(sort, keys); });
  EXPECT_TRUE(pool{8}.run([&] { return expect_sorts(sort, keys); }) == alone);
}

TEST_P(Sorts, TakeOnePassOverOrderedInputAndMissNoBreakInIt) {
  for (const bool falling : {false, true}) {
    const auto less = [=](int a, int b) { return falling ? b < a : a < b; };
    numbers all = counting(9000);
    std::atomic<int> calls{0};
    sort(all, [&](int a, int b) { return ++calls, less(a, b); });
    EXPECT_TRUE(std::ranges::is_sorted(all, less));
    EXPECT_LE(calls, 9002);

    for (const std::size_t at : {63U, 64U, 128U, 192U, 199U, 8999U}) {
      all = counting(9000);
      std::swap(all[at - 1], all[at]);
      if (at < 200) all.resize(200);
      sort(all, less);
      EXPECT_TRUE(std::ranges::is_sorted(all, less)) << at;
    }
  }
}

// As McIlroy's adversary does, this gives an element its value only when it must, and makes each
// pivot nearly the least. It also answers a look for order with a break.
TEST_P(Sorts, TakeNLogNAgainstAnAdversary) {
  constexpr int size = 4096;
  constexpr int log_size = 12;
  numbers values(size, size);
  values[0] = 0;  // so that the input does not simply fall
  int next_value = 1;
  int last_right = -1;
  int calls = 0;
  std::mutex mutex;
  const auto less = [&, value = values.data()](int a, int b) {
    const std::lock_guard lock(mutex);
    ++calls;
    const bool is_pivot = std::exchange(last_right, b) == b;
    if (value[a] == size && value[b] == size) value[is_pivot ? b : a] = next_value++;
    return value[a] < value[b];
  };
  numbers order = counting(size);
  pool{1}.run([&] { sort(order, less); });
  EXPECT_TRUE(
      std::ranges::is_sorted(order, {}, [value = values.data()](int i) { return value[i]; }));
  EXPECT_LE(calls, 5 * size * log_size);
  if (!sort.stable) {
    EXPECT_GE(calls, 2 * size * log_size) << "the adversary did not spoil the pivots";
  }
}

TEST_P(Sorts, SurviveComparisonsThatAreNoOrder) {
  std::atomic<std::uint64_t> calls{0};
  const any_order coin = [&](int, int) { return random_source(++calls).one_in(2); };
  const any_order ties = [](int a, int b) { return a % 3 <= b % 3; };
  const any_order nearly_always = [](int a, int b) { return a % 7 != 0 || b % 5 != 0; };
  for (const any_order& less : {coin, ties, nearly_always}) {
    numbers all = shuffled(2500);
    sort(all, less);
    EXPECT_TRUE(holds_each_index_once(all));
  }
}

TEST_P(Sorts, LoseNoElementToAnExceptionOrAStop) {
  pool{3}.run([&] {
    for (const std::size_t size : {std::size_t{40}, std::size_t{4200}, many}) {
      const numbers start = shuffled(size);
      // At each comparison of a short sort, all through a longer one, and early in a long one.
      const int step = size == 40 ? 1 : 6007;
      const int last = size == many ? 2 * step : std::numeric_limits<int>::max();
      for (int fatal = step; fatal <= last; fatal += step) {
        const bool by_stop = fatal % 2 == 0;
        std::stop_source source;
        std::atomic<int> calls{0};
        const auto less = [&](int a, int b) {
          if (++calls == fatal && !(by_stop && source.request_stop())) throw failure{};
          return a < b;
        };
        numbers all = start;
        const auto run = [&] { sort(all, less, {.stop = source.get_token()}); };
        const bool threw = by_stop ? throws<cancelled>(run) : code_of(run) == 0;
        ASSERT_EQ(threw, calls >= fatal);
        ASSERT_TRUE(holds_each_index_once(all)) << size << " elements, call " << fatal;
        if (!threw) break;
        // The thread that failed may be slow to say so, but a stop is seen at once.
        ASSERT_TRUE(!by_stop || size != many || !std::ranges::is_sorted(all));
      }
    }
  });
}

TEST_P(Sorts, DoNothingIfAlreadyStopped) {
  std::stop_source source;
  source.request_stop();
  for (numbers all : {numbers{}, shuffled(100)}) {
    EXPECT_THROW(sort(all, std::less<>{}, {.stop = source.get_token()}), cancelled);
    EXPECT_TRUE(all == shuffled(all.size()));
  }
}

TEST_P(Sorts, ShareAShortSortOfSlowComparisons) {
  pool workers{2};
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> shared{false};
  // Slow until a worker has come, which it has any number of sorts to do.
  const auto less = [&](int a, int b) {
    if (std::this_thread::get_id() != caller) shared = true;
    if (!shared) std::this_thread::sleep_for(std::chrono::microseconds(20));
    return a < b;
  };
  while (!shared) {
    numbers all = shuffled(60);
    workers.run([&] { sort(all, less); });
    ASSERT_TRUE(all == counting(60));
  }
}

TEST(Algorithms, PartitionInBlocksAtAnyBoundary) {
  const numbers start = shuffled(40'000);
  const std::stop_token never;
  for (const int low : {0, 1, 9000, 16'384, 32'768, 39'999, 40'000}) {
    numbers all = start;
    detail::sort_run run(40'000, never, {}, {});
    const auto is_low = [low](int x) { return x < low; };
    EXPECT_EQ(detail::partition_in_blocks(run, all.data(), 40'000, is_low), low);
    EXPECT_TRUE(std::ranges::is_partitioned(all, is_low) && holds_each_index_once(all));
  }
}

// Its copies, which are also its moves, throw once `copies_left` runs out.
struct fragile {
  fragile(int number, ledger& owner, std::atomic<int>& budget)
      : value(number), entry(owner.open()), copies_left(&budget) {}
  fragile(const fragile& other) : fragile(0, *other.entry, *other.copies_left) { *this = other; }
  fragile& operator=(const fragile& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    if (--*copies_left < 0) throw failure{3};
    value = other.value;
    return *this;
  }
  bool operator<(const fragile& other) const { return value < other.value; }

  int value;
  ledger::entry entry;
  std::atomic<int>* copies_left;
};

TEST(Algorithms, SortsPassOnAThrowingMoveAndLeakNothing) {
  ledger book;
  for (int copies = 0; copies < 600; copies += 7) {
    std::atomic<int> budget{0};
    std::vector<fragile> all;
    all.reserve(200);
    for (const int value : shuffled(200)) all.emplace_back(value, book, budget);
    budget = copies;
    EXPECT_EQ(code_of([&] { copies % 2 == 0 ? parallel_sort(all) : parallel_stable_sort(all); }),
              3);
    EXPECT_EQ(book.alive(), 200);
  }
}

#ifdef FILCH_TEST_FAULTS
TEST(Algorithms, SortsLoseNoElementWhenMemoryRunsOut) {
  for (const bool stable : {false, true}) {
    const numbers start = stable ? shuffled(9000) : drawn(many, 2);
    const auto sum = [](const numbers& all) { return std::reduce(all.begin(), all.end()); };
    int failures = 0;
    for (std::uint64_t granted = 0; granted < 8; ++granted) {
      numbers all = start;
      bool sorted = true;
      pool{2}.run([&] {
        allocations.refuse_after(granted);
        try {
          sorter{stable, false}(all, std::less<>{});
        } catch (const std::bad_alloc&) {
          sorted = false;
        }
        allocations.grant_all();
      });
      failures += sorted ? 0 : 1;
      EXPECT_EQ(sum(all), sum(start));
      EXPECT_TRUE(!sorted || std::ranges::is_sorted(all));
    }
    EXPECT_GT(failures, 0);
  }
}
#endif

TEST(Algorithms, NestUnderAMutex) {
  in_every_pool([] {
    std::mutex mutex;
    std::vector<numbers> rows(3, shuffled(9000));
    parallel_for_each(rows, [&](numbers& row) {
      const std::lock_guard lock(mutex);
      sorter{&row == rows.data(), false}(row, std::less<>{});
      parallel_inclusive_scan(row, row.begin());
    });
    for (const numbers& row : rows) EXPECT_EQ(row[100], 5050);
  });
}

}  // namespace
}  // namespace filch::test

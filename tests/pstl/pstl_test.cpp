// The standard's parallel algorithms give what the serial ones give, and run on filch.
#include <algorithm>
#include <execution>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <string>

#include "support/each_size.hpp"

namespace filch::test {
namespace {

using std::execution::par;
using numbers = std::vector<int>;
using words = std::vector<std::string>;

numbers random_numbers(std::size_t length, unsigned limit) {
  std::mt19937 chance(static_cast<unsigned>(length));
  numbers all(length);
  for (int& each : all) each = static_cast<int>(chance() % limit);
  return all;
}

// Each is a key of two letters, its position, and enough more that a move leaves it empty.
words random_words(std::size_t length) {
  words all;
  for (const int each : random_numbers(length, 90)) {
    all.push_back(std::to_string(10 + each) + std::to_string(all.size()) + std::string(16, '.'));
  }
  return all;
}

bool by_key(const std::string& a, const std::string& b) { return a.compare(0, 2, b, 0, 2) < 0; }
bool is_odd(int number) { return number % 2 != 0; }

class StandardAlgorithms : public each_size {
 protected:
  template <class Check>
  void on_each_length(const Check& check) {
    for (const int length : {0, 1, 2, 3, 100, 5000, scaled(100'000)}) {
      SCOPED_TRACE(length);
      workers.run([&] { check(static_cast<std::size_t>(length)); });
    }
  }

  pool workers{size};
};
FILCH_ON_EACH_SIZE(StandardAlgorithms);

// These items may wait for each other only because a loop's first call is always shared.
TEST(StandardLoops, FewLongItemsRunAtOnceInTheCurrentPool) {
  pool workers{2};
  const numbers items(2);
  countdown in_loop(items.size()), in_reduction(items.size());
  workers.run([&] {
    std::for_each(par, items.begin(), items.end(), [&](int) {
      EXPECT_TRUE(workers.contains_this_thread());
      in_loop.arrive_and_wait();
    });
    const auto one = [&](int) { return in_reduction.arrive_and_wait(), std::uint8_t{1}; };
    EXPECT_EQ(std::transform_reduce(par, items.begin(), items.end(), 0UL, std::plus<>{}, one),
              items.size());
  });
}

TEST_P(StandardAlgorithms, ReductionsUseTheInitialValueOnce) {
  on_each_length([](std::size_t length) {
    const numbers all = random_numbers(length, 1000);
    EXPECT_EQ(std::reduce(par, all.begin(), all.end(), 7L),
              std::accumulate(all.begin(), all.end(), 7L));
    EXPECT_EQ(std::min_element(par, all.begin(), all.end()), std::ranges::min_element(all));
  });
}

TEST_P(StandardAlgorithms, ItemsNeedNotBeCopiedOrAssigned) {
  struct constant {
    operator long() const { return value; }  // NOLINT(*-explicit-*)
    const long value;
  };
  struct owner {
    operator long() && { return *value; }  // NOLINT(*-explicit-*)
    std::unique_ptr<long> value;
  };
  on_each_length([](std::size_t length) {
    const numbers all(length, 2);
    const auto sum = [&](auto make) {
      return std::transform_reduce(par, all.begin(), all.end(), 0L, std::plus<long>{}, make);
    };
    EXPECT_EQ(sum([](long x) { return constant{x}; }), 2 * std::ssize(all));
    EXPECT_EQ(sum([](long x) { return owner{std::make_unique<long>(x)}; }), 2 * std::ssize(all));
  });
}

TEST_P(StandardAlgorithms, SumsOfFloatsHaveTheSameBitsOnAnyPool) {
  std::vector<float> values;
  for (const int each : random_numbers(50'000, 1000)) values.push_back(0.1F * float(each));
  const auto sums = [&] {
    std::vector<float> all(values.size());
    std::inclusive_scan(par, values.begin(), values.end(), all.begin());
    all.push_back(std::reduce(par, values.begin(), values.end()));
    return all;
  };
  const auto expected = pool{1}.run(sums);
  for (int round = 0; round < 5; ++round) EXPECT_EQ(workers.run(sums), expected);
}

TEST_P(StandardAlgorithms, ScansKeepTheirOperandsInOrder) {
  // Composes maps x -> ax + b of 16 bits.
  const auto compose = [](unsigned f, unsigned g) {
    return (f >> 16) * (g >> 16) << 16 | (((g >> 16) * f + g) & 0xffff);
  };
  on_each_length([&](std::size_t length) {
    std::vector<unsigned> maps, expected(length);
    for (const int each : random_numbers(length, 1U << 31))
      maps.push_back(unsigned(each) | 1 << 16);
    std::inclusive_scan(maps.begin(), maps.end(), expected.begin(), compose, 0x30005U);
    std::inclusive_scan(par, maps.begin(), maps.end(), maps.begin(), compose, 0x30005U);
    EXPECT_EQ(maps, expected);
  });
}

TEST_P(StandardAlgorithms, FiltersKeepTheOrder) {
  on_each_length([](std::size_t length) {
    const numbers input = random_numbers(length, 1000);
    numbers all = input, odd(length), expected(length);
    odd.erase(std::copy_if(par, all.begin(), all.end(), odd.begin(), is_odd), odd.end());
    const auto cut = std::stable_partition(par, all.begin(), all.end(), is_odd);
    EXPECT_EQ(odd, numbers(all.begin(), cut));
    const auto rest = std::ranges::copy_if(input, expected.begin(), is_odd).out;
    std::ranges::remove_copy_if(input, rest, is_odd);
    EXPECT_EQ(all, expected);
  });
}

TEST_P(StandardAlgorithms, SortsAndMergesAreStable) {
  on_each_length([](std::size_t length) {
    words all = random_words(length), expected = all;
    std::multimap<std::string, std::string> by_first_letters;
    for (const auto& each : all) by_first_letters.emplace(each.substr(0, 2), each);
    std::ranges::copy(by_first_letters | std::views::values, expected.begin());
    const auto cut = all.begin() + std::ssize(all) / 3;
    std::stable_sort(par, all.begin(), cut, by_key);
    std::stable_sort(par, cut, all.end(), by_key);
    std::inplace_merge(par, all.begin(), cut, all.end(), by_key);
    EXPECT_EQ(all, expected);
  });
}

TEST_P(StandardAlgorithms, PartialSortsLoseNothing) {
  on_each_length([](std::size_t length) {
    const numbers input = random_numbers(length, 1'000'000);
    numbers sorted = input;
    std::ranges::sort(sorted);
    for (const auto wanted : {std::ssize(input) / 1000, std::ssize(input) / 3, std::ssize(input)}) {
      numbers all = input, least(sorted.begin(), sorted.begin() + wanted), copied(least.size());
      std::partial_sort_copy(par, input.begin(), input.end(), copied.begin(), copied.end());
      EXPECT_EQ(copied, least);
      std::partial_sort(par, all.begin(), all.begin() + wanted, all.end());
      EXPECT_EQ(numbers(all.begin(), all.begin() + wanted), least);
      std::sort(par, all.begin(), all.end());
      EXPECT_EQ(all, sorted);
    }
  });
}

TEST_P(StandardAlgorithms, SetsWithLongRunsOfEqualKeys) {
  on_each_length([](std::size_t length) {
    words left = random_words(length), right = random_words(length / 2), expected, all(length);
    std::ranges::sort(left);
    std::ranges::sort(right);
    std::ranges::set_difference(left, right, std::back_inserter(expected), by_key);
    all.erase(std::set_difference(par, left.begin(), left.end(), right.begin(), right.end(),
                                  all.begin(), by_key),
              all.end());
    EXPECT_EQ(all, expected);
  });
}

TEST(StandardSort, IsFilchsOwn) {
  words all = random_words(20'000), expected = all;
  parallel_sort(expected, by_key);  // which leaves equal keys in an order of its own
  std::sort(par, all.begin(), all.end(), by_key);
  EXPECT_EQ(all, expected);
}

TEST(StandardAlgorithmsDeathTest, AnExceptionFromAnElementEndsTheProgram) {
  numbers all = random_numbers(10'000, 1000);
  const auto fail = [](auto...) -> bool { throw std::runtime_error("from an element"); };
  EXPECT_DEATH(std::for_each(par, all.begin(), all.end(), fail), "terminate");
  EXPECT_DEATH(std::sort(par, all.begin(), all.end(), fail), "terminate");
}

}  // namespace
}  // namespace filch::test

// Sorting through iterators that yield proxies.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <iterator>
#include <memory>
#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

#include "numbers.hpp"

namespace filch::test {
namespace {

// Clang 14 cannot compile libstdc++'s `std::ranges::subrange`.
template <class Iterator>
auto between(Iterator first, Iterator last) {
  struct range {
    Iterator begin() const { return from; }
    Iterator end() const { return to; }
    Iterator from, to;
  };
  return range{first, last};
}

// As a program written before C++23 would have it: no `iter_move`, and no `iter_swap`.
template <class Reference, class Value, class Second>
struct zip {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = Value;
  using reference = Reference;
  using pointer = void;
  using difference_type = std::ptrdiff_t;

  Reference operator*() const { return {*key, *second}; }
  zip operator+(difference_type by) const { return {key + by, second + by}; }
  difference_type operator-(zip other) const { return key - other.key; }
  zip& operator++() { return *this = *this + 1; }
  zip operator++(int) { return std::exchange(*this, *this + 1); }
  bool operator==(const zip&) const = default;

  int* key = nullptr;
  Second second{};
};

template <class T>
auto zipped(numbers& keys, std::vector<T>& values) {
  const zip<std::tuple<int&, T&>, std::tuple<int, T>, T*> first{keys.data(), values.data()};
  return between(first, first + std::ssize(keys));
}

// A proxy of the user's own, whose neighbours share a word.
struct flagged {
  int key;
  bool flag;
};
struct flagged_ref {
  operator flagged() const { return {key, flag}; }
  flagged_ref& operator=(flagged from) {
    key = from.key;
    flag = from.flag;
    return *this;
  }

  int& key;
  std::vector<bool>::reference flag;
};

constexpr std::size_t size = 20'000;

TEST(ProxySort, KeepsEachKeyWithItsValue) {
  in_small_and_large_pools([] {
    for (const std::size_t length : {std::size_t{0}, std::size_t{1}, size}) {
      numbers keys = shuffled(length);
      numbers values = keys;
      parallel_sort(zipped(keys, values));
      EXPECT_EQ(keys, counting(length));
      EXPECT_EQ(values, keys);
    }
  });
}

TEST(ProxySort, IsStableAndMovesAndLosesNothing) {
  in_small_and_large_pools([] {
    for (const int fails_at : {-1, 30'000}) {
      const numbers original = drawn(size, 50);
      numbers keys = original;
      std::vector<std::unique_ptr<std::size_t>> places(size);
      for (std::size_t i = 0; i < size; ++i) places[i] = std::make_unique<std::size_t>(i);
      std::atomic<int> calls{0};
      const auto by_key = [&](const auto& a, const auto& b) {
        if (++calls == fails_at) throw failure{1};
        return std::get<0>(a) < std::get<0>(b);
      };
      EXPECT_EQ(code_of([&] { parallel_stable_sort(zipped(keys, places), by_key); }),
                fails_at < 0 ? -1 : 1);
      for (std::size_t i = 0; i < size; ++i) {
        ASSERT_TRUE(places[i] != nullptr && keys[i] == original[*places[i]]);
        if (fails_at < 0 && i != 0) {
          ASSERT_TRUE(std::tie(keys[i - 1], *places[i - 1]) < std::tie(keys[i], *places[i]));
        }
      }
    }
  });
}

TEST(ProxySort, TakesAProxyClassOverPackedBits) {
  numbers keys = shuffled(size);
  std::vector<bool> odd(size);
  for (std::size_t i = 0; i < size; ++i) odd[i] = keys[i] % 2 == 1;
  const zip<flagged_ref, flagged, std::vector<bool>::iterator> first{keys.data(), odd.begin()};
  parallel_sort(between(first, first + size), [](flagged a, flagged b) { return a.key < b.key; });
  EXPECT_EQ(keys, counting(size));
  for (std::size_t i = 0; i < size; ++i) ASSERT_EQ(odd[i], i % 2 == 1);
}

}  // namespace
}  // namespace filch::test

// Values that are too large to keep at every level of a recursion, and over-aligned ones.
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "numbers.hpp"

namespace filch::test {
namespace {

// Its first and last words are equal, and every use checks its address.
template <std::size_t Bytes, std::size_t Alignment>
struct alignas(Alignment) block {
  block(int value = 0) { words.front() = words.back() = value; }

  [[nodiscard]] int value() const {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(this) % Alignment, 0U);
    EXPECT_EQ(words.front(), words.back());
    return words.front();
  }

  block operator+(const block& other) const { return value() + other.value(); }
  bool operator<(const block& other) const { return value() < other.value(); }

  std::array<int, Bytes / sizeof(int)> words{};
};

template <class T>
class LargeValue : public testing::Test {};
using blocks = testing::Types<block<std::size_t{512} * 1024, 4096>, block<256, 256>>;
TYPED_TEST_SUITE(LargeValue, blocks, );

template <class T>
T count_leaves(int depth) {
  if (depth == 0) return 1;
  const auto [deep, leaf] = join([&] { return count_leaves<T>(depth - 1); }, [] { return T(1); });
  return deep + leaf;
}

TYPED_TEST(LargeValue, IsReduced) {
  in_small_and_large_pools([] {
    const auto make = [](int i) { return TypeParam(i); };
    for (const schedule how : schedules) {
      const loop_options options{.schedule = how, .grain = 1};
      EXPECT_EQ(parallel_reduce(0, 40, TypeParam(1), make, std::plus<>{}, options).value(), 781);
    }
  });
}

TYPED_TEST(LargeValue, IsReducedFromARange) {
  const auto make = [](int i) { return TypeParam(i); };
  EXPECT_EQ(parallel_transform_reduce(counting(40), TypeParam(1), std::plus<>{}, make).value(),
            781);
}

TYPED_TEST(LargeValue, IsScanned) {
  std::vector<TypeParam> all(20, 1);
  parallel_inclusive_scan(all, all.begin());
  EXPECT_EQ(all.back().value(), 20);
  parallel_exclusive_scan(all, all.begin(), TypeParam(5));
  EXPECT_EQ(all.back().value(), 195);
}

TYPED_TEST(LargeValue, IsSorted) {
  const numbers order = shuffled(40);
  std::vector<TypeParam> all(order.begin(), order.end());
  parallel_sort(all);
  for (int i = 0; i < 40; ++i) EXPECT_EQ(all.begin()[i].value(), i);
  all.assign(order.begin(), order.end());
  parallel_stable_sort(all);
  for (int i = 0; i < 40; ++i) EXPECT_EQ(all.begin()[i].value(), i);
}

TYPED_TEST(LargeValue, IsReturnedByNestedJoins) {
  EXPECT_EQ(count_leaves<TypeParam>(4).value(), 5);
}

TYPED_TEST(LargeValue, IsReturnedBesideOtherResults) {
  int named = 0;
  auto [nothing, one, reference] =
      join([] {}, [] { return TypeParam(1); }, [&]() -> int& { return named; });
  EXPECT_EQ(one.value(), 1);
  EXPECT_EQ(&reference, &named);
}

}  // namespace
}  // namespace filch::test

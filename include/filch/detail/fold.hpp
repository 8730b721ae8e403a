// The serial part of a reduction or a scan.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

namespace filch::detail {

template <class Combine, class T>
concept combiner = std::movable<T> && std::invocable<Combine&, T, T> &&
                   std::constructible_from<T, std::invoke_result_t<Combine&, T, T>>;

template <class T, class Combine>
T combined(Combine& combine, T left, T right) {
  return static_cast<T>(std::invoke(combine, std::move(left), std::move(right)));
}

// Combines `value(i)` for each i of a range that is not empty, keeping operands in order.
template <class T, class Value, class Combine>
T fold(std::uint64_t begin, std::uint64_t end, const Value& value, Combine& combine) {
  const auto one = [&](std::uint64_t i) { return static_cast<T>(value(i)); };
  T total = one(begin++);
  if constexpr (std::floating_point<T>) {
    // A compiler may not regroup these, and in one chain each step would wait for the last.
    const auto two = [&](std::uint64_t i) { return combined<T>(combine, one(i), one(i + 1)); };
    const auto four = [&](std::uint64_t i) { return combined<T>(combine, two(i), two(i + 2)); };
    for (; end - begin >= 8; begin += 8) {
      total = combined<T>(combine, total, combined<T>(combine, four(begin), four(begin + 4)));
    }
  }
  for (; begin < end; ++begin) total = detail::combined<T>(combine, std::move(total), one(begin));
  return total;
}

}  // namespace filch::detail

// The serial part of a reduction or a scan.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include "filch/detail/boxed.hpp"

namespace filch::detail {

template <class Combine, class T>
concept combiner = std::movable<T> && std::invocable<Combine&, T, T> &&
                   std::constructible_from<T, std::invoke_result_t<Combine&, T, T>>;

template <class T, class Combine>
held<T> combined(Combine& combine, held<T> left, held<T> right) {
  return detail::hold<T>(std::ref(combine), detail::contents(std::move(left)),
                         detail::contents(std::move(right)));
}

// Combines `value(i)` for each i of a range that is not empty, keeping operands in order.
template <class T, class Value, class Combine>
held<T> fold(std::uint64_t begin, std::uint64_t end, const Value& value, Combine& combine) {
  const auto one = [&](std::uint64_t i) { return detail::hold<T>(value, i); };
  held<T> total = one(begin++);
  if constexpr (std::floating_point<T>) {
    // A compiler may not regroup these, and in one chain each step would wait for the last. So
    // several stretches advance side by side: six, which then share no set of the cache.
    std::array<T, 6> parts;
    if (const std::uint64_t length = (end - begin) / parts.size(); length > 1) {
      for (std::size_t k = 0; k < parts.size(); ++k) parts[k] = one(begin + k * length);
      for (std::uint64_t i = begin + 1; i < begin + length; ++i) {
        for (std::size_t k = 0; k < parts.size(); ++k) {
          parts[k] = combined<T>(combine, parts[k], one(i + k * length));
        }
      }
      for (const T part : parts) total = combined<T>(combine, total, part);
      begin += parts.size() * length;
    }
  }
  for (; begin < end; ++begin) total = detail::combined<T>(combine, std::move(total), one(begin));
  return total;
}

}  // namespace filch::detail

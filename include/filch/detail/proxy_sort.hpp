// Sorting through proxies, such as the tuples of references that a zip iterator yields. The values
// move to a buffer, are sorted there, and move back. That asks less of the iterator than sorting in
// place would, and each comparison reads one array and not several.
#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "filch/detail/merge_sort.hpp"
#include "filch/detail/ranges.hpp"
#include "filch/detail/sort_run.hpp"

namespace filch::detail {

// Not std::permutable, which before C++23 no iterator that yields a std::tuple satisfies. One that
// yields its own value type is left out, since an assignment to that would be lost.
template <class Iterator, class Value = std::iter_value_t<Iterator>>
concept proxy_iterator =
    std::movable<Value> && !std::same_as<Value, bool> &&
    !std::same_as<std::remove_cvref_t<std::iter_reference_t<Iterator>>, Value> &&
    requires(Iterator at, std::iter_difference_t<Iterator> offset, Value value) {
      *(at + offset) = std::move(value);
    };

// Whether it yields tuples of real references, which threads may write side by side.
template <class Iterator>
concept zip_iterator = !is_proxy<std::iter_reference_t<Iterator>, std::iter_value_t<Iterator>> &&
                       requires(Iterator at) { std::get<0>(*at); };

template <class Iterator>
std::iter_value_t<Iterator> move_out(Iterator at) {
  using value = std::iter_value_t<Iterator>;
  if constexpr (zip_iterator<Iterator>) {
    // Moving the tuple itself would copy what it refers to.
    return std::apply([](auto&&... members) { return value(std::move(members)...); },  // NOLINT
                      *at);
  } else {
    return static_cast<value>(std::ranges::iter_move(at));
  }
}

// Calls `sort(values)` with the elements in an array. Whatever that does, they all return.
template <class Iterator, class Sort>
void sort_through_proxies(sort_run& run, Iterator first, std::ptrdiff_t size, const Sort& sort) {
  using value = std::iter_value_t<Iterator>;
  const auto at = [&](std::ptrdiff_t i) {
    return first + static_cast<std::iter_difference_t<Iterator>>(i);
  };
  const auto put_back = [&](value* values, std::ptrdiff_t begin, std::ptrdiff_t end) {
    for (; begin < end; ++begin) *at(begin) = std::move(values[begin]);
  };

  if constexpr (zip_iterator<Iterator> && cheap_to_move<value>) {
    const merge_buffer<value> buffer(run, first, size);  // copies, so the range is still whole
    sort(buffer.data());
    if (run.halted()) return;
    bool done = false;
    run.guard([&] {
      run.for_slices(size, [&](auto begin, auto end) { put_back(buffer.data(), begin, end); });
      done = true;
    });
    if (!done) put_back(buffer.data(), 0, size);  // the loop lacked memory
  } else {
    // On one thread, since neighbouring proxies may share a word.
    std::vector<value> values;
    values.reserve(static_cast<std::size_t>(size));
    run.guard([&] {
      for (std::ptrdiff_t i = 0; i < size; ++i) values.push_back(detail::move_out(at(i)));
      sort(values.data());
    });
    put_back(values.data(), 0, std::ssize(values));
  }
}

}  // namespace filch::detail

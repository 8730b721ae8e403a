// A function of each element, stored or reduced.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include "filch/detail/fold.hpp"
#include "filch/detail/range_faults.hpp"
#include "filch/detail/ranges.hpp"
#include "filch/detail/refusals.hpp"
#include "filch/parallel_for.hpp"
#include "filch/parallel_reduce.hpp"

namespace filch {
namespace detail {

template <class Range, class Out, class Map>
auto find_transform_fault() {
  if constexpr (!finite_forward_range<Range>) {
    return bad_range();
  } else if constexpr (!std::invocable<Map&, std::ranges::range_reference_t<Range>>) {
    return bad_element_body();
  } else {
    return find_output_fault<Out,
                             std::invoke_result_t<Map&, std::ranges::range_reference_t<Range>>>();
  }
}

FILCH_FAULT(bad_element_map,
            "the operation comes first, and then a callable that takes one element of the range, "
            "as in [](const auto& element) { return ...; }");

template <class Range, class T, class Combine, class Map>
auto find_transform_reduce_fault() {
  if constexpr (!finite_forward_range<Range>) {
    return bad_range();
  } else if constexpr (!std::invocable<Map&, std::ranges::range_reference_t<Range>>) {
    return bad_element_map();
  } else {
    return find_total_fault<T, std::invoke_result_t<Map&, std::ranges::range_reference_t<Range>>,
                            Combine>();
  }
}

template <class... Types>
using transform_reduce_fault = decltype(find_transform_reduce_fault<Types...>());

}  // namespace detail

/// Stores `map(range[i])` in `out[i]`, and returns the end of the output. `out` may be the start
/// of `range`, and must not otherwise overlap it.
template <detail::finite_forward_range Range, class Out,
          std::invocable<std::ranges::range_reference_t<Range>> Map>
  requires detail::output_for<Out,
                              std::invoke_result_t<Map&, std::ranges::range_reference_t<Range>>>
Out parallel_transform(Range&& range, Out out, Map&& map, const loop_options& options = {},
                       detail::body_line<Map, std::ranges::range_reference_t<Range>> where = {}) {
  const detail::numbered<Range> input(range);
  const detail::by_offset<Out> output{std::move(out)};
  const auto store = [&](std::uint64_t begin, std::uint64_t end) {
    const auto in = input.elements();
    const auto to = output;
    detail::body_holder<Map, decltype(in[0])> kept = map;
    auto& local = detail::for_this_thread(kept);
    for (std::uint64_t i = begin; i < end; ++i) to[i] = std::invoke(local, in[i]);
  };
  filch::parallel_for_slices(0, input.size(), store, options, where);
  return output.position(input.size());
}

/// Combines `initial` and `map(element)` for each element, all as values of type T, in an order
/// that the length and the grain alone decide. `combine` must be associative; it need not commute.
template <detail::finite_forward_range Range, class T, class Combine, class Map>
  requires detail::no_fault<detail::transform_reduce_fault<Range, T, Combine, Map>>
[[nodiscard]] T parallel_transform_reduce(
    Range&& range, T initial, Combine&& combine, Map&& map, loop_options options = {},
    detail::checked_line<
        detail::check_reduction<T, Map, Combine, std::ranges::range_reference_t<Range>>>
        where = {}) {
  detail::refuse_truncation<T, std::invoke_result_t<Map&, std::ranges::range_reference_t<Range>>>();
  const detail::numbered<Range> input(range);
  if (options.grain == 0) {
    options.grain = (std::max)(default_reduce_grain(input.size()),
                               std::bit_floor(std::min<std::uint64_t>(input.size() / 256, 16384)));
  }
  const auto leaf = [&](std::uint64_t begin, std::uint64_t end) {
    const auto in = input.elements();
    // Converted here, while an element that `map` returns a reference into still lives.
    const auto value = [&](std::uint64_t i) { return static_cast<T>(std::invoke(map, in[i])); };
    return T(detail::contents(detail::fold<T>(begin, end, value, combine)));
  };
  const auto merge = [&](T&& left, T&& right) {
    return static_cast<T>(std::invoke(combine, std::move(left), std::move(right)));
  };
  detail::reduce_range<detail::body_takes::slices>(0, input.size(), initial, leaf, merge, options,
                                                   where)
      .throw_if_unfinished();
  return initial;
}

// Wrong calls end here, and get one sentence from the compiler.

template <class Range, class Out, class Map, class Options = loop_options,
          class Why = decltype(detail::find_transform_fault<Range, Out, Map>())>
detail::refused<Why, Out> parallel_transform(Range&&, Out, Map&&, const Options& = {},
                                             detail::refusal<Why> = {}) {
  detail::refuse<Why, Map>();
}

template <class Range, class T, class Combine, class Map, class Options = loop_options,
          class Why = detail::transform_reduce_fault<Range, T, Combine, Map>>
detail::refused<Why, T> parallel_transform_reduce(Range&&, T, Combine&&, Map&&, const Options& = {},
                                                  detail::refusal<Why> = {}) {
  detail::refuse<Why, Map>();
}

}  // namespace filch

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
#include "filch/detail/ranges.hpp"
#include "filch/detail/refusals.hpp"
#include "filch/parallel_for.hpp"
#include "filch/parallel_reduce.hpp"

namespace filch {

/// Stores `map(range[i])` in `out[i]`, and returns the end of the output. `out` may be the start
/// of `range`, and must not otherwise overlap it.
template <detail::finite_forward_range Range, class Out,
          std::invocable<std::ranges::range_reference_t<Range>> Map>
  requires detail::output_for<Out,
                              std::invoke_result_t<Map&, std::ranges::range_reference_t<Range>>>
Out parallel_transform(Range&& range, Out out, Map&& map, const loop_options& options = {},
                       detail::source_line where = detail::source_line::here()) {
  const detail::numbered<Range> input(range);
  const detail::by_offset<Out> output{std::move(out)};
  const auto store = [&](std::uint64_t begin, std::uint64_t end) {
    const auto in = input.elements();
    const auto to = output;
    detail::body_holder<std::remove_reference_t<Map>, decltype(in[0])> local = map;
    for (std::uint64_t i = begin; i < end; ++i) to[i] = std::invoke(local, in[i]);
  };
  filch::parallel_for_slices(0, input.size(), store, options, where);
  return output.position(input.size());
}

/// Combines `initial` and `map(element)` for each element, all as values of type T, in an order
/// that the length and the grain alone decide. `combine` must be associative; it need not commute.
template <detail::finite_forward_range Range, class T, detail::combiner<T> Combine,
          std::invocable<std::ranges::range_reference_t<Range>> Map>
[[nodiscard]] T parallel_transform_reduce(Range&& range, T initial, Combine&& combine, Map&& map,
                                          loop_options options = {},
                                          detail::source_line where = detail::source_line::here()) {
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
    return detail::fold<T>(begin, end, value, combine);
  };
  const auto merge = [&](T left, T right) {
    return detail::combined<T>(combine, std::move(left), std::move(right));
  };
  return filch::parallel_reduce_slices(0, input.size(), std::move(initial), leaf, merge, options,
                                       where);
}

}  // namespace filch

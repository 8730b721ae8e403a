// Running totals that give the same bits on any number of threads.
//
// `combine` must be associative; it need not commute. `out` may be the start of the range, and
// must not otherwise overlap it. Each scan returns the end of its output.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "filch/detail/block_scan.hpp"
#include "filch/detail/fold.hpp"
#include "filch/detail/ranges.hpp"
#include "filch/detail/refusals.hpp"

namespace filch {
namespace detail {

// Each output is a copy of the running total.
template <class T, class Range, class Out, class Combine>
concept scannable_as = std::constructible_from<T, std::ranges::range_reference_t<Range>> &&
                       std::copyable<T> && output_for<Out, const T&> && combiner<Combine, T>;

enum class scan_kind : bool { inclusive, exclusive };

template <scan_kind kind, class T, class Range, class Out, class Combine>
Out scan(Range& range, Out out, std::optional<T> initial, Combine& combine,
         const loop_options& options, source_line where) {
  refuse_truncation<T, std::ranges::range_reference_t<Range>>();
  const numbered<Range> input(range);
  const by_offset<Out> output{std::move(out)};
  const auto total = [&](std::uint64_t begin, std::uint64_t end) {
    const auto in = input.elements();
    // Each element is read twice, so this reading must not move from it.
    const auto value = [&](std::uint64_t i) {
      auto&& element = in[i];
      return static_cast<T>(element);
    };
    return detail::fold<T>(begin, end, value, combine);
  };
  const auto finish = [&](std::uint64_t i, std::uint64_t end, std::optional<T> before) {
    const auto in = input.elements();
    const auto to = output;
    T running = before ? std::move(*before) : static_cast<T>(in[i]);
    if (!before) to[i++] = std::as_const(running);
    const auto step = [&](std::uint64_t at) {
      auto next = static_cast<T>(in[at]);
      if constexpr (kind == scan_kind::exclusive) to[at] = std::as_const(running);
      running = detail::combined<T>(combine, std::move(running), std::move(next));
      if constexpr (kind == scan_kind::inclusive) to[at] = std::as_const(running);
    };
    // The input is in the cache by now, and the output is what this pass would wait for.
    constexpr std::uint64_t batch = 8;
    constexpr std::uint64_t ahead = 256;
    for (const std::uint64_t last = input.size() - 1; end - i >= batch; i += batch) {
      to.prefetch((std::min)(i + ahead, last));
      for (std::uint64_t k = 0; k < batch; ++k) step(i + k);
    }
    for (; i < end; ++i) step(i);
  };
  block_scan(input.size(), options, where).run<T>(std::move(initial), total, combine, finish);
  return output.position(input.size());
}

}  // namespace detail

/// Stores in `out[i]` the elements up to and including i, combined as the range's value type.
template <detail::finite_forward_range Range, class Out, class Combine>
  requires detail::scannable_as<std::ranges::range_value_t<Range>, Range, Out, Combine>
Out parallel_inclusive_scan(Range&& range, Out out, Combine&& combine,
                            const loop_options& options = {},
                            detail::source_line where = detail::source_line::here()) {
  return detail::scan<detail::scan_kind::inclusive, std::ranges::range_value_t<Range>>(
      range, std::move(out), std::nullopt, combine, options, where);
}

/// The same with `initial` on the left, as values of type T.
template <detail::finite_forward_range Range, class Out, class Combine,
          detail::scannable_as<Range, Out, Combine> T>
Out parallel_inclusive_scan(Range&& range, Out out, Combine&& combine, T initial,
                            const loop_options& options = {},
                            detail::source_line where = detail::source_line::here()) {
  return detail::scan<detail::scan_kind::inclusive, T>(range, std::move(out), std::move(initial),
                                                       combine, options, where);
}

/// Stores in `out[i]` `initial` and the elements before i, combined as values of type T.
template <detail::finite_forward_range Range, class Out, class Combine,
          detail::scannable_as<Range, Out, Combine> T>
Out parallel_exclusive_scan(Range&& range, Out out, T initial, Combine&& combine,
                            const loop_options& options = {},
                            detail::source_line where = detail::source_line::here()) {
  return detail::scan<detail::scan_kind::exclusive, T>(range, std::move(out), std::move(initial),
                                                       combine, options, where);
}

/// Running sums.
template <detail::finite_forward_range Range, class Out>
  requires detail::scannable_as<std::ranges::range_value_t<Range>, Range, Out, std::plus<>>
Out parallel_inclusive_scan(Range&& range, Out out, const loop_options& options = {},
                            detail::source_line where = detail::source_line::here()) {
  return filch::parallel_inclusive_scan(range, std::move(out), std::plus<>{}, options, where);
}

template <detail::finite_forward_range Range, class Out,
          detail::scannable_as<Range, Out, std::plus<>> T>
Out parallel_exclusive_scan(Range&& range, Out out, T initial, const loop_options& options = {},
                            detail::source_line where = detail::source_line::here()) {
  return filch::parallel_exclusive_scan(range, std::move(out), std::move(initial), std::plus<>{},
                                        options, where);
}

}  // namespace filch

// Running totals that give the same bits on any number of threads.
//
// `combine` must be associative; it need not commute. `out` may be the start of the range, and
// must not otherwise overlap it. Each scan returns the end of its output.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "filch/detail/block_scan.hpp"
#include "filch/detail/fold.hpp"
#include "filch/detail/range_faults.hpp"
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
Out scan(Range& range, Out out, T* initial, Combine& combine, const loop_options& options,
         source_line where) {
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
  const auto finish = [&](std::uint64_t i, std::uint64_t end, T* before) {
    const auto in = input.elements();
    const auto to = output;
    const auto read = [&](std::uint64_t at) { return static_cast<T>(in[at]); };
    held<T> running = before != nullptr ? detail::hold<T>([&] { return std::move(*before); })
                                        : detail::hold<T>(read, i);
    const auto write = [&](std::uint64_t at) { to[at] = std::as_const(detail::contents(running)); };
    if (before == nullptr) write(i++);
    const auto step = [&](std::uint64_t at) {
      held<T> next = detail::hold<T>(read, at);
      if constexpr (kind == scan_kind::exclusive) write(at);
      running = detail::combined<T>(combine, std::move(running), std::move(next));
      if constexpr (kind == scan_kind::inclusive) write(at);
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
  block_scan(input.size(), options, where).run(initial, total, combine, finish);
  return output.position(input.size());
}

template <class T, class Range, class Out, class Combine>
using scan_line = checked_line<
    check_combine<T, Combine>,
    check_width<T, Combine, std::ranges::range_value_t<Range>, std::iter_value_t<Out>>>;

FILCH_FAULT(
    bad_scan_total,
    "a scan's total must be of a type that can be copied, and made from an element: an inclusive "
    "scan takes the initial value after the operation, and an exclusive scan before it");

// Without an initial value, T is `void`.
template <class Range, class Out, class Combine, class T = void>
auto find_scan_fault() {
  if constexpr (is_options<Combine> || is_options<T>) {
    return;
  } else if constexpr (!finite_forward_range<Range>) {
    return bad_range();
  } else if constexpr (std::is_void_v<T>) {
    return find_scan_fault<Range, Out, Combine, std::ranges::range_value_t<Range>>();
  } else if constexpr (!std::constructible_from<T, std::ranges::range_reference_t<Range>> ||
                       !std::copyable<T>) {
    return bad_scan_total();
  } else if constexpr (!output_for<Out, const T&>) {
    return find_output_fault<Out, const T&>();
  } else if constexpr (!combiner<Combine, T>) {
    return bad_combine();
  }
}

template <class... Types>
using scan_fault = decltype(find_scan_fault<Types...>());

}  // namespace detail

/// Stores in `out[i]` the elements up to and including i, combined as the range's value type.
template <detail::finite_forward_range Range, class Out, class Combine>
  requires detail::scannable_as<std::ranges::range_value_t<Range>, Range, Out, Combine>
Out parallel_inclusive_scan(
    Range&& range, Out out, Combine&& combine, const loop_options& options = {},
    detail::scan_line<std::ranges::range_value_t<Range>, Range, Out, Combine> where = {}) {
  return detail::scan<detail::scan_kind::inclusive, std::ranges::range_value_t<Range>>(
      range, std::move(out), nullptr, combine, options, where);
}

/// The same with `initial` on the left, as values of type T.
template <detail::finite_forward_range Range, class Out, class Combine,
          detail::scannable_as<Range, Out, Combine> T>
Out parallel_inclusive_scan(Range&& range, Out out, Combine&& combine, T initial,
                            const loop_options& options = {},
                            detail::scan_line<T, Range, Out, Combine> where = {}) {
  return detail::scan<detail::scan_kind::inclusive, T>(
      range, std::move(out), std::addressof(initial), combine, options, where);
}

/// Stores in `out[i]` `initial` and the elements before i, combined as values of type T.
template <detail::finite_forward_range Range, class Out, class Combine,
          detail::scannable_as<Range, Out, Combine> T>
Out parallel_exclusive_scan(Range&& range, Out out, T initial, Combine&& combine,
                            const loop_options& options = {},
                            detail::scan_line<T, Range, Out, Combine> where = {}) {
  return detail::scan<detail::scan_kind::exclusive, T>(
      range, std::move(out), std::addressof(initial), combine, options, where);
}

/// Running sums.
template <detail::finite_forward_range Range, class Out>
  requires detail::scannable_as<std::ranges::range_value_t<Range>, Range, Out, std::plus<>>
Out parallel_inclusive_scan(
    Range&& range, Out out, const loop_options& options = {},
    detail::scan_line<std::ranges::range_value_t<Range>, Range, Out, std::plus<>> where = {}) {
  return filch::parallel_inclusive_scan(range, std::move(out), std::plus<>{}, options, where);
}

template <detail::finite_forward_range Range, class Out,
          detail::scannable_as<Range, Out, std::plus<>> T>
Out parallel_exclusive_scan(Range&& range, Out out, T initial, const loop_options& options = {},
                            detail::scan_line<T, Range, Out, std::plus<>> where = {}) {
  const std::plus<> add;
  return detail::scan<detail::scan_kind::exclusive, T>(
      range, std::move(out), std::addressof(initial), add, options, where);
}

// Wrong calls end here, and get one sentence from the compiler.

template <class Range, class Out, class Why = detail::scan_fault<Range, Out, std::plus<>>>
detail::refused<Why, Out> parallel_inclusive_scan(Range&&, Out, const loop_options& = {},
                                                  detail::refusal<Why> = {}) {
  detail::refuse<Why, Out>();
}

// Before an initial value, the operation must not be tried on the elements' own type.
template <class Range, class Out, class Combine, class Options = loop_options,
          class Why = detail::scan_fault<
              Range, Out, std::conditional_t<(detail::is_options<Options>), Combine, loop_options>>>
detail::refused<Why, Out> parallel_inclusive_scan(Range&&, Out, Combine&&, const Options& = {},
                                                  detail::refusal<Why> = {}) {
  detail::refuse<Why, Combine>();
}

template <class Range, class Out, class Combine, class T,
          class Why = detail::scan_fault<Range, Out, Combine, T>>
detail::refused<Why, Out> parallel_inclusive_scan(Range&&, Out, Combine&&, T,
                                                  const loop_options& = {},
                                                  detail::refusal<Why> = {}) {
  detail::refuse<Why, Combine>();
}

template <class Range, class Out, class T,
          class Why = detail::scan_fault<Range, Out, std::plus<>, T>>
detail::refused<Why, Out> parallel_exclusive_scan(Range&&, Out, T, const loop_options& = {},
                                                  detail::refusal<Why> = {}) {
  detail::refuse<Why, Out>();
}

template <class Range, class Out, class T, class Combine,
          class Why = detail::scan_fault<Range, Out, Combine, T>>
detail::refused<Why, Out> parallel_exclusive_scan(Range&&, Out, T, Combine&&,
                                                  const loop_options& = {},
                                                  detail::refusal<Why> = {}) {
  detail::refuse<Why, Combine>();
}

}  // namespace filch

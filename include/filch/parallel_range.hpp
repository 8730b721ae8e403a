// Loops and reductions over a range of the user's own, which knows how to split itself.
//
// By default splitting ends once there are 4,096 pieces, so a piece may still be divisible. With
// any other grain it goes on until none is. The grain and the progress count pieces.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "filch/detail/pieces.hpp"
#include "filch/parallel_for.hpp"
#include "filch/parallel_reduce.hpp"

namespace filch {

/// `Range(other, split_off)` takes the later part of a divisible range, and leaves it the earlier.
/// The tag may be any empty class, so a range that was written for oneTBB needs no change.
template <class Range, class Plain = std::remove_cvref_t<Range>>
concept splittable_range =
    requires(Plain& range) {
      { range.empty() } -> std::convertible_to<bool>;
      { range.is_divisible() } -> std::convertible_to<bool>;
    } && std::constructible_from<Plain, Range> &&
    std::constructible_from<Plain, Plain&, detail::split_tag<Plain>>;

namespace detail {

template <class Range>
using piece_of = std::remove_cvref_t<Range>&;

template <class Range, class Body>
loop_report for_pieces(Range&& range, Body& body, const loop_options& options, source_line where) {
  refuse_coroutine<std::invoke_result_t<Body&, piece_of<Range>>>();
  const pieces<std::remove_cvref_t<Range>> all(std::forward<Range>(range), options, where);
  if (all.report.outcome != status::done) return all.report;
  return detail::for_range<body_takes::items>(
      std::size_t{0}, all.size(), [&](std::size_t k) { static_cast<void>(body(all[k])); }, options,
      where);
}

template <class Range, class T, class Body, class Combine>
loop_report reduce_pieces(Range&& range, T& total, Body& body, Combine& combine,
                          const loop_options& options, source_line where) {
  const pieces<std::remove_cvref_t<Range>> all(std::forward<Range>(range), options, where);
  if (all.report.outcome != status::done) return all.report;
  const auto value_of_piece = [&](std::size_t k) -> decltype(auto) {
    if constexpr (std::invocable<Body&, piece_of<Range>>) {
      return body(all[k]);
    } else {
      refuse_truncation<T, std::invoke_result_t<Body&, piece_of<Range>, T>>();
      return static_cast<T>(body(all[k], T(std::as_const(total))));
    }
  };
  return detail::reduce_range<body_takes::items>(std::size_t{0}, all.size(), total, value_of_piece,
                                                 combine, options, where);
}

template <class Range, class T, class Body, class Combine>
struct check_piece_reduction
    : std::conditional_t<std::invocable<Body&, piece_of<Range>>,
                         check_reduction<T, Body, Combine, piece_of<Range>>,
                         check_reduction<T, Body, Combine, piece_of<Range>, T>> {};

FILCH_FAULT(bad_splittable,
            "the first argument must be a range with empty(), is_divisible() and a constructor "
            "(Range&, filch::split_off): for a container, use parallel_for_each or "
            "parallel_transform_reduce");
FILCH_FAULT(bad_piece_body,
            "the body must take a piece of the range, as in [&](const Range& piece) { ... }");

template <class Range, class Body>
auto find_piece_loop_fault() {
  if constexpr (!splittable_range<Range>) {
    return bad_splittable();
  } else {
    return unless_callable<bad_piece_body, Body, piece_of<Range>>();
  }
}

template <class Range, class T, class Body, class Combine>
auto find_piece_reduction_fault() {
  if constexpr (integer<std::remove_cvref_t<Range>>) {
    return missing_combine();
  } else if constexpr (!splittable_range<Range>) {
    return bad_splittable();
  } else if constexpr (std::invocable<Body&, piece_of<Range>>) {
    return find_total_fault<T, std::invoke_result_t<Body&, piece_of<Range>>, Combine>();
  } else if constexpr (std::copy_constructible<T> && std::invocable<Body&, piece_of<Range>, T>) {
    return find_total_fault<T, std::invoke_result_t<Body&, piece_of<Range>, T>, Combine>();
  } else {
    return bad_piece_body();
  }
}

template <class Range, class Body>
using piece_loop_fault = decltype(find_piece_loop_fault<Range, Body>());

template <class Range, class T, class Body, class Combine>
using piece_reduction_fault = decltype(find_piece_reduction_fault<Range, T, Body, Combine>());

}  // namespace detail

/// Calls `body(piece)` on pieces that are never empty and cover a copy of `range` once.
template <splittable_range Range, class Body>
  requires std::invocable<Body&, detail::piece_of<Range>>
void parallel_for(Range&& range, Body&& body, const loop_options& options = {},
                  detail::body_line<Body, detail::piece_of<Range>> where = {}) {
  detail::for_pieces(std::forward<Range>(range), body, options, where).throw_if_unfinished();
}

/// Combines `initial` and `body(piece)` for each piece, in the order of the range, with the same
/// bits on any number of threads. As in oneTBB, the body may instead be `body(piece, start)`. Each
/// `start` is then a copy of `initial`, which must be the identity of `combine`.
template <splittable_range Range, std::movable T, class Body, class Combine>
  requires detail::no_fault<detail::piece_reduction_fault<Range, T, Body, Combine>>
[[nodiscard]] T parallel_reduce(
    Range&& range, T initial, Body&& body, Combine&& combine, const loop_options& options = {},
    detail::checked_line<detail::check_piece_reduction<Range, T, Body, Combine>> where = {}) {
  detail::reduce_pieces(std::forward<Range>(range), initial, body, combine, options, where)
      .throw_if_unfinished();
  return initial;
}

/// The same two, returning a status. `total` holds the initial value and, if done, the result.
template <splittable_range Range, class Body>
  requires std::invocable<Body&, detail::piece_of<Range>>
[[nodiscard]] status try_parallel_for(Range&& range, Body&& body, const loop_options& options = {},
                                      detail::body_line<Body, detail::piece_of<Range>> where = {}) {
  return detail::for_pieces(std::forward<Range>(range), body, options, where).outcome;
}

template <splittable_range Range, std::movable T, class Body, class Combine>
  requires detail::no_fault<detail::piece_reduction_fault<Range, T, Body, Combine>>
[[nodiscard]] status try_parallel_reduce(
    Range&& range, T& total, Body&& body, Combine&& combine, const loop_options& options = {},
    detail::checked_line<detail::check_piece_reduction<Range, T, Body, Combine>> where = {}) {
  return detail::reduce_pieces(std::forward<Range>(range), total, body, combine, options, where)
      .outcome;
}

// Wrong calls end here, and get one sentence from the compiler.

template <class Range, class Body, class Why = detail::piece_loop_fault<Range, Body>>
detail::refused<Why> parallel_for(Range&&, Body&&, const loop_options& = {},
                                  detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

template <class Range, class Body, class Why = detail::piece_loop_fault<Range, Body>>
detail::refused<Why, status> try_parallel_for(Range&&, Body&&, const loop_options& = {},
                                              detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

template <class Range, class T, class Body, class Combine,
          class Why = detail::piece_reduction_fault<Range, T, Body, Combine>>
detail::refused<Why, T> parallel_reduce(Range&&, T, Body&&, Combine&&, const loop_options& = {},
                                        detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

template <class Range, class T, class Body, class Combine,
          class Why = detail::piece_reduction_fault<Range, T, Body, Combine>>
detail::refused<Why, status> try_parallel_reduce(Range&&, T&, Body&&, Combine&&,
                                                 const loop_options& = {},
                                                 detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

}  // namespace filch

// Reductions that give the same bits on any number of threads.
//
// The range is cut into leaves of `grain` items. Leaves are combined in a binary tree that halves
// their number at each level, left operand first, and the initial value goes on the left of the
// whole. `combine` must be associative; it need not commute.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "filch/detail/loop.hpp"
#include "filch/detail/refusals.hpp"
#include "filch/detail/task.hpp"
#include "filch/parallel_for.hpp"

namespace filch {

/// The grain that `parallel_reduce` takes for `length` items: a power of two near sqrt(length) / 8,
/// from 1 to 1,024.
constexpr std::uint64_t default_reduce_grain(std::uint64_t length) noexcept {
  const auto half = static_cast<int>(std::bit_width(length)) / 2;
  return std::uint64_t{1} << (half < 3 ? 0 : half > 13 ? 10 : half - 3);
}

/// The grain that `parallel_reduce_slices` takes: a power of two near 4 sqrt(length), at most
/// 65,536, and small enough to give 8 slices.
constexpr std::uint64_t default_reduce_slices_grain(std::uint64_t length) noexcept {
  const auto half = static_cast<int>(std::bit_width(length)) / 2;
  const std::uint64_t root = std::uint64_t{1} << (half > 14 ? 16 : half + 2);
  const std::uint64_t eighth = std::bit_floor(length / 8 | 1);
  return root < eighth ? root : eighth;
}

namespace detail {

// On the stack if they fit, which they do for numbers on up to 16 threads.
template <class Result>
FILCH_NOINLINE void with_many_results(std::size_t count,
                                      function_ref<std::byte*, std::size_t> use) {
  alignas(Result) std::array<std::byte, 8192> nearby;
  const std::size_t bytes = count * sizeof(Result);
  const bool fits = bytes <= sizeof(nearby);
  void* const memory = fits ? nearby.data() : detail::allocate(bytes, alignof(Result));
  const auto free = [&](Result* results) {
    std::destroy_n(results, count);
    if (!fits) detail::deallocate(results, bytes, alignof(Result));
  };
  std::uninitialized_default_construct_n(static_cast<Result*>(memory), count);
  const std::unique_ptr<Result, decltype(free)> results(static_cast<Result*>(memory), free);
  use(static_cast<std::byte*>(memory), sizeof(Result));
}

template <class Result>
void with_results(std::size_t count, function_ref<std::byte*, std::size_t> use) {
  if (count != 1) return with_many_results<Result>(count, use);
  Result only;
  use(reinterpret_cast<std::byte*>(&only), sizeof(Result));
}

template <body_takes takes, class Index, class T, class Body, class Combine>
struct reduce_loop : loop_spec {
  using result = std::optional<T>;

  T combined(T left, T right) const {
    return static_cast<T>(combine(std::move(left), std::move(right)));
  }

  T leaf(std::uint64_t unit) const {
    Index i = range[unit * grain];
    const Index last = range[offset_of(unit + 1)];
    if constexpr (takes == body_takes::slices) {
      refuse_truncation<T, std::invoke_result_t<Body&, Index, Index>>();
      return static_cast<T>(body(Index{i}, Index{last}));
    } else {
      refuse_truncation<T, std::invoke_result_t<Body&, Index>>();
      auto total = static_cast<T>(body(Index{i}));
      for (++i; i < last; ++i) total = combined(std::move(total), static_cast<T>(body(Index{i})));
      return total;
    }
  }

  T subtree(std::uint64_t begin, std::uint64_t end) const {
    if (end - begin == 1) return leaf(begin);
    const std::uint64_t middle = midpoint(begin, end);
    T left = middle - begin == 1 ? leaf(begin) : subtree(begin, middle);
    return combined(std::move(left), end - middle == 1 ? leaf(middle) : subtree(middle, end));
  }

  static void run_units(const loop_spec& self, std::uint64_t begin, std::uint64_t end, void* out) {
    static_cast<result*>(out)->emplace(static_cast<const reduce_loop&>(self).subtree(begin, end));
  }

  static void merge(const loop_spec& self, void* left, void* right) {
    T& total = **static_cast<result*>(left);
    total = static_cast<const reduce_loop&>(self).combined(
        std::move(total), std::move(**static_cast<result*>(right)));
  }

  index_range<Index> range;
  Body& body;
  Combine& combine;
};

// Combines the range into `total`, which is left alone unless everything ran.
template <body_takes takes, class Begin, class End, class T, class Body, class Combine>
loop_report reduce_range(Begin begin, End end, T& total, Body& body, Combine& combine,
                         const loop_options& options, source_line where) {
  using index = std::common_type_t<Begin, End>;
  using typed = reduce_loop<takes, index, T, Body, Combine>;
  static constinit call_site site;
  static constexpr loop_spec::result_ops ops{&with_results<typename typed::result>, &typed::merge};

  const index_range<index> range(begin, end);
  if (range.refusal != nullptr) return {status::invalid_argument, range.refusal};
  typed spec{{.run = &typed::run_units,
              .items = range.size,
              .grain = takes == body_takes::items ? default_reduce_grain(range.size)
                                                  : default_reduce_slices_grain(range.size),
              .reduction = &ops,
              .where = where},
             range,
             body,
             combine};
  typename typed::result whole;
  const loop_report report = detail::run_loop(spec, options, site, &whole);
  if (report.outcome == status::done && whole) {
    total = spec.combined(std::move(total), std::move(*whole));
  }
  return report;
}

}  // namespace detail

/// Combines `initial` and `map(i)` for each i from `begin` up to `end`, all as values of type T.
template <integer Begin, integer End, std::movable T, item_body<Begin, End> Map,
          std::invocable<T, T> Combine>
[[nodiscard]] T parallel_reduce(Begin begin, End end, T initial, Map&& map, Combine&& combine,
                                const loop_options& options = {},
                                detail::source_line where = detail::source_line::here()) {
  detail::reduce_range<detail::body_takes::items>(begin, end, initial, map, combine, options, where)
      .throw_if_unfinished();
  return initial;
}

/// Combines `initial` and `slice(first, last)` for each leaf of the range.
template <integer Begin, integer End, std::movable T, slice_body<Begin, End> Slice,
          std::invocable<T, T> Combine>
[[nodiscard]] T parallel_reduce_slices(Begin begin, End end, T initial, Slice&& slice,
                                       Combine&& combine, const loop_options& options = {},
                                       detail::source_line where = detail::source_line::here()) {
  detail::reduce_range<detail::body_takes::slices>(begin, end, initial, slice, combine, options,
                                                   where)
      .throw_if_unfinished();
  return initial;
}

/// The same two, returning a status. `total` holds the initial value and, if done, the result.
template <integer Begin, integer End, std::movable T, item_body<Begin, End> Map,
          std::invocable<T, T> Combine>
[[nodiscard]] status try_parallel_reduce(Begin begin, End end, T& total, Map&& map,
                                         Combine&& combine, const loop_options& options = {},
                                         detail::source_line where = detail::source_line::here()) {
  return detail::reduce_range<detail::body_takes::items>(begin, end, total, map, combine, options,
                                                         where)
      .outcome;
}

template <integer Begin, integer End, std::movable T, slice_body<Begin, End> Slice,
          std::invocable<T, T> Combine>
[[nodiscard]] status try_parallel_reduce_slices(
    Begin begin, End end, T& total, Slice&& slice, Combine&& combine,
    const loop_options& options = {}, detail::source_line where = detail::source_line::here()) {
  return detail::reduce_range<detail::body_takes::slices>(begin, end, total, slice, combine,
                                                          options, where)
      .outcome;
}

}  // namespace filch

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

#include "filch/detail/boxed.hpp"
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
  using value = held<T>;
  using result = std::optional<value>;

  value combined(value left, value right) const {
    return detail::hold<T>(combine, detail::contents(std::move(left)),
                           detail::contents(std::move(right)));
  }

  value leaf(std::uint64_t unit) const {
    Index i = range[unit * grain];
    const Index last = range[offset_of(unit + 1)];
    auto& local = detail::for_this_thread(body);
    if constexpr (takes == body_takes::slices) {
      refuse_truncation<T, std::invoke_result_t<Body&, Index, Index>>();
      return detail::hold<T>(local, Index{i}, Index{last});
    } else {
      refuse_truncation<T, std::invoke_result_t<Body&, Index>>();
      value total = detail::hold<T>(local, Index{i});
      for (++i; i < last; ++i) total = combined(std::move(total), detail::hold<T>(local, Index{i}));
      return total;
    }
  }

  value subtree(std::uint64_t begin, std::uint64_t end) const {
    if (end - begin == 1) return leaf(begin);
    const std::uint64_t middle = midpoint(begin, end);
    value left = middle - begin == 1 ? leaf(begin) : subtree(begin, middle);
    return combined(std::move(left), end - middle == 1 ? leaf(middle) : subtree(middle, end));
  }

  static void run_units(const loop_spec& self, std::uint64_t begin, std::uint64_t end, void* out) {
    static_cast<result*>(out)->emplace(static_cast<const reduce_loop&>(self).subtree(begin, end));
  }

  static void merge(const loop_spec& self, void* left, void* right) {
    value& total = **static_cast<result*>(left);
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
    total = detail::contents(
        detail::hold<T>(combine, std::move(total), detail::contents(std::move(*whole))));
  }
  return report;
}

template <class Begin, class End, class T, class Map, class Combine>
using reduce_line = checked_line<check_reduction<T, Map, Combine, std::common_type_t<Begin, End>>>;

template <class Begin, class End, class T, class Slice, class Combine>
using reduce_slices_line =
    checked_line<check_reduction<T, Slice, Combine, std::common_type_t<Begin, End>,
                                 std::common_type_t<Begin, End>>>;

FILCH_FAULT(bad_total, "the initial value must be of a type that can be moved and assigned");
FILCH_FAULT(bad_value,
            "the callable must return a value that converts to the type of the initial value");
FILCH_FAULT(
    bad_combine,
    "the operation must take two totals and return their combination, as std::plus<>{} does");
FILCH_FAULT(missing_combine,
            "a reduction takes two bounds, an initial value, a body, and an operation such as "
            "std::plus<>{}");

template <class From, class To>
concept casts_to = requires(From (&make)()) { static_cast<To>(make()); };

template <class Combine, class T>
concept combines_into =
    std::invocable<Combine&, T, T> && casts_to<std::invoke_result_t<Combine&, T, T>, T>;

// For a total of type T, of values of type `Value`.
template <class T, class Value, class Combine>
auto find_total_fault() {
  if constexpr (!std::movable<T>) {
    return bad_total();
  } else if constexpr (!casts_to<Value, T>) {
    return bad_value();
  } else if constexpr (!combines_into<Combine, T>) {
    return bad_combine();
  }
}

template <body_takes takes, class Begin, class End, class T, class Body, class Combine>
auto find_reduction_fault() {
  using of_loop = decltype(find_loop_fault<takes, Begin, End, Body>());
  if constexpr (is_options<Combine> || is_options<Body>) {
    return;
  } else if constexpr (!no_fault<of_loop>) {
    return of_loop();
  } else {
    using index = std::common_type_t<Begin, End>;
    using call = std::conditional_t<takes == body_takes::items, std::invoke_result<Body&, index>,
                                    std::invoke_result<Body&, index, index>>;
    return find_total_fault<T, typename call::type, Combine>();
  }
}

template <class... Types>
using reduce_fault = decltype(find_reduction_fault<body_takes::items, Types...>());

template <class... Types>
using reduce_slices_fault = decltype(find_reduction_fault<body_takes::slices, Types...>());

}  // namespace detail

/// Combines `initial` and `map(i)` for each i from `begin` up to `end`, all as values of type T.
template <integer Begin, integer End, std::movable T, item_body<Begin, End> Map,
          std::invocable<T, T> Combine>
  requires detail::no_fault<detail::reduce_fault<Begin, End, T, Map, Combine>>
[[nodiscard]] T parallel_reduce(Begin begin, End end, T initial, Map&& map, Combine&& combine,
                                const loop_options& options = {},
                                detail::reduce_line<Begin, End, T, Map, Combine> where = {}) {
  detail::reduce_range<detail::body_takes::items>(begin, end, initial, map, combine, options, where)
      .throw_if_unfinished();
  return initial;
}

/// Combines `initial` and `slice(first, last)` for each leaf of the range.
template <integer Begin, integer End, std::movable T, slice_body<Begin, End> Slice,
          std::invocable<T, T> Combine>
  requires detail::no_fault<detail::reduce_slices_fault<Begin, End, T, Slice, Combine>>
[[nodiscard]] T parallel_reduce_slices(
    Begin begin, End end, T initial, Slice&& slice, Combine&& combine,
    const loop_options& options = {},
    detail::reduce_slices_line<Begin, End, T, Slice, Combine> where = {}) {
  detail::reduce_range<detail::body_takes::slices>(begin, end, initial, slice, combine, options,
                                                   where)
      .throw_if_unfinished();
  return initial;
}

/// The same two, returning a status. `total` holds the initial value and, if done, the result.
template <integer Begin, integer End, std::movable T, item_body<Begin, End> Map,
          std::invocable<T, T> Combine>
  requires detail::no_fault<detail::reduce_fault<Begin, End, T, Map, Combine>>
[[nodiscard]] status try_parallel_reduce(
    Begin begin, End end, T& total, Map&& map, Combine&& combine, const loop_options& options = {},
    detail::reduce_line<Begin, End, T, Map, Combine> where = {}) {
  return detail::reduce_range<detail::body_takes::items>(begin, end, total, map, combine, options,
                                                         where)
      .outcome;
}

template <integer Begin, integer End, std::movable T, slice_body<Begin, End> Slice,
          std::invocable<T, T> Combine>
  requires detail::no_fault<detail::reduce_slices_fault<Begin, End, T, Slice, Combine>>
[[nodiscard]] status try_parallel_reduce_slices(
    Begin begin, End end, T& total, Slice&& slice, Combine&& combine,
    const loop_options& options = {},
    detail::reduce_slices_line<Begin, End, T, Slice, Combine> where = {}) {
  return detail::reduce_range<detail::body_takes::slices>(begin, end, total, slice, combine,
                                                          options, where)
      .outcome;
}

// Wrong calls end here, and get one sentence from the compiler.

template <class Begin, class End, class T, class Map, class Combine,
          class Why = detail::reduce_fault<Begin, End, T, Map, Combine>>
detail::refused<Why, T> parallel_reduce(Begin, End, T, Map&&, Combine&&, const loop_options& = {},
                                        detail::refusal<Why> = {}) {
  detail::refuse<Why, Map>();
}

template <class Begin, class End, class T, class Map, class Combine,
          class Why = detail::reduce_fault<Begin, End, T, Map, Combine>>
detail::refused<Why, status> try_parallel_reduce(Begin, End, T&, Map&&, Combine&&,
                                                 const loop_options& = {},
                                                 detail::refusal<Why> = {}) {
  detail::refuse<Why, Map>();
}

template <class Begin, class End, class T, class Slice, class Combine,
          class Why = detail::reduce_slices_fault<Begin, End, T, Slice, Combine>>
detail::refused<Why, T> parallel_reduce_slices(Begin, End, T, Slice&&, Combine&&,
                                               const loop_options& = {},
                                               detail::refusal<Why> = {}) {
  detail::refuse<Why, Slice>();
}

template <class Begin, class End, class T, class Slice, class Combine,
          class Why = detail::reduce_slices_fault<Begin, End, T, Slice, Combine>>
detail::refused<Why, status> try_parallel_reduce_slices(Begin, End, T&, Slice&&, Combine&&,
                                                        const loop_options& = {},
                                                        detail::refusal<Why> = {}) {
  detail::refuse<Why, Slice>();
}

}  // namespace filch

// Loops and reductions over the ranks of an MPI communicator.
//
// Each is a collective call. Ranks claim chunks of the range as they come free, and run each on
// their own pool. When the call returns on one rank, every item has run. If an item throws, its
// rank rethrows that exception and the others throw `remote_error`.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "filch/detail/refusals.hpp"
#include "filch/errors.hpp"
#include "filch/mpi/communicator.hpp"
#include "filch/mpi/detail/loop.hpp"
#include "filch/parallel_for.hpp"
#include "filch/parallel_reduce.hpp"

namespace filch::mpi {

/// What a reduction can send: a trivially copyable type, or a `vector` or `basic_string` of one.
template <class T>
concept transferable = std::movable<T> && (detail::plain<T> || detail::is_sequence<T>);

/// Calls `body(first, last)` on slices that cover the range once, each on some rank.
template <integer Begin, integer End, slice_body<Begin, End> Body>
void parallel_for_slices(communicator& ranks, Begin begin, End end, Body&& body,
                         const loop_options& options = {}) {
  using index = std::common_type_t<Begin, End>;
  detail::loop work(begin, end, options);
  work.chunk = [&](std::uint64_t first, std::uint64_t last, const filch::loop_options& local,
                   detail::receiver) {
    filch::parallel_for_slices(static_cast<index>(first), static_cast<index>(last), body, local);
  };
  work.run(ranks);
}

/// Calls `body(i)` for each i from `begin` up to `end`, each on some rank.
template <integer Begin, integer End, item_body<Begin, End> Body>
void parallel_for(communicator& ranks, Begin begin, End end, Body&& body,
                  const loop_options& options = {}) {
  using index = std::common_type_t<Begin, End>;
  detail::loop work(begin, end, options);
  work.chunk = [&](std::uint64_t first, std::uint64_t last, const filch::loop_options& local,
                   detail::receiver) {
    filch::parallel_for(static_cast<index>(first), static_cast<index>(last), body, local);
  };
  work.run(ranks);
}

/// Gives every rank the bits that `filch::parallel_reduce_slices` gives on one process.
template <integer Begin, integer End, transferable T, slice_body<Begin, End> Slice,
          std::invocable<T, T> Combine>
[[nodiscard]] T parallel_reduce_slices(communicator& ranks, Begin begin, End end, T initial,
                                       Slice&& slice, Combine&& combine,
                                       const loop_options& options = {}) {
  using index = std::common_type_t<Begin, End>;
  filch::detail::refuse_truncation<T, std::invoke_result_t<Slice&, index, index>>();
  // A chunk is a subtree of the whole reduction, and so starts from nothing. That is not an
  // optional, since GCC warns that moving an empty one reads uninitialized memory.
  struct partial {
    T value;
    bool is_nothing = false;
  };
  const auto leaf = [&](index first, index last) {
    return partial{static_cast<T>(slice(first, last))};
  };
  const auto merge = [&](partial&& left, partial&& right) -> partial {
    if (left.is_nothing) return std::move(right);
    return partial{static_cast<T>(combine(std::move(left.value), std::move(right.value)))};
  };

  detail::loop work(begin, end, options);
  work.default_grain = default_reduce_slices_grain(work.items);
  work.chunk = [&](std::uint64_t first, std::uint64_t last, const filch::loop_options& local,
                   detail::receiver result) {
    const partial total =
        filch::parallel_reduce_slices(static_cast<index>(first), static_cast<index>(last),
                                      partial{initial, true}, leaf, merge, local);
    result(detail::bytes_of(total.value));
  };
  work.value_shape = detail::shape_of<T>();
  work.initial = detail::bytes_of(initial);
  work.combine = [&](detail::byte_view left, detail::byte_view right, detail::receiver result) {
    result(detail::bytes_of(merge({detail::unpack<T>(left)}, {detail::unpack<T>(right)}).value));
  };
  work.run(ranks, [&](detail::byte_view total) { initial = detail::unpack<T>(total); });
  return initial;
}

/// Gives every rank the bits that `filch::parallel_reduce` gives on one process.
template <integer Begin, integer End, transferable T, item_body<Begin, End> Map,
          std::invocable<T, T> Combine>
[[nodiscard]] T parallel_reduce(communicator& ranks, Begin begin, End end, T initial, Map&& map,
                                Combine&& combine, loop_options options = {}) {
  using index = std::common_type_t<Begin, End>;
  filch::detail::refuse_truncation<T, std::invoke_result_t<Map&, index>>();
  const auto fold = [&](index i, index last) {
    auto total = static_cast<T>(map(index{i}));
    for (++i; i < last; ++i) {
      total = static_cast<T>(combine(std::move(total), static_cast<T>(map(index{i}))));
    }
    return total;
  };
  if (options.grain == count{}) {
    options.grain = default_reduce_grain(detail::loop(begin, end, {}).items);
  }
  return mpi::parallel_reduce_slices(ranks, begin, end, std::move(initial), fold, combine, options);
}

}  // namespace filch::mpi

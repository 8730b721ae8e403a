// Sorts that take n log n comparisons on any input, and give the same order on any number of
// threads.
//
// `less` is one object, called from several threads at once. If it throws, or the sort is stopped,
// the range holds all of its elements in some order.
#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <stop_token>
#include <string_view>

#include "filch/detail/merge_sort.hpp"
#include "filch/detail/quicksort.hpp"
#include "filch/detail/ranges.hpp"
#include "filch/detail/sort_run.hpp"
#include "filch/zone.hpp"

namespace filch {

struct sort_options {
  /// If a stop is requested before the sort ends, it throws `cancelled`.
  std::stop_token stop{};
  /// What a recording calls the sort, in place of its source line.
  std::string_view name{};
};

namespace detail {

template <class Range, class Less>
concept sortable_by =
    finite_forward_range<Range> && iterator_to_separate_objects<std::ranges::iterator_t<Range>> &&
    std::permutable<std::ranges::iterator_t<Range>> &&
    std::predicate<Less&, std::ranges::range_reference_t<Range>,
                   std::ranges::range_reference_t<Range>>;

template <template <class, class> class Method, class Range, class Less>
void sort_with(Range& range, Less& less, const sort_options& options, source_line where) {
  const auto size = static_cast<std::ptrdiff_t>(std::ranges::distance(range));
  const auto compare = [&less](auto& a, auto& b) {
    return static_cast<bool>(std::invoke(less, a, b));
  };
  const zone whole(options.name, where);
  sort_run run(size, options.stop, options.name, where);
  using method = Method<std::ranges::iterator_t<Range>, decltype(compare)>;
  if (!run.halted()) run.guard([&] { method(run, std::ranges::begin(range), compare).sort(size); });
  run.throw_if_unfinished();
}

}  // namespace detail

/// Sorts in place. Equal elements may change their order.
template <class Range, class Less>
  requires detail::sortable_by<Range, Less>
void parallel_sort(Range&& range, Less&& less, const sort_options& options = {},
                   detail::source_line where = detail::source_line::here()) {
  detail::sort_with<detail::quicksort>(range, less, options, where);
}

template <detail::sortable_by<std::less<>> Range>
void parallel_sort(Range&& range, const sort_options& options = {},
                   detail::source_line where = detail::source_line::here()) {
  filch::parallel_sort(range, std::less<>{}, options, where);
}

/// Sorts, keeping equal elements in their order. It allocates a buffer the size of the range.
template <class Range, class Less>
  requires detail::sortable_by<Range, Less>
void parallel_stable_sort(Range&& range, Less&& less, const sort_options& options = {},
                          detail::source_line where = detail::source_line::here()) {
  detail::sort_with<detail::merge_sort>(range, less, options, where);
}

template <detail::sortable_by<std::less<>> Range>
void parallel_stable_sort(Range&& range, const sort_options& options = {},
                          detail::source_line where = detail::source_line::here()) {
  filch::parallel_stable_sort(range, std::less<>{}, options, where);
}

}  // namespace filch

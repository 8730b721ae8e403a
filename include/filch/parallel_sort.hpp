// Sorts that take n log n comparisons on any input, and give the same order on any number of
// threads.
//
// `less` is one object, called from several threads at once. If it throws, or the sort is stopped,
// the range holds all of its elements in some order.
//
// Through a zip iterator or other proxies, the elements are sorted in a buffer of the range's
// `value_type`, and `less` is called with those.
#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <stop_token>
#include <string_view>

#include "filch/detail/merge_sort.hpp"
#include "filch/detail/proxy_sort.hpp"
#include "filch/detail/quicksort.hpp"
#include "filch/detail/range_faults.hpp"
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

template <class Range>
concept range_of_proxies =
    std::ranges::range<Range> &&
    std::sized_sentinel_for<std::ranges::sentinel_t<Range>, std::ranges::iterator_t<Range>> &&
    proxy_iterator<std::ranges::iterator_t<Range>>;

// What `less` is called with.
template <class Range>
using compared = std::conditional_t<range_of_proxies<Range>, std::ranges::range_value_t<Range>&,
                                    std::ranges::range_reference_t<Range>>;

template <class Range, class Less>
concept sortable =
    sortable_by<Range, Less> ||
    (range_of_proxies<Range> && std::predicate<Less&, compared<Range>, compared<Range>>);

template <template <class, class> class Method, class Range, class Less>
void sort_with(Range& range, Less& less, const sort_options& options, source_line where) {
  const auto size = static_cast<std::ptrdiff_t>(std::ranges::distance(range));
  const auto compare = [&less](auto& a, auto& b) {
    return detail::with_temporaries<std::ranges::range_value_t<Range>>(
        [&] { return static_cast<bool>(std::invoke(less, a, b)); });
  };
  const zone whole(options.name, where);
  sort_run run(size, options.stop, options.name, where);
  const auto sort = [&]<class Iterator>(Iterator first) {
    Method<Iterator, decltype(compare)>(run, first, compare).sort(size);
  };
  run.guard([&] {
    if (run.halted()) return;
    if constexpr (sortable_by<Range&, Less>) {
      sort(std::ranges::begin(range));
    } else {
      detail::sort_through_proxies(run, std::ranges::begin(range), size, sort);
    }
  });
  run.throw_if_unfinished();
}

template <class Range, class Less>
using sort_line = body_line<Less, compared<Range>, compared<Range>>;

FILCH_FAULT(bad_sort_range,
            "a sort needs a random-access range whose elements it can move, such as a vector that "
            "is not const, and not a list, a map or a vector<bool>");
FILCH_FAULT(bad_less,
            "the comparison must take two elements and return a bool, as in [](const auto& a, "
            "const auto& b) { return ...; }");
FILCH_FAULT(missing_less, "the elements have no operator<, so the sort needs a comparison");

// A comparison that takes anything, to tell a wrong range from a wrong comparison.
struct any_less {
  bool operator()(const auto&, const auto&) const { return false; }
};

template <class Range, class Less, class WrongLess = bad_less>
auto find_sort_fault() {
  if constexpr (is_options<Less, sort_options>) {
    return;
  } else if constexpr (!std::ranges::range<Range>) {
    return bad_range();
  } else if constexpr (!sortable<Range, any_less>) {
    return bad_sort_range();
  } else if constexpr (!sortable<Range, Less>) {
    return WrongLess();
  }
}

template <class... Types>
using sort_fault = decltype(find_sort_fault<Types...>());

}  // namespace detail

/// Sorts in place. Equal elements may change their order.
template <class Range, class Less>
  requires detail::sortable<Range, Less>
void parallel_sort(Range&& range, Less&& less, const sort_options& options = {},
                   detail::sort_line<Range, Less> where = {}) {
  detail::sort_with<detail::quicksort>(range, less, options, where);
}

template <detail::sortable<std::less<>> Range>
void parallel_sort(Range&& range, const sort_options& options = {},
                   detail::source_line where = detail::source_line::here()) {
  filch::parallel_sort(range, std::less<>{}, options, where);
}

/// Sorts, keeping equal elements in their order. It allocates a buffer the size of the range.
template <class Range, class Less>
  requires detail::sortable<Range, Less>
void parallel_stable_sort(Range&& range, Less&& less, const sort_options& options = {},
                          detail::sort_line<Range, Less> where = {}) {
  detail::sort_with<detail::merge_sort>(range, less, options, where);
}

template <detail::sortable<std::less<>> Range>
void parallel_stable_sort(Range&& range, const sort_options& options = {},
                          detail::source_line where = detail::source_line::here()) {
  filch::parallel_stable_sort(range, std::less<>{}, options, where);
}

// Wrong calls end here, and get one sentence from the compiler.

template <class Range, class Less, class Options = sort_options,
          class Why = detail::sort_fault<Range, Less>>
detail::refused<Why> parallel_sort(Range&&, Less&&, const Options& = {},
                                   detail::refusal<Why> = {}) {
  detail::refuse<Why, Less>();
}

template <class Range, class Why = detail::sort_fault<Range, std::less<>, detail::missing_less>>
detail::refused<Why> parallel_sort(Range&&, const sort_options& = {}, detail::refusal<Why> = {}) {
  detail::refuse<Why, Range>();
}

template <class Range, class Less, class Options = sort_options,
          class Why = detail::sort_fault<Range, Less>>
detail::refused<Why> parallel_stable_sort(Range&&, Less&&, const Options& = {},
                                          detail::refusal<Why> = {}) {
  detail::refuse<Why, Less>();
}

template <class Range, class Why = detail::sort_fault<Range, std::less<>, detail::missing_less>>
detail::refused<Why> parallel_stable_sort(Range&&, const sort_options& = {},
                                          detail::refusal<Why> = {}) {
  detail::refuse<Why, Range>();
}

}  // namespace filch

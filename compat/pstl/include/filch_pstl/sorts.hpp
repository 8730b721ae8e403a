// filch's sorts, for `std::sort` and `std::stable_sort`. The back end is not told which of the two
// it serves, so these are overloads, which win over libstdc++'s by being more constrained.
#pragma once

#include <pstl/execution_defs.h>
#include <pstl/utils.h>

#include <ranges>

#include "filch/parallel_sort.hpp"

namespace filch::detail::standard {

template <class Policy>
concept parallel_policy =
    std::same_as<std::remove_cvref_t<Policy>, __pstl::execution::parallel_policy> ||
    std::same_as<std::remove_cvref_t<Policy>, __pstl::execution::parallel_unsequenced_policy>;

template <class Policy, class Iterator, class Less>
concept filch_can_sort = parallel_policy<Policy> && std::random_access_iterator<Iterator> &&
                         sortable_by<std::ranges::subrange<Iterator>, Less>;

}  // namespace filch::detail::standard

// The standard allows a comparison that is not const. Passing a line turns off filch's warning.
namespace std {

template <class Policy, class Iterator, class Less>
  requires filch::detail::standard::filch_can_sort<Policy, Iterator, Less>
void sort(Policy&&, Iterator first, Iterator last, Less less) {
  __pstl::__internal::__except_handler([&] {
    filch::parallel_sort(ranges::subrange(first, last), less, {.name = "std::sort"},
                         filch::detail::source_line::here());
  });
}

template <class Policy, class Iterator, class Less>
  requires filch::detail::standard::filch_can_sort<Policy, Iterator, Less>
void stable_sort(Policy&&, Iterator first, Iterator last, Less less) {
  __pstl::__internal::__except_handler([&] {
    filch::parallel_stable_sort(ranges::subrange(first, last), less, {.name = "std::stable_sort"},
                                filch::detail::source_line::here());
  });
}

}  // namespace std

// What can be wrong with the range, the output or the callable of an algorithm.
#pragma once

#include <ranges>

#include "filch/detail/loop_faults.hpp"
#include "filch/detail/ranges.hpp"
#include "filch/detail/wrong_call.hpp"

namespace filch::detail {

FILCH_FAULT(bad_range,
            "the first argument must be a container or a finite range that can be read twice: for "
            "two iterators, pass std::ranges::subrange(first, last)");
FILCH_FAULT(bad_output,
            "the output must be a random-access iterator, such as out.begin() of a vector that has "
            "room, and not a container, a back_inserter or an iterator of vector<bool>");
FILCH_FAULT(bad_output_type, "the results cannot be assigned to the elements of the output");
FILCH_FAULT(bad_element_body,
            "the callable must take one element of the range, as in [&](auto& element) { ... }");
FILCH_FAULT(bad_predicate, "the predicate must take one element of the range, and return a bool");

template <class Out, class Value>
auto find_output_fault() {
  if constexpr (!iterator_to_separate_objects<Out>) {
    return bad_output();
  } else if constexpr (!output_for<Out, Value>) {
    return bad_output_type();
  }
}

template <class Range, class Predicate>
auto find_predicate_fault() {
  if constexpr (!finite_forward_range<Range>) {
    return bad_range();
  } else if constexpr (!element_predicate<Predicate, Range>) {
    return bad_predicate();
  }
}

}  // namespace filch::detail

// What can be wrong with the arguments of a loop over integers.
#pragma once

#include <concepts>
#include <type_traits>

#include "filch/count.hpp"
#include "filch/detail/wrong_call.hpp"
#include "filch/loop_options.hpp"

namespace filch::detail {

FILCH_FAULT(bad_bounds,
            "the bounds of a loop must be integers: for a container or iterators, use "
            "parallel_for_each or another algorithm");
FILCH_FAULT(bad_step, "the step of a loop must be an integer");
FILCH_FAULT(bad_item_body, "the body must take one index, as in [&](auto i) { ... }");
FILCH_FAULT(
    bad_slice_body,
    "the body must take the two bounds of a slice, as in [&](auto begin, auto end) { ... }");
FILCH_FAULT(bad_tile_body, "the body must take one tile, as in [&](filch::tile t) { ... }");

enum class body_takes : bool { items, slices };

// If options stand where a fallback has a callable, the call is meant for another overload.
template <class Argument, class Options = loop_options>
concept is_options = std::is_convertible_v<Argument, const Options&>;

// `Why`, unless an F can be called with these arguments.
template <class Why, class F, class... Args>
using unless_callable = std::conditional_t<std::is_invocable_v<F&, Args...>, void, Why>;

template <body_takes takes, class Begin, class End, class Body, class Step = int>
auto find_loop_fault() {
  if constexpr (is_options<Body>) {
    return;
  } else if constexpr (!integer<Begin> || !integer<End>) {
    return bad_bounds();
  } else if constexpr (!integer<Step>) {
    return bad_step();
  } else {
    using index = std::common_type_t<Begin, End>;
    if constexpr (takes == body_takes::items) {
      return unless_callable<bad_item_body, Body, index>();
    } else {
      return unless_callable<bad_slice_body, Body, index, index>();
    }
  }
}

template <class Begin, class End, class Body, class Step = int>
using item_loop_fault = decltype(find_loop_fault<body_takes::items, Begin, End, Body, Step>());

template <class Begin, class End, class Body>
using slice_loop_fault = decltype(find_loop_fault<body_takes::slices, Begin, End, Body>());

}  // namespace filch::detail

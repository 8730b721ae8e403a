// A loop over the elements of a range.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>

#include "filch/detail/range_faults.hpp"
#include "filch/detail/ranges.hpp"
#include "filch/detail/refusals.hpp"
#include "filch/parallel_for.hpp"

namespace filch {
namespace detail {

FILCH_FAULT(bad_proxies,
            "the elements of this range are proxies, as those of vector<bool> are, and writing "
            "them would race: pass it as const, or store chars");

template <class Range, class Body>
auto find_for_each_fault() {
  if constexpr (!finite_forward_range<Range>) {
    return bad_range();
  } else if constexpr (!range_without_proxies<Range>) {
    return bad_proxies();
  } else {
    return unless_callable<bad_element_body, Body, std::ranges::range_reference_t<Range>>();
  }
}

}  // namespace detail

/// Calls `body(element)` on each element, as `parallel_for` does on each index. A range of
/// proxies, such as a `std::vector<bool>` that is not const, is refused: its writes would race.
template <detail::finite_forward_range Range, class Body>
  requires detail::range_without_proxies<Range> &&
           std::invocable<Body&, std::ranges::range_reference_t<Range>>
void parallel_for_each(Range&& range, Body&& body, const loop_options& options = {},
                       detail::body_line<Body, std::ranges::range_reference_t<Range>> where = {}) {
  detail::refuse_coroutine<std::invoke_result_t<Body&, std::ranges::range_reference_t<Range>>>();
  const detail::numbered<Range> input(range);
  const auto visit = [&](std::uint64_t begin, std::uint64_t end) {
    const auto in = input.elements();
    detail::body_holder<Body, decltype(in[0])> kept = body;
    auto& local = detail::for_this_thread(kept);
    for (std::uint64_t i = begin; i < end; ++i) static_cast<void>(std::invoke(local, in[i]));
  };
  filch::parallel_for_slices(0, input.size(), visit, options, where);
}

// Wrong calls end here, and get one sentence from the compiler.

template <class Range, class Body, class Options = loop_options,
          class Why = decltype(detail::find_for_each_fault<Range, Body>())>
detail::refused<Why> parallel_for_each(Range&&, Body&&, const Options& = {},
                                       detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

}  // namespace filch

// A loop over the elements of a range.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>

#include "filch/detail/ranges.hpp"
#include "filch/detail/refusals.hpp"
#include "filch/parallel_for.hpp"

namespace filch {

/// Calls `body(element)` on each element, as `parallel_for` does on each index. A range of
/// proxies, such as a `std::vector<bool>` that is not const, is refused: its writes would race.
template <detail::finite_forward_range Range, class Body>
  requires detail::range_without_proxies<Range> &&
           std::invocable<Body&, std::ranges::range_reference_t<Range>>
void parallel_for_each(Range&& range, Body&& body, const loop_options& options = {},
                       detail::source_line where = detail::source_line::here()) {
  detail::refuse_coroutine<std::invoke_result_t<Body&, std::ranges::range_reference_t<Range>>>();
  const detail::numbered<Range> input(range);
  const auto visit = [&](std::uint64_t begin, std::uint64_t end) {
    const auto in = input.elements();
    detail::body_holder<std::remove_reference_t<Body>, decltype(in[0])> local = body;
    for (std::uint64_t i = begin; i < end; ++i) static_cast<void>(std::invoke(local, in[i]));
  };
  filch::parallel_for_slices(0, input.size(), visit, options, where);
}

}  // namespace filch

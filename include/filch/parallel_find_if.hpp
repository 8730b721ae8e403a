// A search that stops early.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>

#include "filch/detail/ranges.hpp"
#include "filch/detail/seam.hpp"
#include "filch/parallel_for.hpp"

namespace filch {

/// The first element that `matches` accepts, or the end of the range. `matches` is called at most
/// once for each element, and may be called on some that lie past the first match.
template <detail::finite_forward_range Range, detail::element_predicate<Range> Predicate>
[[nodiscard]] std::ranges::borrowed_iterator_t<Range> parallel_find_if(
    Range&& range, Predicate&& matches, const loop_options& options = {},
    detail::source_line where = detail::source_line::here()) {
  const detail::numbered<Range> input(range);
  const std::uint64_t size = input.size();
  // Relaxed: inside a loop it only saves work, and the loop's end orders its last value.
  std::atomic<std::uint64_t> found{size};

  const auto search = [&](std::uint64_t begin, std::uint64_t end) {
    std::uint64_t known = found.load(detail::relaxed);
    if (known < begin) return;
    const auto in = input.elements();
    for (std::uint64_t i = begin; i < end; ++i) {
      auto&& element = in[i];
      if (!std::invoke(matches, element)) continue;
      while (i < known && !found.compare_exchange_weak(known, i, detail::relaxed)) {
      }
      return;
    }
  };

  // One loop would send half of the threads to the far half. Each stretch is instead half as long
  // as all before it, which bounds the work past a match by the work up to it.
  constexpr std::uint64_t shortest_stretch = 1024;
  const std::uint64_t grain = std::max<std::uint64_t>(options.grain.value(), 1);
  std::uint64_t searched = 0;
  do {  // at least once, so that an empty range too reports a stop or a bad option
    const std::uint64_t grains = (std::max)(shortest_stretch, searched / 2) / grain;
    const std::uint64_t stretch = (std::min)((std::max)(grains * grain, grain), size - searched);
    filch::parallel_for_slices(searched, searched + stretch, search, options, where);
    searched += stretch;
  } while (searched < found.load(detail::relaxed));
  return input.elements().position(found.load(detail::relaxed));
}

}  // namespace filch

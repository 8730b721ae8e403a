// Selecting elements, in order.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "filch/detail/block_scan.hpp"
#include "filch/detail/range_faults.hpp"
#include "filch/detail/ranges.hpp"

namespace filch {
namespace detail {

template <class Range, class Out, class Predicate>
auto find_copy_fault() {
  if constexpr (no_fault<decltype(find_predicate_fault<Range, Predicate>())>) {
    return find_output_fault<Out, std::ranges::range_reference_t<Range>>();
  } else {
    return find_predicate_fault<Range, Predicate>();
  }
}

}  // namespace detail

/// Copies to `out`, in their order, the elements that `keep` accepts, and returns the end of the
/// output. `keep` is called once for each element. The output must not overlap the range.
template <detail::finite_forward_range Range,
          detail::output_for<std::ranges::range_reference_t<Range>> Out,
          detail::element_predicate<Range> Predicate>
Out parallel_copy_if(
    Range&& range, Out out, Predicate&& keep, const loop_options& options = {},
    detail::body_line<Predicate, std::ranges::range_reference_t<Range>&> where = {}) {
  const detail::numbered<Range> input(range);
  const detail::by_offset<Out> output{std::move(out)};
  const detail::block_scan blocks(input.size(), options, where);
  enum class verdict : bool { drop, take };  // unlike a char, it aliases nothing
  std::vector<verdict> verdicts(static_cast<std::size_t>(blocks.window()));

  const auto choose = [&](std::uint64_t begin, std::uint64_t end) {
    const auto in = input.elements();
    verdict* next = verdicts.data() + begin % blocks.window();
    std::uint64_t kept = 0;
    for (std::uint64_t i = begin; i < end; ++i) {
      auto&& element = in[i];
      const bool is_kept = static_cast<bool>(std::invoke(keep, element));
      *next++ = verdict{is_kept};
      kept += is_kept;
    }
    return kept;
  };
  const auto copy = [&](std::uint64_t begin, std::uint64_t end, const std::uint64_t* at) {
    const auto in = input.elements();
    const verdict* next = verdicts.data() + begin % blocks.window();
    Out to = output.position(*at);
    // Listing a batch's chosen elements first takes no branch on a verdict, which would be
    // mispredicted.
    std::array<std::uint8_t, 256> chosen{};
    while (begin < end) {
      const std::uint64_t batch = std::min<std::uint64_t>(chosen.size(), end - begin);
      std::size_t kept = 0;
      for (std::uint64_t i = 0; i < batch; ++i) {
        chosen[kept] = static_cast<std::uint8_t>(i);
        kept += *next++ == verdict::take;
      }
      for (std::size_t k = 0; k < kept; ++k, ++to) *to = in[begin + chosen[k]];
      begin += batch;
    }
  };
  const std::plus<> add;
  std::uint64_t copied = 0;
  blocks.run(&copied, choose, add, copy);
  return output.position(copied);
}

// Wrong calls end here, and get one sentence from the compiler.

template <class Range, class Out, class Predicate, class Options = loop_options,
          class Why = decltype(detail::find_copy_fault<Range, Out, Predicate>())>
detail::refused<Why, Out> parallel_copy_if(Range&&, Out, Predicate&&, const Options& = {},
                                           detail::refusal<Why> = {}) {
  detail::refuse<Why, Predicate>();
}

}  // namespace filch

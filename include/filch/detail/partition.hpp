// Moving the elements that pass a test to the front. It only swaps, so it can end at any moment
// and lose nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <vector>

#include "filch/detail/config.hpp"
#include "filch/detail/sort_steps.hpp"

namespace filch::detail {

// Each form tests an element once, and returns how many are low.

template <class Iterator, class IsLow>
std::ptrdiff_t partition_serially(const Iterator first, std::ptrdiff_t size, const IsLow is_low) {
  Iterator split = first;
  Iterator last = first + size;
  if constexpr (cheap_to_move<std::iter_value_t<Iterator>>) {
    // Lomuto's scheme, swapping every element so that no branch depends on the test.
    for (Iterator next = first; next != last; ++next) {
      const bool low = is_low(*next);
      std::iter_value_t<Iterator> held(std::move(*next));
      *next = std::move(*split);
      *split = std::move(held);
      split += low;
    }
  } else {
    // Hoare's scheme, which swaps only what is out of place.
    for (; split != last; ++split) {
      if (is_low(*split)) continue;
      do {
        if (--last == split) return split - first;
      } while (!is_low(*last));
      std::ranges::iter_swap(split, last);
    }
  }
  return split - first;
}

// Large enough that the swaps between blocks are long runs, small enough to see a stop in time.
inline constexpr std::ptrdiff_t partition_block = 1 << 14;

// Partitions each block by itself, then swaps the high runs that lie before the boundary with the
// low runs that lie after it. Blocks depend on the size alone, and so does the result.
template <class Iterator, class IsLow>
FILCH_NOINLINE std::ptrdiff_t partition_in_blocks(sort_run& run, Iterator first,
                                                  std::ptrdiff_t size, const IsLow& is_low) {
  struct block {
    std::ptrdiff_t begin, split, end;
  };
  std::vector<block> blocks;
  for (std::ptrdiff_t begin = 0; begin < size; begin += partition_block) {
    blocks.push_back({begin, begin, (std::min)(begin + partition_block, size)});
  }
  run.for_each(blocks, [&](block& b) {
    b.split += detail::partition_serially(first + b.begin, b.end - b.begin, is_low);
  });
  std::ptrdiff_t boundary = 0;
  for (const block& b : blocks) boundary += b.split - b.begin;

  struct trade {
    std::ptrdiff_t high, low, length;
  };
  std::vector<trade> trades;
  // Each side uses up its blocks' runs from the outside in. They hold equally many strays.
  for (auto left = blocks.begin(), right = blocks.end() - 1; left < right;) {
    const std::ptrdiff_t highs = left->end - left->split;
    const std::ptrdiff_t lows = right->split - right->begin;
    const std::ptrdiff_t length = (std::min)({highs, lows, boundary - left->split});
    if (length > 0) {
      right->split -= length;
      trades.push_back({left->split, right->split, length});
      left->split += length;
    } else if (highs == 0) {
      ++left;
    } else if (lows == 0) {
      --right;
    } else {
      break;
    }
  }
  run.for_each(trades, [&](trade t) {
    std::swap_ranges(first + t.high, first + t.high + t.length, first + t.low);
  });
  return boundary;
}

template <class Iterator, class IsLow>
std::ptrdiff_t partition(sort_run& run, Iterator first, std::ptrdiff_t size, const IsLow& is_low) {
  // Below this, the two sides of earlier partitions are work enough for the other threads.
  constexpr std::ptrdiff_t fewest_blocks = 8;
  return size < fewest_blocks * partition_block
             ? detail::partition_serially(first, size, is_low)
             : detail::partition_in_blocks(run, first, size, is_low);
}

}  // namespace filch::detail

// The steps that both sorts take. Every loop in a sort checks its own bounds, so a comparison
// that is no strict weak order gives a wrong order and nothing worse.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>

#include "filch/detail/config.hpp"
#include "filch/detail/sort_run.hpp"

namespace filch::detail {

// Moving one of these for nothing costs less than a mispredicted branch does.
template <class T>
concept cheap_to_move = std::is_trivially_copy_constructible_v<T> &&
                        std::is_trivially_destructible_v<T> && sizeof(T) <= 32;

inline constexpr std::ptrdiff_t longest_insertion_sort = 16;

// Stable. If `less` throws, the element in hand goes back into the gap.
template <class Iterator, class Less>
void insertion_sort(Iterator first, Iterator last, const Less& less) {
  if (first == last) return;
  for (Iterator next = first + 1; next != last; ++next) {
    if (!less(*next, next[-1])) continue;
    std::iter_value_t<Iterator> held(std::move(*next));
    Iterator gap = next;
    FILCH_TRY {
      do {
        *gap = std::move(gap[-1]);
        --gap;
      } while (gap != first && less(held, gap[-1]));
    }
    FILCH_CATCH_ALL {
      *gap = std::move(held);
      FILCH_RETHROW;
    }
    *gap = std::move(held);
  }
}

// Whether `is_break(a, b)` holds for no two neighbours. On shuffled input it takes a few calls.
// The answer means nothing if the run has halted.
template <class Iterator, class IsBreak>
bool is_unbroken(sort_run& run, Iterator first, std::ptrdiff_t size, const IsBreak& is_break) {
  constexpr std::ptrdiff_t batch = 64;
  constexpr std::ptrdiff_t most_alone = 8192;
  for (std::ptrdiff_t i = 1; i < (std::min)(size, batch); ++i) {
    if (is_break(first[i - 1], first[i])) return false;
  }
  if (size <= batch) return true;

  // A core reads memory a third faster at four places at once than at one.
  constexpr std::ptrdiff_t lanes = 4;
  const std::ptrdiff_t lane = ((size - batch - 1) / (lanes * batch) + 1) * batch;
  std::atomic<bool> broken{false};  // relaxed: the loop's end orders its last value
  const auto look = [&](std::ptrdiff_t begin, std::ptrdiff_t end) {
    for (; begin < end && !broken.load(relaxed) && !run.halted(); begin += batch) {
      // No branch on a comparison, so that numbers are compared in vector registers.
      unsigned breaks = 0;
      for (std::ptrdiff_t from = batch + begin; from < size; from += lane) {
        const Iterator stop = first + (std::min)(from + batch, size);
        for (Iterator at = first + from; at != stop; ++at)
          breaks |= is_break(at[-1], *at) ? 1U : 0U;
      }
      if (breaks != 0) broken.store(true, relaxed);
    }
  };
  if (size <= most_alone) {
    look(0, lane);
  } else {
    run.for_slices(lane, look, batch);
  }
  return !broken.load(relaxed);
}

template <class Iterator, class Less>
bool is_in_order(sort_run& run, Iterator first, std::ptrdiff_t size, const Less& less) {
  return detail::is_unbroken(run, first, size, [&](auto& a, auto& b) { return less(b, a); });
}

// Reverses the range if `is_break` holds for no two neighbours, and says whether it did.
template <class Iterator, class IsBreak>
bool reverse_if_unbroken(sort_run& run, Iterator first, std::ptrdiff_t size,
                         const IsBreak& is_break) {
  if (!detail::is_unbroken(run, first, size, is_break)) return false;
  run.for_slices(size / 2, [&](std::ptrdiff_t begin, std::ptrdiff_t end) {
    if (run.halted()) return;
    const Iterator front = first;
    const Iterator back = first + (size - 1);
    for (std::ptrdiff_t i = begin; i < end; ++i) std::ranges::iter_swap(front + i, back - i);
  });
  return true;
}

}  // namespace filch::detail

// The unstable sort: a quicksort that forks its two sides.
#pragma once

#include <bit>
#include <cstddef>
#include <iterator>
#include <type_traits>

#include "filch/detail/partition.hpp"
#include "filch/detail/sort_run.hpp"
#include "filch/detail/sort_steps.hpp"

namespace filch::detail {

template <class Iterator, class Less>
class quicksort {
 public:
  quicksort(sort_run& run, Iterator first, const Less& less)
      : run_(run), start_(first), less_(less) {}

  void sort(std::ptrdiff_t size) const {
    const bool falls = size > longest_insertion_sort && less_(start_[size - 1], *start_);
    if (falls && detail::reverse_if_unbroken(run_, start_, size, less_)) return;
    sort_part(start_, size, 2 * static_cast<int>(std::bit_width(static_cast<std::size_t>(size))));
  }

 private:
  using value = std::iter_value_t<Iterator>;

  // Looking for order costs a mispredicted branch, which smaller parts would notice.
  static constexpr std::ptrdiff_t shortest_order_check = 128;

  // The element before a part, if there is one, is in its final place and no greater than any in
  // the part. After `levels` more partitions heapsort takes over, which bounds time and stack.
  void sort_part(Iterator first, std::ptrdiff_t size, int levels) const noexcept {
    run_.guard([&] {
      if (run_.halted()) return;
      if (size <= longest_insertion_sort) return detail::insertion_sort(first, first + size, less_);
      if (size >= shortest_order_check && detail::is_in_order(run_, first, size, less_)) return;
      if (levels == 0) return heapsort(first, size);

      const Iterator pivot = near_median(first, size);
      if (pivot != first) detail::swap_elements(first, pivot);
      // A pivot that equals the element before the part is its least value. Its equals are then
      // done in one pass, so k distinct values take n log k.
      if (first != start_ && !less_(first[-1], *first)) {
        const std::ptrdiff_t done =
            1 + split(first, size, [this](auto& x, auto& least) { return !less_(least, x); });
        return sort_part(first + done, size - done, levels - 1);
      }
      const std::ptrdiff_t low =
          split(first, size, [this](auto& x, auto& middle) { return less_(x, middle); });
      if (low != 0) detail::swap_elements(first, first + low);
      run_.fork([&] { sort_part(first, low, levels - 1); },
                [&] { sort_part(first + low + 1, size - low - 1, levels - 1); });
    });
  }

  // Partitions all but the first element by `is_low(element, first element)`.
  template <class IsLow>
  std::ptrdiff_t split(Iterator first, std::ptrdiff_t size, IsLow is_low) const {
    if constexpr (cheap_to_move<value>) {
      // A copy stays in a register, where the original would be loaded again after each store.
      return detail::partition(run_, first + 1, size - 1, [is_low, pivot = *first](auto& x) {
        value copy(pivot);
        return is_low(x, copy);
      });
    } else {
      return detail::partition(run_, first + 1, size - 1,
                               [is_low, &pivot = *first](auto& x) { return is_low(x, pivot); });
    }
  }

  // The median of three, each found likewise in an eighth of the part: about sqrt(size) samples.
  Iterator near_median(Iterator first, std::ptrdiff_t size) const {
    const std::ptrdiff_t eighth = size / 8;
    const auto sample = [&](std::ptrdiff_t offset) {
      return eighth < 8 ? first + offset : near_median(first + offset, eighth);
    };
    const Iterator a = sample(eighth);
    const Iterator b = sample(size / 2);
    const Iterator c = sample(size - eighth);
    const bool a_before_b = less_(*a, *b);
    if (a_before_b != less_(*a, *c)) return a;
    return a_before_b == less_(*b, *c) ? b : c;
  }

  FILCH_COLD void heapsort(Iterator first, std::ptrdiff_t size) const {
    const auto sink = [&](std::ptrdiff_t parent, std::ptrdiff_t end) {
      while (parent < end / 2) {
        std::ptrdiff_t child = 2 * parent + 1;
        if (child + 1 < end && less_(first[child], first[child + 1])) ++child;
        if (!less_(first[parent], first[child])) return;
        detail::swap_elements(first + parent, first + child);
        parent = child;
      }
    };
    for (std::ptrdiff_t parent = size / 2; parent > 0 && !run_.halted();) sink(--parent, size);
    for (std::ptrdiff_t end = size - 1; end > 0 && !run_.halted(); --end) {
      detail::swap_elements(first, first + end);
      sink(0, end);
    }
  }

  sort_run& run_;
  const Iterator start_;
  const Less less_;
};

}  // namespace filch::detail

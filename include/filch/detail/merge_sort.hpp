// The stable sort: a merge sort that forks its halves and its merges. Levels merge in turn from
// the range into a buffer of the same size, and back.
//
// Every step delivers all of its elements to its target, even in a run that has halted: it then
// moves them as they lie. So the last step leaves every element in the range.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <memory>
#include <utility>

#include "filch/detail/sort_run.hpp"
#include "filch/detail/sort_steps.hpp"

namespace filch::detail {

// Objects to assign to. They are made from the range's own, since T may have no other constructor.
template <class T>
class merge_buffer {
 public:
  template <class Iterator>
  merge_buffer(const sort_run& run, Iterator first, std::ptrdiff_t size) : merge_buffer(size) {
    if constexpr (cheap_to_move<T>) {
      run.for_slices(size, [&](std::ptrdiff_t begin, std::ptrdiff_t end) {
        std::uninitialized_copy(first + begin, first + end, data_ + begin);
      });
    } else {
      // One element passes along the buffer and back into the range.
      for (T* from = std::addressof(*first); built_ < size; from = data_ + built_++) {
        std::construct_at(data_ + built_, std::move(*from));
      }
      *first = std::move(data_[size - 1]);
    }
  }

  ~merge_buffer() {
    std::destroy_n(data_, built_);
    std::allocator<T>().deallocate(data_, capacity_);
  }

  merge_buffer(const merge_buffer&) = delete;
  merge_buffer& operator=(const merge_buffer&) = delete;

  [[nodiscard]] T* data() const noexcept { return data_; }

 private:
  explicit merge_buffer(std::ptrdiff_t size)
      : capacity_(static_cast<std::size_t>(size)), data_(std::allocator<T>().allocate(capacity_)) {}

  const std::size_t capacity_;
  T* const data_;
  std::ptrdiff_t built_ = 0;  // of those that need destroying
};

template <class Iterator, class Less>
class merge_sort {
 public:
  merge_sort(sort_run& run, Iterator first, const Less& less)
      : run_(run), start_(first), less_(less) {}

  void sort(std::ptrdiff_t size) const {
    if (size <= longest_insertion_sort) return detail::insertion_sort(start_, start_ + size, less_);
    if (detail::is_in_order(run_, start_, size, less_)) return;
    // Reversing is stable only if no two elements are equal.
    const auto does_not_fall = [this](auto& a, auto& b) { return !less_(b, a); };
    if (detail::reverse_if_unbroken(run_, start_, size, does_not_fall)) return;
    const merge_buffer<value> buffer(run_, start_, size);
    sort_part(start_, buffer.data(), size, false);
  }

 private:
  using value = std::iter_value_t<Iterator>;

  // Splitting a merge takes a binary search, which is 1% of a merge this long.
  static constexpr std::ptrdiff_t longest_serial_merge = 2048;

  // The elements start at `first`, and end there or in `spare`.
  void sort_part(Iterator first, value* spare, std::ptrdiff_t size, bool to_spare) const noexcept {
    if (size <= longest_insertion_sort || run_.halted()) {
      if (!run_.halted()) run_.guard([&] { detail::insertion_sort(first, first + size, less_); });
      if (to_spare) run_.guard([&] { std::move(first, first + size, spare); });
      return;
    }
    const std::ptrdiff_t half = size / 2;
    run_.fork([&] { sort_part(first, spare, half, !to_spare); },
              [&] { sort_part(first + half, spare + half, size - half, !to_spare); });
    if (to_spare) {
      merge(first, first + half, first + half, first + size, spare);
    } else {
      merge(spare, spare + half, spare + half, spare + size, first);
    }
  }

  template <class From, class To>
  void merge(From a, From a_end, From b, From b_end, To out) const noexcept {
    if ((a_end - a) + (b_end - b) <= longest_serial_merge || run_.halted()) {
      return merge_serially(a, a_end, b, b_end, out);
    }
    // Cut the longer side in half, and the other where that element belongs. Ties go to `a`.
    From a_cut = a;
    From b_cut = b;
    run_.guard([&] {
      if (a_end - a >= b_end - b) {
        a_cut += (a_end - a) / 2;
        b_cut = std::partition_point(b, b_end, [&](auto& x) { return less_(x, *a_cut); });
      } else {
        b_cut += (b_end - b) / 2;
        a_cut = std::partition_point(a, a_end, [&](auto& x) { return !less_(*b_cut, x); });
      }
    });
    run_.fork([&] { merge(a, a_cut, b, b_cut, out); },
              [&] { merge(a_cut, a_end, b_cut, b_end, out + (a_cut - a) + (b_cut - b)); });
  }

  template <class From, class To>
  void merge_serially(From a, From a_end, From b, From b_end, To out) const noexcept {
    // No branch depends on a comparison, so each step waits for the last. Working from both ends
    // at once gives the processor two such chains.
    const auto fill_front = [&] {
      const std::ptrdiff_t takes_b = less_(*b, *a);
      *out = std::move(choose(takes_b, *a, *b));
      ++out, b += takes_b, a += 1 - takes_b;
    };
    To out_end = out + (a_end - a) + (b_end - b);
    const auto fill_back = [&] {
      const std::ptrdiff_t takes_a = less_(b_end[-1], a_end[-1]);
      out_end[-1] = std::move(choose(takes_a, b_end[-1], a_end[-1]));
      --out_end, a_end -= takes_a, b_end -= 1 - takes_a;
    };
    FILCH_TRY {
      if (!run_.halted() && a != a_end && b != b_end && less_(*b, a_end[-1])) {
        while (a_end - a > 1 && b_end - b > 1) fill_front(), fill_back();
        while (a != a_end && b != b_end) fill_front();
      }
    }
    FILCH_CATCH_ALL { run_.fail(); }
    run_.guard([=] { std::move(b, b_end, std::move(a, a_end, out)); });
  }

  // Compilers turn `which ? second : first` into a branch.
  static value& choose(std::ptrdiff_t which, value& first, value& second) noexcept {
    return *std::array{std::addressof(first),
                       std::addressof(second)}[static_cast<std::size_t>(which)];
  }

  sort_run& run_;
  const Iterator start_;
  const Less less_;
};

}  // namespace filch::detail

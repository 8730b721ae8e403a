// Two passes over blocks: the first totals each block, and the second finishes it, knowing the
// total of all before it. They alternate over windows of blocks, so that the second finds in the
// cache what the first has read. Totals are combined from left to right, so no result depends on
// the windows or the threads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "filch/detail/fold.hpp"
#include "filch/parallel_for.hpp"
#include "filch/parallel_reduce.hpp"

namespace filch {

/// The grain that scans and `parallel_copy_if` take for `length` items.
constexpr std::uint64_t default_scan_grain(std::uint64_t length) noexcept {
  return std::min<std::uint64_t>(default_reduce_slices_grain(length), 4096);
}

namespace detail {

class block_scan {
 public:
  block_scan(std::uint64_t size, loop_options options, source_line where)
      : size_(size), options_(std::move(options)), where_(where) {
    if (options_.grain == 0) options_.grain = default_scan_grain(size);
    block_ = std::max<std::uint64_t>((std::min)(options_.grain.value(), size), 1);
    window_ = block_ <= size / blocks_per_window ? block_ * blocks_per_window : size;
  }

  // Windows start at multiples of this.
  [[nodiscard]] std::uint64_t window() const noexcept { return window_; }

  // Calls `total(begin, end)` and later `finish(begin, end, before)` on each block. `before` is
  // `carry` and the earlier totals combined, if there are any. Returns all of them combined.
  template <class T, class Total, class Combine, class Finish>
  std::optional<T> run(std::optional<T> carry, const Total& total, Combine& combine,
                       const Finish& finish) const {
    std::vector<std::optional<T>> sums(static_cast<std::size_t>(blocks_in(window_)));
    loop_options uncounted = options_;
    uncounted.progress = nullptr;
    std::uint64_t first = 0;
    do {  // at least once, so that an empty range too reports a stop or a bad option
      const std::uint64_t last = first + (std::min)(window_, size_ - first);
      each_block(first, last, uncounted,
                 [&](std::size_t k, std::uint64_t begin, std::uint64_t end) {
                   sums[k].emplace(total(begin, end));
                 });
      for (std::size_t k = 0; k < blocks_in(last - first); ++k) {
        if (carry) *sums[k] = detail::combined<T>(combine, *carry, std::move(*sums[k]));
        sums[k].swap(carry);
      }
      each_block(first, last, options_, [&](std::size_t k, std::uint64_t begin, std::uint64_t end) {
        finish(begin, end, std::move(sums[k]));
      });
      first = last;
    } while (first < size_);
    return carry;
  }

 private:
  // At the default grain, a window of numbers is a few megabytes.
  static constexpr std::uint64_t blocks_per_window = 128;

  [[nodiscard]] std::uint64_t blocks_in(std::uint64_t items) const noexcept {
    return items == 0 ? 0 : (items - 1) / block_ + 1;
  }

  template <class Body>
  void each_block(std::uint64_t first, std::uint64_t last, const loop_options& options,
                  const Body& body) const {
    const auto slice = [&](std::uint64_t begin, std::uint64_t end) {
      for (auto k = static_cast<std::size_t>((begin - first) / block_); begin < end; ++k) {
        const std::uint64_t next = begin + (std::min)(block_, end - begin);
        body(k, begin, next);
        begin = next;
      }
    };
    filch::parallel_for_slices(first, last, slice, options, where_);
  }

  std::uint64_t size_;
  loop_options options_;
  source_line where_;
  std::uint64_t block_;
  std::uint64_t window_;
};

}  // namespace detail
}  // namespace filch

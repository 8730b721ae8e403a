// A splittable range, cut into a list of pieces that an ordinary loop can number.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "filch/parallel_for.hpp"

namespace filch {

/// Marks the constructor that splits a range.
struct split_off {};

namespace detail {

// Stands in for another library's tag, such as `tbb::split`.
struct any_split {
  template <class Tag>
    requires std::is_empty_v<Tag> && std::default_initializable<Tag>
  operator Tag() const {
    return Tag();
  }
};

template <class Range>
using split_tag =
    std::conditional_t<std::is_constructible_v<Range, Range&, split_off>, split_off, any_split>;

// Splits in rounds. Each round is a loop that halves every divisible piece, so costly splits run in
// parallel, each range is split once, and the pieces depend on the range and the grain alone.
template <class Range>
class pieces {
 public:
  template <class Whole>
  pieces(Whole&& whole, const loop_options& options, source_line where) {
    const loop_options splitting{
        .max_threads = options.max_threads, .stop = options.stop, .name = options.name};
    const bool to_the_end = options.grain != 0 && !options.grain.negative();
    all_.emplace_back().range.emplace(std::forward<Whole>(whole));
    std::vector<piece*> divisible;
    all_.front().add_if_divisible(divisible);
    while (!divisible.empty() && (to_the_end || all_.size() < enough)) {
      for (piece* const left : divisible) {
        piece& right = all_.emplace_back();
        right.next = std::exchange(left->next, &right);
      }
      report = detail::for_range<body_takes::items>(
          std::size_t{0}, divisible.size(),
          [&](std::size_t k) {
            divisible[k]->next->range.emplace(*divisible[k]->range, split_tag<Range>());
          },
          splitting, where);
      if (report.outcome != status::done) return;
      for (piece* const left : std::exchange(divisible, {})) {
        left->add_if_divisible(divisible);
        left->next->add_if_divisible(divisible);
      }
    }
    for (piece* at = &all_.front(); at != nullptr; at = at->next) {
      if (!at->range->empty()) in_order_.push_back(&*at->range);
    }
  }

  [[nodiscard]] std::size_t size() const noexcept { return in_order_.size(); }
  Range& operator[](std::size_t number) const noexcept { return *in_order_[number]; }

  loop_report report;  // there are no pieces unless it is `done`

 private:
  // 16 for each of 256 threads. A range that divides down to single items would otherwise spend
  // more on splitting than on them.
  static constexpr std::size_t enough = 4096;

  struct piece {
    void add_if_divisible(std::vector<piece*>& list) {
      if (!range->empty() && range->is_divisible()) list.push_back(this);
    }

    std::optional<Range> range;
    piece* next = nullptr;
  };

  std::deque<piece> all_;  // it never moves an element
  std::vector<Range*> in_order_;
};

}  // namespace detail
}  // namespace filch

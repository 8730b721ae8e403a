// A worker's queued tasks: one deque for each priority.
#pragma once

#include <array>
#include <cstddef>

#include "filch/detail/latch.hpp"
#include "filch/detail/task.hpp"
#include "filch/work_stealing_deque.hpp"

namespace filch::detail {

// The goal stands beside the task so that a waiter can choose a task before it owns it.
struct queued_task {
  // An empty one stands for none where speed matters: unlike an optional, it fits two registers.
  explicit operator bool() const noexcept { return work != nullptr; }

  task* work;
  const latch* goal;
};

using lane = work_stealing_deque<queued_task>;

inline constexpr std::array highest_first{priority::high, priority::normal, priority::low};

class task_lanes {
 public:
  [[nodiscard]] lane& operator[](priority level) noexcept {
    return lanes_[static_cast<std::size_t>(level)];
  }
  [[nodiscard]] const lane& operator[](priority level) const noexcept {
    return lanes_[static_cast<std::size_t>(level)];
  }

  [[nodiscard]] bool empty() const noexcept {
    return (*this)[priority::normal].empty() && !has_ranked();
  }
  [[nodiscard]] bool has_ranked() const noexcept {
    return !(*this)[priority::high].empty() || !(*this)[priority::low].empty();
  }
  [[nodiscard]] std::size_t size() const noexcept {
    return lanes_[0].size() + lanes_[1].size() + lanes_[2].size();
  }

  // What `take(lane)` first returns that is not empty. The usual lane comes first: this is for
  // those who seek one task in particular, or to whom the order is nothing.
  template <class Take>
  [[nodiscard]] FILCH_INLINE auto first_of(const Take& take) {
    auto found = take((*this)[priority::normal]);
    if (!found && has_ranked()) [[unlikely]] {
      found = take((*this)[priority::high]);
      if (!found) found = take((*this)[priority::low]);
    }
    return found;
  }

 private:
  std::array<lane, highest_first.size()> lanes_;
};

}  // namespace filch::detail

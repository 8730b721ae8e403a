// A worker's queued tasks: a deque for each priority, and one for those that it made just before
// it parked.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>

#include "filch/detail/latch.hpp"
#include "filch/detail/task.hpp"
#include "filch/work_stealing_deque.hpp"

namespace filch::detail {

// The goal stands beside the task so that a waiter can choose a task before it owns it.
struct queued_task {
  // An empty one stands for none: unlike an optional, it fits two registers.
  explicit operator bool() const noexcept { return work != nullptr; }

  task* work;
  const latch* goal;
};

using task_deque = work_stealing_deque<queued_task>;

inline constexpr std::array highest_first{priority::high, priority::normal, priority::low};

// A set of priorities, one bit each.
using level_set = unsigned;
inline constexpr level_set all_levels = 7;
constexpr level_set only(priority level) noexcept { return 1U << static_cast<unsigned>(level); }

class task_queue {
 public:
  // ---- For any thread.

  [[nodiscard]] task_deque& operator[](priority level) noexcept { return deques_[index(level)]; }

  // Tasks that the owner made before it parked. Of each hand-off, thieves get the newest first.
  [[nodiscard]] task_deque& handed_off() noexcept { return deques_[handoff]; }
  [[nodiscard]] priority handoff_level() const noexcept { return handoff_level_.load(relaxed); }

  [[nodiscard]] std::array<task_deque, 4>& deques() noexcept { return deques_; }

  [[nodiscard]] bool has(priority level) const noexcept {
    return size_of(index(level)) != 0 || (size_of(handoff) != 0 && handoff_level() == level);
  }
  [[nodiscard]] std::size_t size() const noexcept {
    return size_of(0) + size_of(1) + size_of(2) + size_of(handoff);
  }

  // As `steal_half`, but it gives up if `wanted` refuses a task or another thief comes first.
  template <class Predicate>
  [[nodiscard]] static std::size_t try_steal(task_deque& tasks, std::span<queued_task> out,
                                             const Predicate& wanted) noexcept {
    return tasks.take(
        out.size(), [&](std::size_t i, queued_task entry) { return wanted(out[i] = entry); },
        false);
  }

  // A place in a deque, which stays where it is as tasks come and go.
  using place = task_deque::index;
  [[nodiscard]] static place end_of(const task_deque& tasks) noexcept {
    return tasks.bottom_.load(relaxed);
  }
  [[nodiscard]] static bool has_task_before(const task_deque& tasks, place end) noexcept {
    const place top = task_deque::index_in(tasks.top_.load(relaxed));
    return end != top && end - top <= task_deque::size_from(top, end_of(tasks));
  }

  // ---- For the owner.

  FILCH_INLINE void push(priority level, queued_task entry) { push_to(index(level), entry); }

  [[nodiscard]] FILCH_INLINE bool empty() noexcept {
    return in_use() == usual ? (*this)[priority::normal].empty() : size() == 0;
  }

  // The highest priority that it has tasks of, or `normal` if it has none.
  [[nodiscard]] FILCH_INLINE priority top_level() noexcept {
    return in_use() == usual ? priority::normal : find_top_level();
  }

  // Lets everybody forget the deques that are empty now.
  void trim() noexcept;

  // The newest task of this priority.
  [[nodiscard]] FILCH_INLINE queued_task pop(priority level) noexcept {
    if ((in_use() >> handoff) != 0 && handoff_level() == level) [[unlikely]] {
      if (const auto entry = handed_off().steal()) return *entry;
    }
    return (*this)[level].pop().value_or(queued_task{});
  }

  // The same, only if that is one of `goal`.
  [[nodiscard]] FILCH_INLINE queued_task pop_if(priority level, const latch& goal) noexcept {
    const queued_task newest = (*this)[level].peek_newest().value_or(queued_task{});
    return newest.goal == &goal && (*this)[level].pop() ? newest : queued_task{};
  }

  // A task of `goal`, however deep it lies, in amortized constant time. Thieves miss other tasks
  // for a moment, so this must be announced as a push is.
  [[nodiscard]] queued_task selective_pop(const latch& goal) noexcept;

  // The tasks pushed between these two calls are the children of the work that runs meanwhile.
  using mark = std::array<std::uint32_t, 4>;
  [[nodiscard]] mark begin_children() noexcept {
    return std::exchange(pushes_before_children_, pushes_);
  }
  void end_children(const mark& outer) noexcept { pushes_before_children_ = outer; }

  // Where each deque ends now, and the newest task that lies above such a mark.
  [[nodiscard]] mark ends() const noexcept {
    return {deques_[0].end(), deques_[1].end(), deques_[2].end()};
  }
  [[nodiscard]] queued_task pop_above(const mark& ends) noexcept;

  // Moves the children that have one of these priorities to `handed_off`, which then ranks at
  // `level`. False if there are none. This must be announced as a push is.
  [[nodiscard]] bool hand_off_children(level_set from, priority level) noexcept;

 private:
  static constexpr std::size_t handoff = 3;
  static constexpr unsigned usual = only(priority::normal);
  static constexpr std::size_t index(priority level) noexcept {
    return static_cast<std::size_t>(level);
  }

  FILCH_INLINE void push_to(std::size_t deque, queued_task entry) {
    deques_[deque].push(entry);
    ++pushes_[deque];
    if ((in_use() >> deque & 1) == 0) in_use_.store(in_use() | 1U << deque, relaxed);
  }
  [[nodiscard]] unsigned in_use() const noexcept { return in_use_.load(relaxed); }
  [[nodiscard]] std::size_t size_of(std::size_t deque) const noexcept {
    return (in_use() >> deque & 1) != 0 ? deques_[deque].size() : 0;
  }

  [[nodiscard]] priority find_top_level() noexcept;
  [[nodiscard]] queued_task selective_pop(std::size_t deque, const latch& goal) noexcept;
  [[nodiscard]] bool update_index(std::size_t deque) noexcept;

  std::array<task_deque, 4> deques_;
  // A bit for each deque that may hold tasks, so that nobody reads the others. `usual` stays set.
  alignas(line_pair) atomic<unsigned> in_use_{usual};
  atomic<priority> handoff_level_{priority::normal};

  // ---- The owner's alone.
  alignas(line_pair) std::array<std::uint32_t, 4> pushes_{};
  std::array<std::uint32_t, 4> pushes_before_children_{};
  std::array<std::uint32_t, 4> pushes_indexed_{};
  // Where each goal's tasks were when `selective_pop` last had to look deep. Some have gone since.
  using position_index = std::unordered_multimap<const latch*, std::uint32_t>;
  std::array<position_index, 4> positions_;
};

}  // namespace filch::detail

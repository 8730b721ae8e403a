#include "queues/task_queue.hpp"

#include <algorithm>
#include <utility>

#include "common/tuning.hpp"

namespace filch::detail {

void task_queue::trim() noexcept {
  unsigned used = usual;
  for (std::size_t deque = 0; deque < deques_.size(); ++deque) {
    if (size_of(deque) != 0) used |= 1U << deque;
  }
  if (used != in_use()) in_use_.store(used, relaxed);
}

FILCH_NOINLINE priority task_queue::find_top_level() noexcept {
  if (has(priority::high)) return priority::high;
  return has(priority::normal) || size() == 0 ? priority::normal : priority::low;
}

FILCH_NOINLINE queued_task task_queue::selective_pop(const latch& goal) noexcept {
  for (std::size_t deque = deques_.size(); deque-- != 0;) {
    if (size_of(deque) == 0) continue;
    if (const queued_task found = selective_pop(deque, goal)) return found;
  }
  return {};
}

queued_task task_queue::selective_pop(std::size_t deque, const latch& goal) noexcept {
  task_deque& tasks = deques_[deque];
  auto& positions = positions_[deque];
  const auto take = [&](std::uint32_t position) {
    const std::uint32_t depth = tasks.end() - position;
    const bool is_there = depth != 0 && depth <= tasks.size() && tasks.at(position).goal == &goal;
    return is_there ? tasks.remove(position).value_or(queued_task{}) : queued_task{};
  };

  if (tasks.size() <= tuning::short_queue || !update_index(deque)) {
    if (!positions.empty()) positions = position_index();
    pushes_indexed_[deque] = pushes_[deque] - static_cast<std::uint32_t>(tasks.size());
    for (std::uint32_t depth = 1; depth <= tasks.size(); ++depth) {
      if (const queued_task found = take(tasks.end() - depth)) return found;
    }
    return {};
  }

  while (auto node = positions.extract(&goal)) {
    const queued_task found = take(node.mapped());
    if (!found) continue;
    // `remove` has moved the newest task to this position.
    node.key() = tasks.at(node.mapped()).goal;
    const auto sibling = positions.find(node.key());
    positions.insert(sibling, std::move(node));
    return found;
  }
  return {};
}

// Adds the tasks that have come since the last call. False if memory has run out.
bool task_queue::update_index(std::size_t deque) noexcept {
  const task_deque& tasks = deques_[deque];
  auto& positions = positions_[deque];
  std::size_t missing = pushes_[deque] - std::exchange(pushes_indexed_[deque], pushes_[deque]);
  if (positions.size() > 2 * tasks.size()) {
    positions = position_index();
    missing = SIZE_MAX;
  }
  FILCH_TRY {
    const std::uint32_t end = tasks.end();
    for (auto depth = static_cast<std::uint32_t>(std::min(missing, tasks.size())); depth != 0;
         --depth) {
      const latch* const goal = tasks.at(end - depth).goal;
      // With no hint, libc++ walks past every task of the same goal.
      positions.emplace_hint(positions.find(goal), goal, end - depth);
    }
    return true;
  }
  FILCH_CATCH_ALL { return false; }
}

queued_task task_queue::pop_above(const mark& ends) noexcept {
  for (const priority level : highest_first) {
    task_deque& tasks = (*this)[level];
    if (static_cast<std::int32_t>(tasks.end() - ends[index(level)]) <= 0) continue;
    if (const auto entry = tasks.pop()) return *entry;
  }
  return {};
}

bool task_queue::hand_off_children(level_set from, priority level) noexcept {
  const std::uint32_t before = pushes_[handoff];
  for (const priority each : highest_first) {
    if ((from & only(each)) == 0) continue;
    const std::size_t deque = index(each);
    const std::uint32_t pushed =
        pushes_[deque] - std::exchange(pushes_before_children_[deque], pushes_[deque]);
    std::size_t left = std::min<std::size_t>(pushed, deques_[deque].size());
    if (left == 0) continue;
    FILCH_TRY { handed_off().reserve(handed_off().size() + left); }
    FILCH_CATCH_ALL { break; }
    handoff_level_.store(level, relaxed);
    for (; left != 0; --left) {
      if (const auto entry = deques_[deque].pop()) push_to(handoff, *entry);
    }
  }
  return pushes_[handoff] != before;
}

}  // namespace filch::detail

#include "queues/task_queue.hpp"

#include <algorithm>
#include <utility>

#include "common/tuning.hpp"

namespace filch::detail {

bool task_queue::is_all_empty() noexcept {
  unsigned used = 0;
  for (std::size_t deque = 0; deque < deques_.size(); ++deque) {
    if (size_of(deque) != 0) used |= 1U << deque;
  }
  if ((used | usual) != in_use()) in_use_.store(used | usual, relaxed);
  return used == 0;
}

priority task_queue::find_top_level() noexcept {
  if (has(priority::high)) return priority::high;
  return has(priority::normal) || is_all_empty() ? priority::normal : priority::low;
}

queued_task task_queue::selective_pop(const latch& goal) noexcept {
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

  if (tasks.size() <= tuning::unindexed_tasks || !update_index(deque)) {
    if (!positions.empty()) positions = {};
    pushes_indexed_[deque] = pushes_[deque] - static_cast<std::uint32_t>(tasks.size());
    for (std::uint32_t depth = 1; depth <= tasks.size(); ++depth) {
      if (const queued_task found = take(tasks.end() - depth)) return found;
    }
    return {};
  }

  while (auto node = positions.extract(&goal)) {
    const queued_task found = take(node.mapped());
    if (!found) continue;
    // The newest task has filled the gap, and takes over the node.
    node.key() = tasks.at(node.mapped()).goal;
    positions.insert(std::move(node));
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
    positions = {};
    missing = SIZE_MAX;
  }
  FILCH_TRY {
    const std::uint32_t end = tasks.end();
    for (auto depth = static_cast<std::uint32_t>(std::min(missing, tasks.size())); depth != 0;
         --depth) {
      positions.emplace(tasks.at(end - depth).goal, end - depth);
    }
    return true;
  }
  FILCH_CATCH_ALL { return false; }
}

bool task_queue::hand_off_children(priority level) noexcept {
  for (const priority from : {level, priority::high, priority::normal, priority::low}) {
    task_deque& tasks = (*this)[from];
    std::size_t left = pushes_[index(from)] - pushes_before_children_[index(from)];
    left = std::min(left, tasks.size());
    if (left == 0) continue;
    FILCH_TRY { handed_off().reserve(handed_off().size() + left); }
    FILCH_CATCH_ALL { return false; }
    handoff_level_.store(from, relaxed);
    for (; left != 0; --left) {
      if (const auto entry = tasks.pop()) push_to(handoff, *entry);
    }
    pushes_before_children_[index(from)] = pushes_[index(from)];
    return true;
  }
  return false;
}

}  // namespace filch::detail

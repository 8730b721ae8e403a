// Tasks belong to no thread, so moving one that is in the way changes only when it runs. A task
// is put back only where one was just taken or room was reserved, so pushes here do not throw.
#include "core/dig.hpp"

#include <array>

#include "core/fail.hpp"
#include "core/run.hpp"

namespace filch::detail {
namespace {

bool holds_at(const lane& tasks, std::size_t position, const latch& goal) noexcept {
  const auto entry = tasks.peek(position);
  return entry && entry->goal == &goal;
}

// Takes up to `count` tasks from the oldest end of `tasks`, and queues the others with `me`.
queued_task dig_oldest(worker& me, lane& tasks, const latch& goal, std::size_t count) {
  for (; count != 0; --count) {
    const auto entry = tasks.steal();
    if (!entry) break;
    if (entry->goal == &goal) return *entry;
    requeue(me, *entry);
  }
  return {};
}

FILCH_NOINLINE queued_task dig_newest(worker& me, lane& tasks, const latch& goal,
                                      std::size_t above) noexcept {
  std::array<queued_task, tuning::dig_depth> aside;
  std::size_t size = 0;
  auto entry = tasks.pop();
  for (; entry && size < above; entry = tasks.pop()) {
    if (entry->goal == &goal) break;
    aside[size++] = *entry;
  }
  if (entry && entry->goal != &goal) requeue(me, *std::exchange(entry, std::nullopt));
  while (size != 0) requeue(me, aside[--size]);
  return entry.value_or(queued_task{});
}

}  // namespace

queued_task dig_nearby_cold(worker& me, const latch& goal, std::size_t reach) noexcept {
  return me.tasks.first_of([&](lane& tasks) -> queued_task {
    const std::size_t size = tasks.size();
    for (std::size_t depth = 0; depth < std::min((size + 1) / 2, reach); ++depth) {
      if (holds_at(tasks, size - 1 - depth, goal)) return dig_newest(me, tasks, goal, depth);
      if (holds_at(tasks, depth, goal)) return dig_oldest(me, tasks, goal, depth + 1);
    }
    return {};
  });
}

queued_task dig_everywhere(worker& me, const latch& goal) noexcept {
  queued_task found{};
  bool was_moved = false;
  for (const priority level : highest_first) {
    lane& mine = me.tasks[level];
    me.pool.any_worker([&](worker& owner) {
      lane& tasks = owner.tasks[level];
      for (std::size_t position = 0; !found && position < tasks.size(); ++position) {
        if (!holds_at(tasks, position, goal)) continue;
        FILCH_TRY { mine.reserve(mine.size() + position + 1); }
        FILCH_CATCH_ALL { fatal("a wait can go on with neither a thread nor memory to be had"); }
        found = dig_oldest(me, tasks, goal, position + 1);
        was_moved = true;
      }
      return bool{found};
    });
  }
  // Another waiter dug it up first. If the pool is still stranded, this has them all look again.
  if (was_moved && !found) me.pool.cover(&me);
  return found;
}

void sweep(worker& me) noexcept {
  for (const priority level : highest_first) {
    for (std::size_t left = me.tasks[level].size(); left != 0; --left) {
      const auto entry = me.tasks[level].steal();
      if (!entry) break;
      if (entry->work->is_spent()) {
        run_task(me, runner::waiter, *entry);
      } else {
        requeue(me, *entry);
      }
    }
  }
}

}  // namespace filch::detail

// task_queue: selective pop, with the deque's `remove`, and hand-off. Every task is taken once.
#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "common/tuning.hpp"
#include "queues/task_queue.hpp"
#include "support.hpp"

namespace model {
namespace {

namespace detail = filch::detail;
using detail::queued_task;
using filch::priority;

struct counted_task final : detail::task {
  explicit counted_task(const detail::latch& own_goal) noexcept : goal(&own_goal) {}
  void execute(detail::worker&, detail::runner) noexcept override {}

  const detail::latch* goal;
  work payload;
};

class fixture {
 public:
  explicit fixture(std::size_t most_tasks) : tasks_(most_tasks) {}

  void push(std::size_t count, priority level = priority::normal) {
    for (; count != 0; --count) {
      counted_task& fresh = tasks_.at(pushed_++).emplace(any_goal());
      queue.push(level, {&fresh, fresh.goal});
    }
  }

  bool pop(priority level = priority::normal) { return run(queue.pop(level)); }

  void selective_pop() {
    const detail::latch& goal = any_goal();
    const queued_task found = queue.selective_pop(goal);
    require(!found || found.goal == &goal, "a task of another goal was popped");
    if (run(found)) return;
    for (const detail::task_deque& tasks : queue.deques()) {
      for (std::size_t at = 0; const auto left = tasks.peek(at); ++at) {
        require(left->goal != &goal, "a task of the goal was left behind");
      }
    }
  }

  void steal(detail::task_deque& tasks) {
    std::array<queued_task, detail::task_deque::max_batch> batch;
    const auto room = std::span(batch).first(maybe() ? 1 : batch.size());
    const std::size_t taken =
        maybe() ? tasks.steal_half(room)
                : detail::task_queue::try_steal(tasks, room, [](auto) { return true; });
    for (const queued_task each : room.first(taken)) run(each);
  }

  void finish() {
    while (!queue.empty()) require(pop(queue.top_level()), "a task is out of its owner's reach");
    for (std::size_t i = 0; i < pushed_; ++i) tasks_[i]->payload.check();
  }

  detail::task_queue queue;

 private:
  [[nodiscard]] const detail::latch& any_goal() const { return goals_.at(maybe() ? 0 : 1); }

  static bool run(queued_task taken) {
    if (!taken) return false;
    auto& task = static_cast<counted_task&>(*taken.work);
    require(task.goal == taken.goal, "a task was torn");
    task.payload.run();
    return true;
  }

  std::array<detail::latch, 2> goals_{detail::latch{1}, detail::latch{1}};
  std::vector<std::optional<counted_task>> tasks_;
  std::size_t pushed_ = 0;
};

void race_selective_pops(std::size_t backlog) {
  constexpr int steps = 5;
  fixture owner(backlog + steps + 2);
  const auto any_step = [&] {
    if (maybe()) return owner.selective_pop();
    maybe() ? owner.push(1) : static_cast<void>(owner.pop());
  };
  const auto thief = [&] {
    owner.steal(owner.queue[priority::normal]), owner.steal(owner.queue[priority::normal]);
  };
  owner.push(backlog);
  concurrently(
      [&] {
        owner.push(2);
        for (int step = 0; step < steps; ++step) any_step();
      },
      thief, thief);
  owner.finish();
}

MODEL(task_queue, selective_pop, brief) {
  race_selective_pops(static_cast<std::size_t>(choose(4)));
}

// So many tasks that the owner keeps an index of them, and that thieves take full batches.
MODEL(task_queue, selective_pop_by_index, few) {
  race_selective_pops(detail::tuning::short_queue + static_cast<std::size_t>(choose(40)));
}

MODEL(task_queue, hand_off, brief) {
  fixture owner(8);
  const auto any_level = [] { return maybe() ? priority::normal : priority::high; };
  const auto make_children_and_block = [&] {
    static_cast<void>(owner.queue.begin_children());
    owner.push(1, any_level()), owner.push(2);
    static_cast<void>(owner.queue.hand_off_children(detail::all_levels, any_level()));
    maybe() ? owner.selective_pop() : static_cast<void>(owner.pop());
  };
  const auto steal = [&] {
    owner.steal(maybe() ? owner.queue.handed_off() : owner.queue[priority::normal]);
  };
  const auto thief = [&] { steal(), steal(); };
  owner.push(static_cast<std::size_t>(choose(3)));
  concurrently([&] { make_children_and_block(), make_children_and_block(); }, thief, thief);
  owner.finish();
}

}  // namespace
}  // namespace model

// Priorities and pauses: no task is lost between the deques, and every slot comes back.
#include <array>
#include <atomic>

#include "filch/priority.hpp"
#include "filch/task_group.hpp"
#include "internals.hpp"

namespace model {
namespace {

MODEL(priority, every_level_is_served, usual) {
  any_pool pool(1 + choose(2));
  awaited_work first;
  awaited_work second;
  pool.submit([&] { first.run(); }, {.priority = any_priority()});
  pool.submit([&] { second.run(); }, {.priority = any_priority()});
  first.await_start(), second.await_start();
  require_at_rest(pool);
}

MODEL(priority, a_waiter_finds_its_tasks_at_any_level, few) {
  system::settings().thread_starts = choose(2);
  any_pool pool(1);
  std::array<work, 2> tasks;
  filch::task_group group(pool);
  const auto spawn = [&](work& task) {
    filch::with_priority(any_priority(), [&] { group.spawn([&task] { task.run(); }); });
  };
  concurrently([&] { spawn(tasks[0]); }, [&] { spawn(tasks[1]); });
  group.wait();
  check_all(tasks);
}

// The lower task ends only once the higher has run, and that has no thread unless it gives way.
MODEL(priority, a_pause_lets_higher_work_through, usual) {
  any_pool pool(1);
  system::settings().timeouts = choose(3);
  awaited_work lower;
  std::atomic<bool> done{false};
  pool.submit(
      [&] {
        lower.run();
        for (; !done.load(std::memory_order_relaxed); yield()) filch::give_way();
      },
      {.priority = filch::priority::low});
  lower.await_start();
  pool.submit([&] { done.store(true, std::memory_order_relaxed); },
              {.priority = maybe() ? filch::priority::high : filch::priority::normal});
  require_at_rest(pool);
}

}  // namespace
}  // namespace model

// The two ends of a pool's life, and `wait_idle`.
#include <array>
#include <atomic>
#include <memory>
#include <stdexcept>

#include "filch/join.hpp"
#include "filch/task_group.hpp"
#include "support.hpp"

namespace model {
namespace {

void submit_family(filch::pool& pool, std::span<work, 3> tasks) {
  pool.submit([tasks] { tasks[0].run(), filch::submit([tasks] { tasks[1].run(); }); });
  pool.submit([tasks] { tasks[2].run(); });
}

MODEL(shutdown, drains, usual) {
  system::settings().timeouts = choose(2);
  std::array<work, 3> tasks;
  {
    any_pool pool(1 + choose(2));
    submit_family(pool, tasks);
  }
  check_all(tasks);
}

MODEL(shutdown, drains_with_few_threads, few) {
  system::settings().thread_starts = choose(2);
  std::array<work, 3> tasks;
  {
    any_pool pool(2);
    submit_family(pool, tasks);
  }
  check_all(tasks);
}

MODEL(shutdown, two_wait_idle, usual) {
  any_pool pool(2);
  std::array<work, 3> tasks;
  submit_family(pool, tasks);
  const auto waiter = [&] { pool.wait_idle(), check_all(tasks); };
  concurrently(waiter, waiter);
}

MODEL(shutdown, wait_idle_as_the_last_slot_is_given_up, few) {
  system::settings().thread_starts = 0;
  any_pool pool(1 + choose(2));
  work first;
  work second;
  auto result = pool.submit([&] { first.run(), filch::submit([&] { second.run(); }); });
  concurrently([&] { result.wait(); }, [&] { pool.wait_idle(), first.check(), second.check(); });
}

MODEL(shutdown, wait_idle_beside_an_inline_run, usual) {
  any_pool pool(1);
  work task;
  auto result = pool.submit([&] { task.run(); });
  concurrently([&] { pool.wait_idle(), task.check(); }, [&] { result.wait(); });
}

// The task has run, so the pool may go, but `submit` has not returned yet.
MODEL(shutdown, while_a_caller_leaves, usual) {
  auto pool = std::make_unique<any_pool>(2);
  std::atomic<bool> has_run{false};
  concurrently([&, &same = *pool] { same.submit([&] { has_run.store(true); }); },
               [&] {
                 while (!has_run.load()) yield();
                 pool.reset();
               });
}

// The fork asks for a thread while the threads are being ended.
MODEL(shutdown, while_a_caller_starts_a_thread, usual) {
  auto pool = std::make_unique<filch::pool>(2);
  std::atomic<bool> is_inside{false};
  const auto last_work = [&] { is_inside.store(true), filch::join([] {}, [] {}); };
  concurrently([&, &same = *pool] { same.run(last_work); },
               [&] {
                 while (!is_inside.load()) yield();
                 pool.reset();
               });
}

// Nothing orders the wait after the destructor, so it may still see the task unfinished.
MODEL(shutdown, before_a_late_wait, usual) {
  auto pool = std::make_unique<any_pool>(1);
  const auto result = pool->submit([] {});
  event is_gone;
  concurrently([&] { pool.reset(), is_gone.set(); }, [&] { is_gone.wait(), result.wait(); });
}

MODEL(shutdown, against_a_future, usual) {
  auto pool = std::make_unique<any_pool>(1);
  system::settings().has_stack_to_spare = maybe();
  work task;
  auto result = pool->submit([&] { task.run(); });
  concurrently([&] { pool.reset(), task.check(); }, [&] { result.get(), task.check(); });
}

MODEL(shutdown, against_cancel_and_wait, usual) {
  auto pool = std::make_unique<any_pool>(1);
  auto result = pool->submit([] {});
  concurrently([&] { pool.reset(); }, [&] { result.cancel(); }, [&] { result.wait(); });
}

MODEL(shutdown, against_a_group, usual) {
  auto pool = std::make_unique<any_pool>(1);
  work task;
  filch::task_group group(*pool);
  group.spawn([&] { task.run(); });
  const auto waiter = [&] { group.wait(), task.check(); };
  concurrently([&] { pool.reset(); }, waiter, waiter);
}

MODEL(shutdown, default_pool_is_made_once, {.leaves_remains = true}) {
  system::settings().timeouts = 1;
  std::array<filch::pool*, 3> seen{};
  const auto use = [](filch::pool*& found) {
    found = &filch::default_pool();
    found->submit([] {}).get();
  };
  concurrently([&] { use(seen[0]); }, [&] { use(seen[1]); }, [&] { use(seen[2]); });
  require(seen[0] == seen[1] && seen[1] == seen[2], "there are two default pools");
}

// The parent's scheduler is left behind, and the child's threads race to replace it.
MODEL(shutdown, forked_child_starts_afresh, {.leaves_remains = true}) {
  filch::pool pool(1);
  system::enter_forked_child();
  const auto use = [&] {
    require(!pool.contains_this_thread() && pool.size() == 1, "the pool changed");
    pool.submit([] {}).get();
  };
  concurrently(use, use, use);
}

// A use that races with the first may be refused, but must be safe.
MODEL(shutdown, forked_child_reuses_a_group, {.leaves_remains = true}) {
  filch::pool pool(1);
  filch::task_group group(pool);
  system::enter_forked_child();
  const auto use = [&] { maybe() ? group.spawn([] {}) : group.wait(); };
  const auto try_use = [&] { static_cast<void>(throws<std::logic_error>(use)); };
  concurrently(try_use, try_use, try_use);
}

}  // namespace
}  // namespace model

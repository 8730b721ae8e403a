// idleness: `wait_idle` returns when, and only when, no task is alive, while counts are folded.
#include <array>
#include <atomic>

#include "internals.hpp"
#include "scheduler/dispatch.hpp"

namespace model {
namespace {

// Callers count tasks as a worker would, and queue none. The second task is the child of the first.
// Each caller leaves when it is done, so a waiter may fold its counts, or another take its worker.
MODEL(idleness, callers_come_and_go, usual) {
  filch::pool pool(1);
  detail::scheduler& core = detail::scheduler::of(pool);
  std::array<work, 2> tasks;
  std::atomic<bool> has_child{false};
  detail::context(core).me.queued.add();
  const auto run_parent = [&] {
    const detail::context here(core);
    here.me.queued.add();
    has_child.store(true, detail::release);
    tasks[0].run();
    here.me.retired.add();
    detail::finish_tasks(here.me);
  };
  const auto run_child = [&] {
    while (!has_child.load(detail::acquire)) yield();
    const detail::context here(core);
    tasks[1].run();
    here.me.retired.add();
    detail::finish_tasks(here.me);
  };
  const auto wait = [&] { pool.wait_idle(), check_all(tasks); };
  concurrently(wait, run_parent, run_child, [&] { maybe() ? wait() : void(); });
}

// A thread folds its own counts as it retires, and a new one takes over its worker.
MODEL(idleness, threads_retire, few) {
  system::settings().timeouts = 2;
  any_pool pool(1 + choose(2));
  const auto submit_and_wait = [&] {
    std::array<work, 2> tasks;
    pool.submit([&] { tasks[0].run(), filch::submit([&] { tasks[1].run(); }); });
    pool.wait_idle();
    check_all(tasks);
  };
  concurrently(submit_and_wait, submit_and_wait);
}

}  // namespace
}  // namespace model

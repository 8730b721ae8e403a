// Sleep and wake: work meets a worker though nobody helps. A lost wake-up is a deadlock here.
#include <array>
#include <atomic>
#include <optional>

#include "filch/blocking.hpp"
#include "filch/join.hpp"
#include "support.hpp"

namespace model {
namespace {

void submit(filch::pool& pool, awaited_work& task) {
  pool.submit([&task] { task.run(); });
}

// Each task is queued just as the worker that ran the last one goes to sleep.
void submit_in_turn(filch::pool& pool, int count) {
  for (; count != 0; --count) {
    awaited_work task;
    auto result = pool.submit([&] { task.run(); });
    task.await_start();
    result.get();
    task.check();
  }
}

MODEL(sleep, tasks_in_turn, usual) {
  any_pool pool(1 + choose(2));
  submit_in_turn(pool, 3);
}

MODEL(sleep, two_callers, usual) {
  any_pool pool(1 + choose(2));
  const auto caller = [&] { submit_in_turn(pool, 1 + choose(2)); };
  concurrently(caller, caller);
}

// The newcomer's join fills the pool and lowers its alarm, which the sleeper must know to raise.
MODEL(sleep, caller_arrives_as_worker_sleeps, brief) {
  filch::pool pool(1);
  event first_is_done;
  const auto newcomer = [&] {
    first_is_done.wait();
    pool.run([&] {
      filch::join(yield, yield);
      submit_in_turn(pool, 1);
    });
  };
  pool.run([&] { concurrently([&] { submit_in_turn(pool, 1), first_is_done.set(); }, newcomer); });
}

// Most of these pushes find the alarm lowered, and announce nothing.
MODEL(sleep, backlog, usual) {
  any_pool pool(1 + choose(2));
  std::array<awaited_work, 6> tasks;
  const auto some = std::span(tasks).first(2 + static_cast<std::size_t>(choose(5)));
  const auto submit_all = [&] {
    for (awaited_work& task : some) submit(pool, task);
  };
  maybe() ? submit_all() : pool.run(submit_all);
  some.back().await_start();
  pool.wait_idle();
  for (const awaited_work& task : some) task.check();
}

// Every task holds its thread until all have started.
MODEL(sleep, every_worker_is_needed, usual) {
  const int size = 2 + choose(2);
  any_pool pool(size);
  std::array<awaited_work, 3> storage;
  const auto tasks = std::span(storage).first(static_cast<std::size_t>(size));
  const auto await_all = [&] {
    for (const awaited_work& task : tasks) task.await_start();
  };
  const auto submit_all = [&](std::span<awaited_work> some) {
    for (awaited_work& task : some) pool.submit([&] { task.run(), await_all(); });
  };
  if (maybe()) {
    submit_all(tasks);
  } else {
    concurrently([&] { submit_all(tasks.first(1)); }, [&] { submit_all(tasks.subspan(1)); });
  }
  await_all();
  pool.wait_idle();
}

// The worker's own alarm is raised and lowered while it is between tasks.
MODEL(sleep, workers_submit, usual) {
  any_pool pool(2);
  for (int round = 0; round < 2; ++round) {
    std::array<awaited_work, 2> children;
    pool.submit([&] {
      for (awaited_work& child : children) submit(pool, child), child.await_start();
    });
    children.back().await_start();
    pool.wait_idle();
  }
}

MODEL(sleep, blocking_lends_its_slot, usual) {
  any_pool pool(1);
  awaited_work first;
  awaited_work second;
  pool.submit([&] { first.run(), filch::blocking([&] { second.await_start(); }); });
  if (maybe()) first.await_start();
  submit(pool, second);
  second.await_start();
  pool.wait_idle();
}

MODEL(sleep, pool_grows, usual) {
  any_pool pool(1);
  awaited_work first;
  awaited_work second;
  concurrently([&] { pool.resize(2); },
               [&] {
                 pool.submit([&] { first.run(), second.await_start(); });
                 pool.submit([&] { second.run(), first.await_start(); });
               });
  first.await_start(), second.await_start();
  pool.wait_idle();
}

MODEL(sleep, pool_shrinks, usual) {
  any_pool pool(2);
  concurrently([&] { pool.resize(1); }, [&] { submit_in_turn(pool, 2); });
}

MODEL(sleep, workers_retire, usual) {
  system::settings().timeouts = 2;
  any_pool pool(1 + choose(2));
  submit_in_turn(pool, 3);
}

MODEL(sleep, retiring_worker_submits, usual) {
  system::settings().timeouts = 1;
  std::atomic<bool> is_first{true};
  awaited_work parting;
  std::optional<any_pool> pool;
  const auto on_stop = [&](std::size_t) {
    if (is_first.exchange(false, std::memory_order_relaxed)) {
      filch::submit([&] { parting.run(); });
    }
  };
  pool.emplace(filch::pool_options{.threads = 1, .on_stop = on_stop});
  pool->submit([&] { filch::submit([] {}); });
  submit_in_turn(*pool, 1);
  await_quiet();
  if (!is_first.load()) parting.await_start();
  pool.reset();
  parting.check();
}

MODEL(sleep, some_threads_refused, usual) {
  system::settings().thread_starts = 1;
  any_pool pool(2);
  const auto caller = [&] { submit_in_turn(pool, 1 + choose(2)); };
  concurrently(caller, caller);
}

}  // namespace
}  // namespace model

// A future's task against whoever waits for it, cancels it or drops it.
#include <chrono>
#include <future>
#include <memory>
#include <stop_token>
#include <system_error>

#include "filch/blocking.hpp"
#include "filch/future.hpp"
#include "filch/join.hpp"
#include "support.hpp"

namespace model {
namespace {

// The result owns memory, so disposing of it twice or never is noticed.
using boxed = std::unique_ptr<int>;

filch::future<boxed> submit_work(filch::pool& pool, work& task) {
  return pool.submit([&task, result = std::make_unique<int>(7)]() mutable {
    task.run();
    return std::move(result);
  });
}

void submit_and_get(filch::pool& pool) {
  work task;
  require(*submit_work(pool, task).get() == 7, "the result is wrong");
  task.check();
}

MODEL(future, get, usual) {
  any_pool pool(1 + choose(2));
  system::settings().has_stack_to_spare = maybe();
  submit_and_get(pool), submit_and_get(pool);
}

MODEL(future, get_out_of_turn, usual) {
  any_pool pool(1);
  work first;
  work second;
  auto older = submit_work(pool, first);
  auto newer = submit_work(pool, second);
  older.get(), newer.get();
  first.check(), second.check();
}

MODEL(future, two_waiters, usual) {
  any_pool pool(1);
  work task;
  const auto result = submit_work(pool, task);
  const auto waiter = [&] {
    maybe() ? result.wait() : static_cast<void>(result.wait_for(std::chrono::hours(1)));
    task.check();
  };
  concurrently(waiter, waiter);
}

MODEL(future, polled, usual) {
  any_pool pool(1);
  work task;
  auto result = submit_work(pool, task);
  while (!result.ready()) yield();
  task.check();
}

MODEL(future, dropped, usual) {
  any_pool pool(1);
  work task;
  submit_work(pool, task);
  pool.wait_idle();
  task.check();
}

MODEL(future, cancelled, usual) {
  any_pool pool(1);
  work task;
  auto result = submit_work(pool, task);
  bool was_cancelled = false;
  concurrently([&] { was_cancelled = result.cancel(); },
               [&] {
                 if (maybe()) result.wait();
               });
  if (maybe()) {
    require(throws<filch::cancelled>([&] { result.get(); }) == was_cancelled, "`get` disagrees");
  }
  result = {};
  pool.wait_idle();
  require(task.has_run() != was_cancelled, "`cancel` gave the wrong answer");
}

// The stop meets the start of the watch, the task's run, and the future's end.
MODEL(future, stopped_by_a_token, usual) {
  any_pool pool(1);
  std::stop_source source;
  work task;
  const auto submit = [&] {
    auto result = pool.submit([&] { task.run(); }, {.stop = source.get_token()});
    if (maybe()) return;
    const bool was_cancelled = throws<filch::cancelled>([&] { result.get(); });
    require(task.has_run() != was_cancelled, "`get` disagrees");
  };
  concurrently(submit, [&] {
    for (int turns = choose(8); turns != 0; --turns) yield();
    source.request_stop();
  });
}

MODEL(future, awaited_in_a_task, usual) {
  any_pool pool(1 + choose(2));
  system::settings().has_stack_to_spare = maybe();
  pool.submit([&] { submit_and_get(pool); }).get();
}

MODEL(future, awaited_across_pools, usual) {
  any_pool first(1);
  filch::pool second(1);
  first.submit([&] { second.submit([&] { submit_and_get(first); }).get(); }).get();
}

// The waiter may not run the task, so it must be told.
MODEL(future, no_thread_to_be_had, few) {
  system::settings().thread_starts = 0;
  system::settings().has_stack_to_spare = false;
  work first;
  work second;
  any_pool pool(1 + choose(2));
  const auto wait_for = [&](work& task) {
    auto result = submit_work(pool, task);
    require(throws<std::system_error>([&] { result.wait(); }), "no error was reported");
  };
  concurrently([&] { wait_for(first); }, [&] { wait_for(second); });
}

void poll_until_ready(const std::future<boxed>& result) {
  while (result.wait_for(std::chrono::seconds(0)) != std::future_status::ready) yield();
}

MODEL(future, converted, few) {
  system::settings().thread_starts = choose(2);
  any_pool pool(1);
  const auto convert = [&] {
    work task;
    std::future<boxed> result = submit_work(pool, task);
    poll_until_ready(result);
    task.check();
  };
  concurrently(convert, convert);
}

// The conversion counts on a thread that is ending, and no other will be granted.
MODEL(future, converted_as_the_last_thread_retires, usual) {
  system::settings().thread_starts = 1;
  system::settings().timeouts = 2;
  any_pool pool(1 + choose(2));
  std::array<work, 3> tasks;
  for (work& task : tasks) {
    std::future<boxed> result = submit_work(pool, task);
    poll_until_ready(result);
    task.check();
  }
}

// The converter holds the only slot, so its task wakes nobody.
MODEL(future, converted_in_a_fork_as_the_last_thread_retires, usual) {
  system::settings().thread_starts = 1;
  system::settings().timeouts = 1;
  filch::pool pool(1);
  pool.try_start();
  work task;
  std::future<boxed> result;
  const auto convert = [&] {
    for (int turns = choose(40); turns != 0; --turns) yield();
    result = submit_work(pool, task);
  };
  pool.run([&] { filch::join(convert, [] {}); });
  poll_until_ready(result);
  task.check();
}

// The same with a spare, which sees that the pool has another thread: the one that converts.
MODEL(future, converted_in_a_task_as_a_spare_retires, usual) {
  system::settings().thread_starts = 2;
  system::settings().timeouts = 2;
  filch::pool pool(1);
  const auto convert_and_block = [&] {
    work task;
    std::future<boxed> result = submit_work(pool, task);
    filch::blocking([&] { poll_until_ready(result); });
    task.check();
  };
  pool.submit([&] { convert_and_block(), convert_and_block(); });
  pool.wait_idle();
}

}  // namespace
}  // namespace model

// A state's links against the threads that finish, wait for, cancel and drop it.
#include <memory>
#include <optional>

#include "filch/promise.hpp"
#include "filch/task.hpp"
#include "filch/when.hpp"
#include "scheduler/interface.hpp"
#include "support.hpp"

namespace model {
namespace {

// A result that owns memory, so that disposing of it twice or never is noticed.
using boxed = std::unique_ptr<int>;

boxed one() { return std::make_unique<int>(1); }

auto step(work& task) {
  return [&task](boxed number) {
    task.run();
    ++*number;
    return number;
  };
}

MODEL(continuation, follows_a_task, usual) {
  any_pool pool(1 + choose(2));
  system::settings().has_stack_to_spare = choose(4) != 0;
  work first;
  work second;
  require(*pool.submit(one).then(step(first)).then(step(second)).get() == 3, "the result is wrong");
  first.check(), second.check();
}

MODEL(continuation, attached_as_a_promise_is_set, usual) {
  any_pool pool(1);
  work task;
  filch::promise<boxed> source;
  auto input = source.get_future();
  const auto follow = [&] {
    auto result = pool.run([&] { return std::move(input).then(step(task)); });
    if (maybe()) require(*result.get() == 2, "the result is wrong");
  };
  concurrently(follow, [&] { source.set_value(one()); });
  pool.wait_idle();
  task.check();
}

MODEL(continuation, cancelled, usual) {
  any_pool pool(1);
  work task;
  auto result = pool.submit(one).then(step(task));
  bool was_cancelled = false;
  concurrently([&] { was_cancelled = result.cancel(); },
               [&] {
                 if (maybe()) result.wait();
               });
  result = {};
  pool.wait_idle();
  require(task.has_run() != was_cancelled, "`cancel` gave the wrong answer");
}

MODEL(continuation, shared, usual) {
  any_pool pool(1);
  const auto input = pool.submit(one).share();
  const auto follow = [&] {
    require(input.then([](const boxed& number) { return *number; }).get() == 1, "it is wrong");
  };
  concurrently(follow, follow);
}

MODEL(continuation, promise_destroyed_by_its_reader, usual) {
  auto source = std::make_unique<filch::promise<boxed>>();
  auto result = source->get_future();
  concurrently([setter = source.get()] { setter->set_value(one()); },
               [&] {
                 require(*result.get() == 1, "the result is wrong");
                 source.reset();
               });
}

MODEL(continuation, all_and_any, usual) {
  filch::promise<boxed> first;
  filch::promise<boxed> second;
  const auto read = [&, left = first.get_future().share(), right = second.get_future().share()] {
    auto all = filch::when_all(filch::when_any(left, right), filch::when_any(right));
    if (maybe()) return;
    const auto [either, only] = all.get();
    require((either.index == 0 ? left : right).ready() && right.ready(), "an input is not ready");
  };
  concurrently([&] { read(); }, [&] { first.set_value(one()); }, [&] { second.set_value(one()); });
}

// The first input may be counted by the thread that attaches, and the second by another.
MODEL(continuation, all_gathers_values, usual) {
  filch::promise<boxed> first;
  filch::promise<boxed> second;
  auto left = first.get_future();
  auto right = second.get_future();
  const auto gather = [&] {
    first.set_value(one());
    const auto [a, b] = filch::when_all(std::move(right), std::move(left)).get();
    require(*a + *b == 2, "the result is wrong");
  };
  concurrently(gather, [&] { second.set_value(one()); });
}

MODEL(continuation, outlives_its_pool, usual) {
  any_pool other(1);
  std::optional<filch::pool> pool(std::in_place, 1);
  work task;
  auto input = pool->submit(one);
  const auto follow = [&] { other.run([&] { std::move(input).then(step(task)).wait(); }); };
  concurrently(follow, [&] { pool.reset(); });
  task.check();
}

// As when a stop cancels a continuation whose waiter has parked on an input that never finishes.
MODEL(continuation, an_interruption_ends_a_wait, few) {
  filch::detail::latch never{1};
  const filch::detail::interruption stop;
  concurrently([&] { filch::detail::wait_for_others(never, &stop); },
               [] { filch::detail::interruption::raise(); });
  require(stop.has_come() && !never.is_open(), "the wait ended for another reason");
}

filch::task<int> add_one(filch::pool& pool, work& task) {
  const boxed number = co_await pool.submit(one);
  task.run();
  co_return *number + 1;
}

filch::task<int> add_both(filch::pool& pool, work& first, work& second) {
  const auto [a, b] = co_await filch::when_all(add_one(pool, first), add_one(pool, second));
  co_return a + b;
}

MODEL(continuation, coroutines, few) {
  any_pool pool(1 + choose(2));
  work first;
  work second;
  require(pool.run([&] { return filch::sync_wait(add_both(pool, first, second)); }) == 4,
          "the result is wrong");
  first.check(), second.check();
}

}  // namespace
}  // namespace model

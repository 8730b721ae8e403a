#include <gtest/gtest.h>

#include <coroutine>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include "support/support.hpp"

namespace filch::test {
namespace {

constexpr int million = scaled(1'000'000);

task<int> just(int number) { co_return number; }

task<int> fail_with(int code) {
  throw failure{code};
  co_return 0;
}

task<int> read(future<int> input) { co_return co_await input; }

task<int> count_down(int depth) {
  if (depth == 0) co_return co_await submit([] { return 0; });
  co_return 1 + co_await count_down(depth - 1);
}

task<int> fibonacci_task(int n) {
  if (n < 2) co_return n;
  const auto [a, b] = co_await when_all(fibonacci_task(n - 1), fibonacci_task(n - 2));
  co_return a + b;
}

task<> hold(ledger::entry entry, bool& ran) {
  ran = entry != nullptr;
  co_return;
}

TEST(Coroutine, ReturnsValuesOfEveryKindAndErrors) {
  int target = 0;
  const auto place = [&]() -> task<int&> { co_return target; };
  const auto outer = [&]() -> task<std::unique_ptr<int>> {
    (co_await place()) = co_await just(1);
    const auto shared = submit(just(2)).share();
    int sum = co_await shared;
    try {
      co_await fail_with(4);
    } catch (const failure& error) {
      sum += error.code;
    }
    co_return std::make_unique<int>(sum);
  };
  EXPECT_EQ(*sync_wait(outer()), 6);
  EXPECT_EQ(target, 1);
  EXPECT_EQ(code_of([] { sync_wait(read(submit(fail_with(3)))); }), 3);
  EXPECT_TRUE(throws<std::logic_error>([] { sync_wait(task<>()); }, "the task is empty"));
}

TEST(Coroutine, ItsArgumentsAreDestroyedWhetherItRunsOrNot) {
  ledger book;
  bool ran = false;
  static_cast<void>(hold(book.open(), ran));
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(submit(hold(book.open(), ran), {.stop = stop.get_token()}).get(), cancelled);
  EXPECT_FALSE(ran);
  submit(hold(book.open(), ran)).get();
  EXPECT_TRUE(ran);
  EXPECT_EQ(book.alive(), 0);
}

TEST(Coroutine, ForksThroughWhenAll) {
  for (const int threads : pool_sizes) {
    pool workers{threads};
    EXPECT_EQ(workers.submit(fibonacci_task(15)).get(), 610);
  }
  std::vector<task<int>> tasks;
  tasks.push_back(just(1));
  tasks.push_back(just(2));
  EXPECT_EQ(sync_wait(when_all(std::move(tasks))), (std::vector{1, 2}));
}

TEST(Coroutine, HoldsNoThreadWhileSuspended) {
  thread_census census;
  pool workers{census.options(1)};
  std::vector<promise<int>> sources(1000);
  std::vector<future<int>> readers;
  readers.reserve(sources.size());
  for (auto& source : sources) readers.push_back(workers.submit(read(source.get_future())));
  workers.wait_idle();
  EXPECT_EQ(census.started, 1);
  for (auto& source : sources) source.set_value(2);
  EXPECT_EQ(when_all(std::move(readers)).get(), std::vector<int>(1000, 2));
}

TEST(Coroutine, MovesOntoAPoolAndStaysThere) {
  static thread_local bool is_ours = false;
  pool ours{{.threads = 1, .on_start = [](std::size_t) { is_ours = true; }}};
  pool other{1};
  const auto check = [](bool expected, priority level) {
    EXPECT_EQ(is_ours, expected);
    EXPECT_EQ(current_priority(), level);
  };
  const auto travel = [&]() -> task<> {
    check(false, priority::normal);
    co_await resume_on(ours, priority::high);
    check(true, priority::high);
    co_await other.submit([] {}, {.priority = priority::low});
    check(true, priority::high);
  };
  sync_wait(travel());
}

TEST(Coroutine, SyncWaitRunsWhatItNeedsIfThePoolIsBusy) {
  pool workers{1};
  const busy_workers busy(workers);
  EXPECT_EQ(workers.run([] { return sync_wait(fibonacci_task(10)); }), 55);
}

// Small stacks, so that any recursion shows.
TEST(Coroutine, AMillionAwaitsInARowOrNestedUseConstantStack) {
  pool workers{{.threads = 2, .stack_size = 256 * 1024}};
  const auto in_a_row = [&]() -> task<int> {
    int sum = 0;
    for (int i = 0; i < million; ++i) {
      sum += co_await just(1);
      sum += co_await make_ready_future(1);
      if (i % 10 == 0) co_await resume_on(workers);
    }
    co_return sum;
  };
  EXPECT_EQ(workers.submit(in_a_row()).get(), 2 * million);
  EXPECT_EQ(workers.submit(count_down(million)).get(), million);
}

TEST(Coroutine, MayBeResumedByAnotherLibrary) {
  struct on_new_thread : std::suspend_always {
    void await_suspend(std::coroutine_handle<> self) const { out->set_value(self); }
    std::promise<std::coroutine_handle<>>* out;
  };
  std::promise<std::coroutine_handle<>> suspended;
  std::thread resumer([handle = suspended.get_future()]() mutable { handle.get().resume(); });
  const auto inner = [&]() -> task<int> {
    co_await on_new_thread{{}, &suspended};
    co_return co_await just(1);
  };
  const auto outer = [&]() -> task<int> {
    const int first = co_await inner();
    co_return first + co_await count_down(2);
  };
  EXPECT_EQ(sync_wait(outer()), 3);
  resumer.join();
}

}  // namespace
}  // namespace filch::test

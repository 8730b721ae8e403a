// What a thread may run while it waits, and who runs the rest.
#include <gtest/gtest.h>
#include <functional>
#include <future>

#include "support/support.hpp"

namespace filch::test {
namespace {

using work = std::function<void()>;

// Each runs `piece` several times in the current pool, and waits in its own way.
std::vector<std::function<void(const work&)>> ways_to_wait() {
  std::vector<std::function<void(const work&)>> ways{
      [](const work& piece) { join(piece, piece, piece, piece); },
      [](const work& piece) { for_each_thread([&](std::size_t, std::size_t) { piece(); }); },
      [](const work& piece) {
        task_group group;
        for (int i = 0; i < 8; ++i) group.spawn(piece);
        group.wait();
      },
      [](const work& piece) {
        std::array results{submit(piece), submit(piece), submit(piece)};
        for (auto& result : results) result.get();
      }};
  for (const schedule how : schedules) {
    ways.emplace_back(
        [how](const work& piece) { parallel_for(0, 8, [&](int) { piece(); }, {.schedule = how}); });
  }
  return ways;
}

// Calls `check` with each way to wait, from inside each way to wait.
void nest_every_way(const std::function<void(const work& inner_wait)>& check) {
  const auto ways = ways_to_wait();
  for (const int threads : pool_sizes) {
    pool{threads}.run([&] {
      for (const auto& outer : ways) {
        for (const auto& inner : ways) {
          outer([&] { check([&] { inner(std::this_thread::yield); }); });
        }
      }
    });
  }
}

TEST(Wait, AMutexMayBeHeldRoundIt) {
  std::mutex mutex;
  std::atomic<std::thread::id> holder;
  nest_every_way([&](const work& wait) {
    ASSERT_NE(holder.load(), std::this_thread::get_id()) << "a wait ran work that needs its mutex";
    const std::lock_guard lock(mutex);
    holder = std::this_thread::get_id();
    wait();
    holder = std::thread::id();
  });
}

TEST(Wait, CallOnceMayBeHeldRoundIt) {
  pool workers{4};
  for (const auto& inner : ways_to_wait()) {
    std::once_flag once;
    int calls = 0;
    const auto initialize = [&] { inner(std::this_thread::yield), ++calls; };
    workers.run([&] { parallel_for(0, 64, [&](int) { std::call_once(once, initialize); }); });
    EXPECT_EQ(calls, 1);
  }
}

TEST(Wait, AThreadLocalIsNeverReentered) {
  static thread_local bool inside = false;
  nest_every_way([](const work& wait) {
    EXPECT_FALSE(std::exchange(inside, true));
    wait();
    inside = false;
  });
}

// Queues large-framed tasks whose loops run in `inner`, and records how they nest on any thread.
void queue_large_frames(pool& outer, pool& inner, int tasks, high_water& nesting) {
  static thread_local int depth = 0;
  for (int task = 0; task < tasks; ++task) {
    outer.submit([&] {
      nesting.record(++depth);
      std::array<volatile char, 16 << 10> frame;
      const auto touch = [&](std::size_t i) { frame[i << 12] = 1; };
      inner.run([&] { parallel_for(0, 4U, touch, {.schedule = schedule::fixed}); });
      --depth;
    });
  }
}

TEST(Wait, QueuedTasksNeverPileUpOnOneStack) {
  high_water nesting;
  pool first{3};
  pool second{2};
  queue_large_frames(first, first, scaled(100'000), nesting);
  first.wait_idle();
  queue_large_frames(first, second, scaled(50'000), nesting);
  queue_large_frames(second, first, scaled(50'000), nesting);
  first.wait_idle();
  second.wait_idle();
  EXPECT_EQ(nesting.most(), 1);
}

// The long tasks last until the caller has come out of all its waits.
TEST(Wait, ACallerNeverAdoptsALongTask) {
  pool workers{2};
  countdown released;
  std::atomic<int> unfinished{0};
  const auto long_task = [&, caller = std::this_thread::get_id()] {
    ASSERT_NE(std::this_thread::get_id(), caller);
    released.wait();
    --unfinished;
  };
  const auto queue_long_task = [&] { ++unfinished, submit(long_task); };
  workers.run([&] {
    // Even one that the awaited branch submitted, while the caller has nothing else to do.
    const std::size_t caller = current_worker().value();
    join_apart([] {},
               [&] {
                 for (int i = 0; i < 10; ++i) queue_long_task();
                 wait_until([&] { return workers.stats().workers[caller].parks != 0; });
               });
    for (const auto& wait : ways_to_wait()) wait(queue_long_task);
  });
  released.arrive();
  workers.wait_idle();
  EXPECT_EQ(unfinished, 0);
}

int fibonacci_by_futures(int n) {
  if (n < 2) return n;
  auto first = submit([n] { return fibonacci_by_futures(n - 1); });
  auto second = submit([n] { return fibonacci_by_futures(n - 2); });
  const int oldest = first.get();
  return oldest + second.get();
}

TEST(Wait, SubmitAndGetRecurse) {
  for (const int threads : pool_sizes) {
    EXPECT_EQ(pool{threads}.submit([] { return fibonacci_by_futures(20); }).get(), 6765);
  }
}

// The only worker starts at the far end of the chain, and would need 16 MiB to run it all inline.
TEST(Wait, AChainOfGetsLongerThanAStackFinishes) {
  const auto chain = [] {
    future<int> last = submit([] { return 0; });
    for (int link = 0; link < 1000; ++link) {
      last = submit([previous = std::move(last)]() mutable {
        std::array<volatile int, 4096> frame;
        frame[0] = 1;
        const int length = previous.get();
        return length + frame[0];
      });
    }
    return last.get();
  };
  EXPECT_EQ((pool{{.threads = 1, .stack_size = 2 << 20}}.submit(chain).get()), 1000);
}

TEST(Wait, TwoPoolsOfOneWaitForEachOther) {
  std::array<pool, 2> pools{pool{1}, pool{1}};
  const std::function<std::size_t(std::size_t)> bounce = [&](std::size_t left) -> std::size_t {
    return left == 0 ? 0 : 1 + pools[left % 2].submit([&] { return bounce(left - 1); }).get();
  };
  EXPECT_EQ(bounce(20), 20U);
}

TEST(Wait, OneThreadSpawnsAndExitsAndAnotherWaits) {
  for (const int threads : pool_sizes) {
    pool workers{threads};
    task_group group(workers);
    std::atomic<int> ran{0};
    const auto spawn_and_exit = [&] {
      on_threads(2, [&](std::size_t) {
        for (int i = 0; i < 500; ++i) group.spawn([&] { ++ran; });
      });
    };
    spawn_and_exit();
    on_threads(1, [&](std::size_t) { group.wait(); });
    EXPECT_EQ(ran, 1000);
    workers.submit([&] { spawn_and_exit(), group.wait(); }).get();
    EXPECT_EQ(ran, 2000);
  }
}

TEST(Wait, AThousandTasksWaitForOneQueuedAfterThem) {
  constexpr int tasks = scaled(1000);
  thread_census census;
  pool workers{census.options(2)};
  std::vector<promise<int>> promises(tasks);
  countdown waiting(tasks);
  std::atomic<int> total{0};
  for (auto& promise : promises) {
    workers.submit([&, value = promise.get_future()]() mutable {
      waiting.arrive();
      total += value.get();
    });
  }
  waiting.wait();
  workers.submit([&] {
    for (auto& promise : promises) promise.set_value(1);
  });
  workers.wait_idle();
  EXPECT_EQ(total, tasks);
  wait_until([&] { return census.alive() <= 2; });
}

TEST(Wait, NeverNeedsWorkersThatAreBusy) {
  pool workers{4};
  const busy_workers busy(workers);
  for (const auto& wait : ways_to_wait()) {
    std::atomic<int> pieces{0};
    const auto piece = [&, caller = std::this_thread::get_id()] {
      EXPECT_EQ(std::this_thread::get_id(), caller);
      ++pieces;
    };
    workers.run([&] { wait(piece); });
    EXPECT_GT(pieces, 0);
  }
}

TEST(Blocking, PassesResultsAndErrorsInsideOrOutsideAPool) {
  const auto check = [] {
    EXPECT_EQ(blocking(std::this_thread::get_id), std::this_thread::get_id());
    EXPECT_EQ(code_of([] { blocking([] { throw failure{1}; }); }), 1);
    EXPECT_EQ(blocking([] { return blocking([] { return fibonacci(10); }); }), 55);
  };
  check();
  pool{1}.submit(check);
}

TEST(Blocking, LendsThePlaceOfAWorkerOrOfACaller) {
  pool workers{1};
  const auto await_child = [] {
    std::future<int> child = submit([] { return 42; });
    EXPECT_EQ(blocking([&] { return child.get(); }), 42);
  };
  workers.submit(await_child);
  workers.wait_idle();
  workers.run([&] { join(await_child, [] {}); });
}

TEST(Blocking, LetsTheOtherBranchOfItsJoinRun) {
  countdown other;
  const auto left = [&] { return blocking([&] { other.wait(); }), std::this_thread::get_id(); };
  const auto right = [&] { return other.arrive(), std::this_thread::get_id(); };
  const auto [blocked, spare] = pool{1}.run([&] { return join(left, right); });
  EXPECT_EQ(blocked, std::this_thread::get_id());
  EXPECT_NE(spare, blocked);
}

}  // namespace
}  // namespace filch::test

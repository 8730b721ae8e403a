// Waits cost a handful of threads, however many tasks wait.
#include <functional>
#include <future>

#include "support/each_size.hpp"

namespace filch::test {
namespace {

// Queues a task that sets a promise, so that a wait cannot tell which task it needs.
future<void> set_by_child(const submit_options& options = {}) {
  promise<void> done;
  future<void> result = done.get_future();
  submit([done = std::move(done)]() mutable { done.set_value(); }, options);
  return result;
}

// Queues a task that queues the next, and the last of them sets the promise.
void set_by_descendant(promise<void> done, int generations) {
  if (generations == 0) return done.set_value();
  submit([done = std::move(done), generations]() mutable {
    set_by_descendant(std::move(done), generations - 1);
  });
}

enum class queued { from_outside, from_a_task, from_a_task_that_waits, into_a_group };
constexpr std::array every_way{queued::from_outside, queued::from_a_task,
                               queued::from_a_task_that_waits, queued::into_a_group};

class Spares : public each_size {
 protected:
  // Runs `outer` as many tasks, all queued before any ends. It has `depth` waits inside each other.
  void expect_few_threads(const std::function<void()>& outer, std::size_t depth = 1,
                          int tasks = scaled(1000)) const {
    for (const queued how : every_way) {
      pool workers{size};
      run_many(workers, how, tasks, outer);
      // A worker is reused once its thread has retired, and one worker is the caller's.
      const std::size_t most_at_once = workers.stats().workers.size() - 1;
      EXPECT_LE(most_at_once, (2 + depth) * size + 8) << "queued in way " << static_cast<int>(how);
    }
  }

  static void run_many(pool& workers, queued how, int tasks, const std::function<void()>& outer) {
    std::atomic<int> ended{0};
    promise<void> all_ended;
    const future<void> end = all_ended.get_future();
    const auto counted = [&] {
      outer();
      if (++ended == tasks) all_ended.set_value();
    };
    const auto submit_all = [&] {
      for (int i = 0; i < tasks; ++i) workers.submit(counted);
    };
    const auto spawn_all = [&] {
      task_group group;
      for (int i = 0; i < tasks; ++i) group.spawn(counted);
      group.wait();
    };
    if (how == queued::from_outside) {
      const busy_workers busy(workers);
      submit_all();
    } else if (how == queued::from_a_task_that_waits) {
      workers.submit([&] { submit_all(), end.wait(); });
    } else {
      how == queued::from_a_task ? workers.submit(submit_all) : workers.submit(spawn_all);
    }
    workers.wait_idle();
    EXPECT_EQ(ended, tasks);
  }
};
FILCH_ON_EACH_SIZE(Spares);

TEST_P(Spares, AreFewWhenTasksWaitForAPromise) {
  expect_few_threads([] { set_by_child().get(); });
}

TEST_P(Spares, AreFewWithTimedWaits) {
  expect_few_threads([] { submit([] {}).wait_for(std::chrono::hours(1)); });
}

TEST_P(Spares, AreFewWithWhenAny) {
  expect_few_threads([] { when_any(submit([] {}), submit([] {})).get(); });
}

TEST_P(Spares, AreFewWithAChainOfContinuations) {
  expect_few_threads([] { set_by_child().then([] {}).then([] {}).then([] {}).get(); });
}

TEST_P(Spares, AreFewWhenTheTasksOfAGroupWait) {
  expect_few_threads(
      [] {
        task_group group;
        for (int i = 0; i < 2; ++i) group.spawn([] { set_by_child().get(); });
        group.wait();
      },
      2);
}

TEST_P(Spares, AreFewWhenAnotherPoolWaitsForTheChild) {
  pool other{2};
  expect_few_threads([&] { other.run([child = set_by_child()] { child.wait(); }); });
}

// The pool cannot see that a blocked thread is only waiting for a core. So this counts the threads
// that are blocked because the pool has not run their child.
TEST_P(Spares, AreFewWithAStdFutureInsideBlocking) {
  for (const queued how : every_way) {
    pool workers{size};
    std::atomic<int> unserved{0};
    high_water most;
    run_many(workers, how, scaled(1000), [&] {
      most.record(++unserved);
      std::future<void> child = submit([&] { --unserved; });
      blocking([&] { child.get(); });
    });
    EXPECT_LE(most.most(), 3 * static_cast<int>(size) + 8)
        << "queued in way " << static_cast<int>(how);
  }
}

TEST_P(Spares, AreFewWithAChildOfHigherPriority) {
  expect_few_threads([] { set_by_child({.priority = priority::high}).get(); });
}

TEST_P(Spares, AreFewWithAChildOfLowerPriority) {
  expect_few_threads([] { set_by_child({.priority = priority::low}).get(); });
}

TEST_P(Spares, AreFewWithChildrenOfEveryPriority) {
  expect_few_threads([] {
    when_all(set_by_child({.priority = priority::low}), set_by_child(),
             set_by_child({.priority = priority::high}))
        .get();
  });
}

TEST_P(Spares, AreFewWithSeveralChildren) {
  expect_few_threads([] {
    std::array children{set_by_child(), set_by_child(), set_by_child(), set_by_child()};
    for (const std::size_t index : {2U, 0U, 3U, 1U}) children[index].get();
  });
}

TEST_P(Spares, AreFewWhenAGrandchildSetsThePromise) {
  expect_few_threads([] {
    promise<void> done;
    future<void> result = done.get_future();
    set_by_descendant(std::move(done), 2);
    result.get();
  });
}

TEST_P(Spares, AreFewWhenALowerGrandchildSetsThePromise) {
  expect_few_threads([] {
    promise<void> done;
    future<void> result = done.get_future();
    with_priority(priority::low, [&] { set_by_descendant(std::move(done), 2); });
    result.get();
  });
}

TEST_P(Spares, AreFewWhenTheChildWaitsInItsTurn) {
  expect_few_threads([] { submit([] { set_by_child().get(); }).wait_for(std::chrono::hours(1)); },
                     2);
}

TEST_P(Spares, AreFewWhenATaskWaitsForACoroutine) {
  const auto coroutine = []() -> task<void> { co_await set_by_child(); };
  expect_few_threads([&] { sync_wait(coroutine()); });
}

TEST_P(Spares, AreFewWhenTheMiddleOfThreeGroupsIsAwaitedFirst) {
  expect_few_threads(
      [] {
        std::array<task_group, 3> groups;
        for (task_group& group : groups) {
          for (int i = 0; i < 300; ++i) group.spawn([] {});
        }
        for (const std::size_t index : {1U, 0U, 2U}) groups[index].wait();
      },
      0, scaled(300));
}

}  // namespace
}  // namespace filch::test

#include <gtest/gtest.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <vector>

#include "support/support.hpp"

namespace filch::test {
namespace {

constexpr std::array levels{priority::low, priority::normal, priority::high};

// Keeps every thread of a pool in a loop that ends only when it is told to.
class endless_loop {
 public:
  endless_loop(pool& workers, priority level, schedule how = schedule::adaptive) {
    const auto body = [this](std::uint64_t) {
      inside = true;
      items_.fetch_add(1, std::memory_order_relaxed);
      inside = false;
    };
    const loop_options options{.schedule = how, .stop = stop_.get_token()};
    loop_ = workers.submit(
        [=] { static_cast<void>(try_parallel_for(0, std::uint64_t{1} << 60, body, options)); },
        {.priority = level});
    await_progress();
  }

  ~endless_loop() {
    stop_.request_stop();
    loop_.wait();
  }

  void await_progress() const {
    const std::uint64_t before = items_;
    wait_until([&] { return items_ > before + 1000; });
  }

  static inline thread_local bool inside = false;

 private:
  std::stop_source stop_;
  std::atomic<std::uint64_t> items_{0};
  future<void> loop_;
};

// Tasks that each submit another, for as long as it lives.
class endless_tasks {
 public:
  endless_tasks(pool& workers, priority level, int count) : workers_(workers) {
    for (int i = 0; i < count; ++i) workers.submit([this] { again(); }, {.priority = level});
  }

  ~endless_tasks() {
    done_ = true;
    workers_.wait_idle();
  }

 private:
  void again() {
    if (!done_) submit([this] { again(); });
  }

  pool& workers_;
  std::atomic<bool> done_{false};
};

// The priority of the branch that another thread takes from a join in a high task.
priority priority_of_stolen_branch(pool& workers) {
  const auto fork = [] {
    priority seen = priority::low;
    join_apart([] {},
               [&] {
                 EXPECT_FALSE(endless_loop::inside);
                 seen = current_priority();
               });
    return seen;
  };
  return workers.submit(fork, {.priority = priority::high}).get();
}

TEST(Priority, HigherTasksStartFirstAndEqualOnesInOrder) {
  pool workers{1};
  std::vector<int> order;
  {
    const busy_workers busy(workers);
    for (int i = 0; i < 15; ++i) {
      const int rank = 2 - i % 3;
      workers.submit([&order, rank, i] { order.push_back(100 * rank + i); },
                     {.priority = levels[static_cast<std::size_t>(i % 3)]});
    }
  }
  workers.wait_idle();
  EXPECT_EQ(order.size(), 15U);
  EXPECT_TRUE(std::ranges::is_sorted(order)) << testing::PrintToString(order);
}

// The worker blocks twice: with low tasks queued, and then inside a high task with a child.
TEST(Priority, TasksKeepTheirsWhenTheirThreadBlocksAgain) {
  constexpr int low_tasks = 1000;
  pool workers{{.threads = 1, .bounded = true}};
  int lows_run = 0;
  int lows_before_child = -1;
  const auto high_task = [&] {
    submit([&] { lows_before_child = lows_run; });
    blocking([] {});
  };
  const auto low_task = [&] {
    for (int i = 0; i < low_tasks; ++i) submit([&] { ++lows_run; });
    blocking([] {});
    submit(high_task, {.priority = priority::high});
  };
  workers.submit(low_task, {.priority = priority::low});
  workers.wait_idle();
  EXPECT_EQ(lows_run, low_tasks);
  EXPECT_EQ(lows_before_child, 0);
}

TEST(Priority, IsInheritedByEveryKindOfChild) {
  pool workers{3};
  pool other{2};
  for (const priority level : levels) {
    const auto check = [level](auto&&...) { EXPECT_EQ(current_priority(), level); };
    const auto children = [&] {
      join_apart(check, check);
      parallel_for(0, 100, check, {.schedule = schedule::fixed});
      for_each_thread(check);
      task_group group;
      group.spawn(check);
      group.wait();
      other.submit(check).get();
      other.run([&] { join_apart(check, check); });
    };
    workers.submit(children, {.priority = level}).then(check).get();
    workers.run([&] { with_priority(level, children); });
    EXPECT_EQ(current_priority(), priority::normal);
  }
  const auto none = static_cast<priority>(3);  // NOLINT(*EnumCastOutOfRange): the point of the test
  EXPECT_THROW(workers.submit([] {}, {.priority = none}), std::invalid_argument);
  EXPECT_THROW(with_priority(none, [] {}), std::invalid_argument);
}

// The pool has hooks, so this thread's waits run nothing.
TEST(Priority, AHigherTaskGetsThroughALoopThatFillsThePool) {
  for (const schedule how : schedules) {
    for (const priority level : {priority::low, priority::normal}) {
      thread_census census;
      pool workers{census.options(2)};
      const endless_loop busy(workers, level, how);
      const priority higher = level == priority::low ? priority::normal : priority::high;
      for (int i = 0; i < 20; ++i) {
        EXPECT_FALSE(
            workers.submit([] { return endless_loop::inside; }, {.priority = higher}).get());
      }
      busy.await_progress();
    }
  }
}

TEST(Priority, AHigherLoopGetsTheOtherThreadsToo) {
  thread_census census;
  pool workers{census.options(2)};
  const endless_loop busy(workers, priority::low);
  EXPECT_EQ(priority_of_stolen_branch(workers), priority::high);
}

TEST(Priority, ALongTaskCanGiveWay) {
  thread_census census;
  pool workers{census.options(1)};
  countdown started;
  std::atomic<bool> done{false};
  auto long_task = workers.submit([&] {
    started.arrive();
    while (!done) give_way();
    EXPECT_EQ(current_priority(), priority::normal);
    return std::this_thread::get_id();
  });
  started.wait();
  auto urgent = workers.submit([&] { return done = true, std::this_thread::get_id(); },
                               {.priority = priority::high});
  EXPECT_NE(urgent.get(), long_task.get()) << "give_way ran the urgent task itself";
}

TEST(Priority, AHigherTaskMayNeedALockThatIsHeldRoundALowerLoop) {
  thread_census census;
  pool workers{census.options(1)};
  std::mutex mutex;
  std::vector<priority> holders;
  countdown locked;
  std::atomic<bool> arrived{false};
  workers.submit(
      [&] {
        const std::lock_guard lock(mutex);
        locked.arrive();
        while (!arrived) parallel_for(0, 1000, [](int) { std::this_thread::yield(); });
        holders.push_back(current_priority());
      },
      {.priority = priority::low});
  locked.wait();
  const auto needs_lock = [&] {
    arrived = true;
    const std::lock_guard lock(mutex);
    holders.push_back(current_priority());
  };
  when_all(workers.submit(needs_lock, {.priority = priority::high}),
           workers.submit(needs_lock, {.priority = priority::high}))
      .get();
  workers.wait_idle();
  EXPECT_EQ(holders, (std::vector{priority::low, priority::high, priority::high}));
}

TEST(Priority, EndlessHigherWorkStarvesNeitherTasksNorLoops) {
  for (const int threads : {1, 2}) {
    thread_census census;
    pool workers{census.options(threads)};
    std::optional<endless_loop> busy(std::in_place, workers, priority::low);
    const endless_tasks urgent(workers, priority::high, 4);
    busy->await_progress();
    busy.reset();
    for (const priority level : levels) {
      EXPECT_EQ(workers.submit(current_priority, {.priority = level}).get(), level);
    }
  }
}

TEST(Priority, TheLowerTasksOfEveryCallerGetATurn) {
  for (const std::size_t callers : {5U, 6U, 12U}) {
    pool workers{1};
    const endless_tasks urgent(workers, priority::high, 1);
    countdown inside(callers);
    on_threads(callers, [&](std::size_t) {
      workers.run([&] {
        inside.arrive_and_wait();
        auto lower = submit(current_priority, {.priority = priority::low});
        // A timed wait never runs the task itself.
        ASSERT_EQ(lower.wait_for(std::chrono::hours(1)), std::future_status::ready);
        EXPECT_EQ(lower.get(), priority::low);
      });
    });
  }
}

TEST(Priority, AHigherForkBehindALongLeafGoesBeforeEndlessLowerTasks) {
  thread_census census;
  pool workers{census.options(2)};
  const endless_tasks background(workers, priority::low, 8);
  for (int i = 0; i < 20; ++i) {
    EXPECT_EQ(priority_of_stolen_branch(workers), priority::high);
  }
}

}  // namespace
}  // namespace filch::test

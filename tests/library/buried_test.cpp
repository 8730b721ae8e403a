// A waiter reaches its own tasks, whatever lies on top of them.
#include <deque>
#include <functional>
#include <numeric>

#include "support/each_size.hpp"
#include "support/random_program.hpp"

namespace filch::test {
namespace {

std::vector<std::size_t> shuffled(std::size_t count) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), std::size_t{0});
  random_source random(count);
  for (; count > 1; --count) std::swap(order[count - 1], order[random.next() % count]);
  return order;
}

// Groups whose tasks must each run on the thread that made them, inside the wait for their group.
class watched_groups {
 public:
  explicit watched_groups(std::size_t count) : groups_(count), pending_(count) {}

  void spawn(std::size_t index, int tasks = 1) {
    for (; tasks != 0; --tasks) {
      ++pending_[index];
      groups_[index].spawn([this, index] {
        if (std::this_thread::get_id() != maker_ || awaited_ != index) ++strays_;
        --pending_[index];
      });
    }
  }

  void wait(const std::vector<std::size_t>& order) {
    for (const std::size_t index : order) {
      awaited_ = index;
      groups_[index].wait();
      EXPECT_EQ(pending_[index], 0);
    }
    EXPECT_EQ(strays_, 0);
  }

 private:
  const std::thread::id maker_ = std::this_thread::get_id();
  std::deque<task_group> groups_;
  std::deque<std::atomic<int>> pending_;
  std::atomic<std::size_t> awaited_{SIZE_MAX};
  std::atomic<int> strays_{0};
};

class BuriedTasks : public each_size {
 protected:
  // Runs `body` in a pool with no free slot: on a worker, and then on a caller.
  void run_alone(const std::function<void()>& body) const {
    pool workers{size};
    {
      const busy_workers others(workers, size - 1);
      countdown done;
      workers.submit([&] { body(), done.arrive(); });
      done.wait();
    }
    const busy_workers all(workers);
    workers.run(body);
  }
};
FILCH_ON_EACH_SIZE(BuriedTasks);

TEST_P(BuriedTasks, AreReachedAtAnyDepth) {
  for (const int depth : {1, 63, 64, 65, 300, 5000, scaled(30'000)}) {
    run_alone([&] {
      watched_groups groups(3);
      for (std::size_t index = 0; index < 3; ++index) groups.spawn(index, depth);
      groups.wait({1, 0, 2});
    });
  }
}

TEST_P(BuriedTasks, AreReachedWhenGroupsAreInterleaved) {
  for (const std::size_t count : {2U, 3U, 100U}) {
    run_alone([&] {
      watched_groups groups(count);
      for (std::size_t i = 0; i < 6000; ++i) groups.spawn(i % count);
      groups.wait(shuffled(count));
    });
  }
}

TEST_P(BuriedTasks, AreReachedWhenManyGroupsAreAwaitedInAnyOrder) {
  run_alone([] {
    constexpr std::size_t count = scaled(10'000);
    watched_groups groups(count);
    for (std::size_t index = 0; index < count; ++index) groups.spawn(index, 3);
    groups.wait(shuffled(count));
  });
}

TEST_P(BuriedTasks, AreReachedWhileMoreAreSpawned) {
  run_alone([] {
    constexpr std::size_t count = 200;
    watched_groups groups(count);
    random_source random(1);
    for (int round = 0; round < scaled(2000); ++round) {
      for (int i = 0; i < 10; ++i) groups.spawn(random.below(count));
      groups.wait({random.below(count)});
    }
    groups.wait(shuffled(count));
  });
}

TEST_P(BuriedTasks, AreReachedAtEachPriority) {
  for (const priority level : {priority::low, priority::normal, priority::high}) {
    run_alone([&] {
      with_priority(level, [] {
        watched_groups groups(3);
        for (std::size_t index = 0; index < 3; ++index) groups.spawn(index, 300);
        groups.wait({1, 0, 2});
      });
    });
  }
}

TEST_P(BuriedTasks, AreReachedThroughTheirFutures) {
  run_alone([] {
    constexpr std::size_t count = scaled(10'000);
    std::vector<future<std::thread::id>> results(count);
    for (auto& result : results) result = submit([] { return std::this_thread::get_id(); });
    for (const std::size_t index : shuffled(count)) {
      ASSERT_EQ(results[index].get(), std::this_thread::get_id());
    }
  });
}

}  // namespace
}  // namespace filch::test

// Every queued task starts within a bounded number of others.
#include "support/fairness.hpp"

#include <functional>

#include "support/each_size.hpp"

namespace filch::test {
namespace {

constexpr std::array priorities{priority::low, priority::normal, priority::high};

// Work that keeps threads busy until every probe has started, or one is found to be starved.
class contest {
 public:
  contest(pool& workers, int probes, std::uint64_t allowed)
      : workers_(workers), probes_(probes), left_(probes), watch_(allowed) {}

  ~contest() {
    workers_.wait_idle();
    EXPECT_EQ(left_, 0);
    EXPECT_FALSE(watch_.is_starved());
  }

  void queue_probes(priority level) {
    for (int i = 0; i < probes_; ++i) {
      workers_.submit([this] { watch_.note_started(), --left_, ended_.arrive(); },
                      {.priority = level});
      watch_.note_queued();
    }
  }

  void wait_for_probes() { ended_.wait(); }

  // Each of these keeps one thread busy.

  void resubmit() {
    if (goes_on()) submit([this] { resubmit(); });
  }

  task<void> resume() {
    while (goes_on()) co_await resume_on(workers_);
  }

  void continue_with_then() {
    if (goes_on()) make_ready_future().then([this] { continue_with_then(); });
  }

  void help_a_group() {
    task_group group;
    respawn(group);
    group.wait();
  }

 private:
  // Yielding lets every thread of a pool that is larger than the machine take its turns.
  bool goes_on() {
    static constinit thread_local unsigned calls = 0;
    if (++calls % 64 == 0) std::this_thread::yield();
    return left_ != 0 && watch_.note_other();
  }

  void respawn(task_group& group) {
    if (goes_on()) group.spawn([this, &group] { respawn(group); });
  }

  pool& workers_;
  const int probes_;
  std::atomic<int> left_;
  countdown ended_{probes_};
  overtaking watch_;
};

using endless = std::function<void(contest&)>;

void resume(contest& race) { submit(race.resume()); }

class Fairness : public each_size {
 protected:
  // Gives that many threads endless work, once they have all arrived and `first` has been called.
  static void occupy(
      pool& workers, std::size_t threads, priority level, const std::function<void()>& work,
      const std::function<void()>& first = [] {}) {
    const auto arrived = std::make_shared<countdown>(threads);
    for (std::size_t i = 0; i < threads; ++i) {
      workers.submit(
          [=] {
            arrived->arrive_and_wait();
            if (i == 0) first();
            work();
          },
          {.priority = level});
    }
    arrived->wait();
  }

  // Runs `check` for each priority of the endless work, and each of the probes.
  void for_each_pair(int probes, std::uint64_t allowed,
                     const std::function<void(pool&, contest&, priority, priority)>& check) const {
    for (const priority busy : priorities) {
      for (const priority probe : priorities) {
        // Waiters make way slowly, so they meet only their equals and their most distant rivals.
        const bool is_chosen = busy == priority::normal
                                   ? probe == busy
                                   : busy == priority::high && probe == priority::low;
        if (allowed == many_turns && !is_chosen) continue;
        SCOPED_TRACE(testing::Message() << "work " << static_cast<int>(busy) << ", probes "
                                        << static_cast<int>(probe));
        pool workers{size};
        contest race(workers, probes, allowed);
        check(workers, race, busy, probe);
        race.wait_for_probes();
      }
    }
  }

  void expect_outside_tasks_to_start(const endless& work, int probes, std::uint64_t allowed) const {
    for_each_pair(probes, allowed,
                  [&](pool& workers, contest& race, priority busy, priority probe) {
                    occupy(workers, size, busy, [&] { work(race); });
                    race.queue_probes(probe);
                  });
  }

  void expect_buried_tasks_to_start(const endless& work, int probes, std::uint64_t allowed) const {
    for_each_pair(probes, allowed,
                  [&](pool& workers, contest& race, priority busy, priority probe) {
                    occupy(
                        workers, size, busy, [&] { work(race); },
                        [&race, probe] { race.queue_probes(probe); });
                  });
  }

  // A turn comes every 64 tasks for callers, and 4 or more times as rarely for workers. A waiter
  // lets 256 turns pass before it makes way.
  const std::uint64_t few_turns = 10'000 * size;
  const std::uint64_t many_turns = 200'000 * size * size;
};
FILCH_ON_EACH_SIZE(Fairness);

TEST_P(Fairness, OutsideTasksPassOnesThatResubmitThemselves) {
  expect_outside_tasks_to_start(&contest::resubmit, 100, few_turns);
}

TEST_P(Fairness, OutsideTasksPassLoopsOnResumeOn) {
  expect_outside_tasks_to_start(&resume, 100, few_turns);
}

TEST_P(Fairness, OutsideTasksPassEndlessContinuations) {
  expect_outside_tasks_to_start(&contest::continue_with_then, 100, few_turns);
}

TEST_P(Fairness, OutsideTasksPassWaitersThatHelpEndlessGroups) {
  expect_outside_tasks_to_start(&contest::help_a_group, 10, many_turns);
}

TEST_P(Fairness, BuriedTasksPassOnesThatResubmitThemselves) {
  expect_buried_tasks_to_start(&contest::resubmit, 20, few_turns);
}

TEST_P(Fairness, BuriedTasksPassLoopsOnResumeOn) {
  expect_buried_tasks_to_start(&resume, 20, few_turns);
}

TEST_P(Fairness, BuriedTasksPassWaitersThatHelpEndlessGroups) {
  expect_buried_tasks_to_start(&contest::help_a_group, 10, many_turns);
}

TEST_P(Fairness, TheTasksOfAWorkerInALongTaskPassEndlessOnes) {
  for_each_pair(20, few_turns, [&](pool& workers, contest& race, priority busy, priority probe) {
    workers.resize(size + 1);
    occupy(
        workers, size + 1, busy, [&] { race.resubmit(); },
        [&race, probe] {
          race.queue_probes(probe);
          race.wait_for_probes();
        });
  });
}

void grow_tree(int depth, const std::function<void()>& leaf, task_group* group) {
  if (depth == 0) return leaf();
  const auto child = [=, &leaf] { grow_tree(depth - 1, leaf, group); };
  for (int i = 0; i < 2; ++i)
    group != nullptr ? group->spawn(child) : static_cast<void>(submit(child));
}

// A fair turn may start the oldest task, which is the largest subtree. Breadth first, half of all
// the leaves would be queued at once.
TEST_P(Fairness, LeavesTheQueuesOfADeepTreeShort) {
  constexpr int depth = sanitized ? 16 : 19;
  for (const bool is_group : {false, true}) {
    pool workers{size};
    high_water queued;
    const std::function<void()> leaf = [&] {
      static constinit thread_local unsigned leaves = 0;
      if (++leaves % 1024 == 0) queued.record(static_cast<int>(workers.stats().queued));
    };
    workers.submit([&] {
      task_group group;
      grow_tree(depth, leaf, is_group ? &group : nullptr);
      group.wait();
    });
    workers.wait_idle();
    EXPECT_LE(queued.most(), 500 * size) << (is_group ? "in a group" : "submitted");
  }
}

}  // namespace
}  // namespace filch::test

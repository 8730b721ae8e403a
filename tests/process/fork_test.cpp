// What a forked child may do with its parent's pools.
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <cstdio>
#include <stdexcept>

#include "process/child.hpp"
#include "process/use_everything.hpp"
#include "support/random_program.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

class Fork : public testing::Test {
  void SetUp() override {
    if (FILCH_THREAD_SANITIZER) GTEST_SKIP() << "ThreadSanitizer allows no threads after a fork";
  }
};

int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

// The wait status of a child that runs `scenario` and exits.
int in_fork(const std::function<void()>& scenario) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child != 0) return status_of(child);
  alarm(170);  // a child that hangs must not outlive the test
  scenario();
  // To a leak checker, all that the parent's other threads held has leaked.
  if (sanitized) std::_Exit(0);
  std::exit(0);
}

TEST_F(Fork, AChildAndAGrandchildUseAndDestroyIdlePools) {
  std::optional<pool> workers(std::in_place, 3);
  ASSERT_TRUE(workers->try_start());
  wait_until_parked(*workers);
  use_everything();
  const auto use_both = [&] {
    use_everything();
    workers->run([] { use_everything(), join_apart([] {}, [] {}); });
    require(workers->size() == 3, "the size is inherited");
  };
  const auto child = [&] {
    use_both();
    require(in_fork(use_both) == 0, "the grandchild finishes");
    workers.reset();
  };
  EXPECT_EQ(in_fork(child), 0);
  EXPECT_EQ(in_fork([&] { workers.reset(); }), 0);
  use_both();
}

TEST_F(Fork, AChildWorksWhateverItsParentWasDoing) {
  pool workers{3};
  const auto load = [&](const std::stop_token& stop) {
    for (std::uint64_t seed = 0; !stop.stop_requested(); ++seed) {
      pool passing{2};
      EXPECT_EQ(
          random_program(seed, {}).run(workers, seed % 2 == 0 ? passing : default_pool()).fault,
          "");
    }
  };
  const std::array loads{std::jthread(load), std::jthread(load)};
  for (int round = 0; round < scaled(100); ++round) {
    ASSERT_EQ(in_fork([&] { use_everything(), workers.run(use_everything); }), 0);
  }
}

TEST_F(Fork, AChildOfATaskOrOfABranchStartsOutsideEveryPool) {
  pool workers{2};
  const auto fork_here = [&] {
    const auto child = [&] {
      require(!current_worker(), "the child is in no pool");
      workers.run(use_everything);
    };
    EXPECT_EQ(in_fork(child), 0);
  };
  workers.submit(fork_here);
  workers.wait_idle();
  workers.run([&] { join_apart(fork_here, [] {}), join_apart([] {}, fork_here); });
}

TEST_F(Fork, AChildStaysOutsideWhenTheCallThatForkedReturns) {
  pool workers{2};
  const auto fork_in_a_nested_call = [&] {
    std::fflush(nullptr);
    if (const pid_t child = blocking([] { return fork(); }); child != 0) return status_of(child);
    alarm(170);
    require(!current_worker(), "the child is in no pool");
    use_everything();
    std::_Exit(0);
  };
  EXPECT_EQ(workers.run(fork_in_a_nested_call), 0);
}

TEST_F(Fork, AChildNeitherRunsNorWaitsForItsParentsWork) {
  bool ran = false;
  pool workers{1};
  auto finished = workers.submit([] { return 7; });
  finished.wait();
  const busy_workers busy(workers);
  auto queued = workers.submit([&] { ran = true; });
  std::optional<task_group> loaded(std::in_place, workers);
  loaded->spawn([] {});
  task_group empty(workers);
  const auto child = [&] {
    const auto refused = [](const std::function<void()>& wait) {
      require(throws<std::logic_error>(wait, "its parent"), "the wait is refused by name");
    };
    refused([&] { queued.get(); });
    refused([&] { queued.wait_for(std::chrono::hours(1)); });
    refused([&] { loaded->wait(); });
    refused([&] { loaded->spawn([] {}); });
    loaded.reset();
    empty.spawn([] {});
    empty.wait();
    workers.wait_idle();
    require(finished.get() == 7 && !ran, "only finished work is inherited");
  };
  EXPECT_EQ(in_fork(child), 0);
}

TEST_F(Fork, AChildThatReturnsToAStolenJoinIsToldSo) {
  const auto scenario = [] {
    countdown child_ended;
    const auto left = [&] {
      const pid_t child = fork();
      if (child == 0) return;
      require(testing::KilledBySignal(SIGABRT)(status_of(child)), "the child aborts");
      child_ended.arrive();
    };
    pool{2}.run([&] { join_apart(left, [&] { child_ended.wait(); }); });
  };
  expect_process(scenario, "filch: a forked child waited for work of its parent");
}

}  // namespace
}  // namespace filch::test

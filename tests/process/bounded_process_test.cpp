// A bounded pool when the system refuses threads, and in a forked child.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "support/each_size.hpp"
#include "support/faults.hpp"
#include "support/random_program.hpp"

namespace filch::test {
namespace {

// Whether a loop, a group and a future all run, and on indices below the size.
bool works_within_bounds(pool& workers) {
  std::atomic<int> within{0};
  const auto piece = [&] {
    within += current_worker().value_or(SIZE_MAX) < workers.size() ? 1 : 0;
  };
  workers.run([&] { parallel_for(0, 100, [&](int) { join(piece, piece); }); });
  task_group group(workers);
  for (int i = 0; i < 100; ++i) group.spawn(piece);
  group.wait();
  workers.submit(piece).get();
  workers.submit(piece);
  workers.wait_idle();
  return within == 302;
}

class BoundedProcess : public each_size {
 protected:
  void TearDown() override { thread_starts.grant_all(); }

  const pool_options options{.threads = size, .bounded = true};
};
FILCH_ON_EACH_SIZE(BoundedProcess);

TEST_P(BoundedProcess, WorksWithAnyNumberOfThreadsEvenNone) {
  for (const std::size_t granted : {std::size_t{0}, std::size_t{1}, size / 2, size - 1}) {
    thread_starts.refuse_after(granted);
    pool workers{options};
    EXPECT_TRUE(works_within_bounds(workers)) << granted << " threads";
  }
}

TEST_P(BoundedProcess, CallersTakeTurnsWithNoThreads) {
  pool workers{options};
  const std::size_t callers = 2 * size + 1;
  countdown all_started(callers);
  countdown refusing(callers);
  high_water inside;
  on_threads(callers, [&](std::size_t) {
    all_started.arrive_and_wait();
    thread_starts.refuse_after(0);
    refusing.arrive_and_wait();
    for (int i = 0; i < 20; ++i) {
      workers.run([&] { inside.enter(), std::this_thread::yield(), inside.leave(); });
    }
    EXPECT_TRUE(works_within_bounds(workers));
  });
  EXPECT_LE(inside.most(), size);
}

TEST_P(BoundedProcess, RandomProgramsStayRightWhenThreadsAreRefused) {
  for (const std::uint32_t period : {1U, 2U}) {
    thread_starts.refuse_one_in(period);
    EXPECT_EQ(check_programs(size, 100 * size, scaled(30), true, true), "");
  }
}

TEST_P(BoundedProcess, AForkedChildHasEveryIndexWhateverItsParentHeld) {
  if (FILCH_THREAD_SANITIZER) GTEST_SKIP() << "ThreadSanitizer allows no threads after a fork";
  pool workers{options};
  const busy_workers in_parent(workers);
  const pid_t child = fork();
  if (child == 0) {
    alarm(170);  // a child that hangs must not outlive the test
    const std::uint64_t before = thread_starts.requests();
    const bool works = works_within_bounds(workers);
    const busy_workers in_child(workers);
    std::_Exit(works && thread_starts.requests() - before == size ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace filch::test

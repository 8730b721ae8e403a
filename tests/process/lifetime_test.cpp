// Forks, plug-ins and exit.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>

#include "process/child.hpp"
#include "support/random_program.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

// Needs a second thread, so it also shows that workers can still be had.
void use_everything() {
  require(loop_is_exact(10'000) && fibonacci(15) == 610, "loops and joins work");
  countdown started;
  task_group group;
  group.spawn([&] { started.arrive(); });
  blocking([&] { started.wait(); });
  group.wait();
  require(submit([] { return 3; }).get() == 3, "futures work");
}

// ---- fork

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

// ---- Plug-ins

// Loads the plug-in, calls `function` unless it is null, and unloads it.
void visit_plugin(const char* function) {
  void* const plugin = dlopen(FILCH_TEST_PLUGIN, RTLD_NOW);
  require(plugin != nullptr, "the plug-in loads");
  if (function != nullptr) {
    // A thread with a thread_local of the plug-in's would keep it loaded.
    const auto call = reinterpret_cast<int (*)()>(dlsym(plugin, function));
    on_threads(1, [&](std::size_t) { require(call() == 100, "the plug-in counts right"); });
  }
  require(dlclose(plugin) == 0, "the plug-in unloads");
}

void reload_plugin(const char* function, std::size_t threads_kept) {
  for (int round = 0; round < scaled(500); ++round) {
    visit_plugin(function);
    require(threads_named("filch-").size() <= threads_kept + 32, "threads do not pile up");
  }
}

TEST(Plugin, WithItsOwnPoolLeavesNothingBehind) {
  expect_process([] {
    reload_plugin("use_own_pool", 0);
    wait_until([] { return threads_named("filch-").empty(); });
    require(dlopen(FILCH_TEST_PLUGIN, RTLD_NOW | RTLD_NOLOAD) == nullptr, "the plug-in is gone");
    // It had registered handlers for this.
    const pid_t child = fork();
    if (child == 0) std::_Exit(0);
    require(status_of(child) == 0, "a fork works after the unload");
  });
}

TEST(Plugin, WithTheDefaultPoolIsReloaded) {
  expect_process([] { reload_plugin("use_default_pool", pool{}.size()); });
}

TEST(Plugin, WithAStaticPoolIsReloaded) {
  expect_process([] { reload_plugin("use_static_pool", 2); });
}

TEST(Plugin, WorksInItsStaticConstructor) {
  expect_process([] { setenv("FILCH_TEST_WORK_ON_LOAD", "1", 1), visit_plugin(nullptr); });
}

TEST(Plugin, WorksInItsStaticDestructor) {
  expect_process([] { setenv("FILCH_TEST_WORK_ON_UNLOAD", "1", 1), visit_plugin(nullptr); });
}

// ---- Exit

struct works_when_destroyed {
  ~works_when_destroyed() {
    use_everything();
    pool{2}.run(use_everything);
    std::fputs("worked;", stderr);
  }
};

void block_for_ever() {
  for (;;) pause();
}

TEST(Exit, AStaticDestructorIsTheFirstToUseTheLibrary) {
  expect_process([] { static const works_when_destroyed object; }, "^worked;$");
}

// Each object is made before the library's own state, and so is destroyed after it.
TEST(Exit, StaticAndThreadLocalDestructorsUseTheLibraryLast) {
  const auto scenario = [] {
    static const works_when_destroyed object;
    const auto use = [](std::size_t) {
      static thread_local const works_when_destroyed local;
      use_everything();
    };
    on_threads(1, use);
    use(0);
  };
  expect_process(scenario, "^worked;worked;worked;$");
}

TEST(Exit, AWorkersThreadLocalDestructorUsesItsDyingPool) {
  const auto scenario = [] {
    struct submits_when_destroyed {
      ~submits_when_destroyed() {
        owner.submit([] { std::fputs("ran", stderr); });
      }
      pool& owner;
    };
    pool workers{1};
    workers.submit([&] { static thread_local const submits_when_destroyed local{workers}; });
  };
  expect_process(scenario, "^ran$");
}

// The other thread retires later, and so joins the one that is in the destructor.
TEST(Exit, AThreadLocalOfARetiringThreadMayDestroyItsPool) {
  struct last_owner {
    ~last_owner() {
      others_let_go->wait();
      EXPECT_TRUE(workers->contains_this_thread());
      static_cast<void>(workers->submit([steps = steps] { ++*steps; }));
      workers.reset();
      ++*steps;
    }
    std::shared_ptr<pool> workers;
    countdown* others_let_go;
    std::atomic<int>* steps;
  };
  countdown let_go;
  std::atomic<int> steps{0};
  auto workers = std::make_shared<pool>(3);
  workers->run([&] {
    for_each_thread([&](std::size_t index, std::size_t) {
      if (index != 2) return;
      static thread_local const last_owner owner{workers, &let_go, &steps};
      workers->resize(1);  // spare threads retire soonest
    });
  });
  workers.reset();
  let_go.arrive();
  wait_until([&] { return steps == 2; });
}

TEST(Exit, TheDefaultPoolIsNotDrained) {
  expect_process([] {
    static countdown started;
    submit([] { started.arrive(), block_for_ever(); });
    started.wait();
    for (int i = 0; i < 100; ++i) submit(block_for_ever);
  });
}

TEST(Exit, TheDefaultPoolMayBeInFullFlow) {
  expect_process([] {
    struct endless {
      void operator()() const { fibonacci(10), submit(*this); }
    };
    for (int i = 0; i < 8; ++i) submit(endless{});
    wait_until([] { return default_pool().stats().tasks > 100; });
  });
}

TEST(Exit, AStaticPoolIsDrained) {
  const auto scenario = [] {
    static countdown exiting;
    static pool workers{1};
    workers.submit([] {
      exiting.wait();
      submit([] { std::fputs("drained", stderr); });
    });
    std::atexit([] { exiting.arrive(); });
  };
  expect_process(scenario, "^drained$");
}

void exit_with_three() { std::exit(3); }

// `scenario` runs in a static pool, one of whose workers never comes back.
void expect_exit_from(void (*scenario)()) {
  const auto run = [scenario] {
    static countdown started;
    static pool workers{3};
    workers.submit([] { started.arrive(), block_for_ever(); });
    started.wait();
    workers.run(scenario);
  };
  expect_process(run, "^$", testing::ExitedWithCode(3));
}

TEST(Exit, ComesFromATaskOrABranchOnAnyThread) {
  expect_exit_from([] { submit(exit_with_three), block_for_ever(); });
  expect_exit_from([] { submit(exit_with_three).get(); });
  expect_exit_from([] { join_apart([] {}, exit_with_three); });
  expect_exit_from([] { join_apart(exit_with_three, block_for_ever); });
  expect_exit_from([] { default_pool().run([] { blocking(exit_with_three); }); });
}

TEST(Exit, ComesFromATaskOfTheDefaultPool) {
  expect_process([] { submit(exit_with_three), block_for_ever(); }, "^$",
                 testing::ExitedWithCode(3));
}

TEST(Misuse, APoolDestroyedFromItsOwnWorkIsNamed) {
  const auto from_a_task = [] {
    auto* const workers = new pool{2};
    countdown submitted;
    workers->submit([&] { submitted.wait(), delete workers; });
    submitted.arrive();
    block_for_ever();
  };
  const auto from_run = [] {
    auto workers = std::make_unique<pool>(2);
    workers->run([&] { workers.reset(); });
  };
  expect_process(from_a_task, "filch: a pool was destroyed", testing::KilledBySignal(SIGABRT));
  expect_process(from_run, "filch: a pool was destroyed", testing::KilledBySignal(SIGABRT));
}

}  // namespace
}  // namespace filch::test

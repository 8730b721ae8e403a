// The end of a thread or of the program: late destructors, calls of `exit`, and fatal misuse.
#include <unistd.h>
#include <csignal>
#include <cstdio>

#include "process/child.hpp"
#include "process/use_everything.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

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

// A pool's threads as Linux sees them: their names, stacks, sleep and retirement.
#include <pthread.h>
#include <sched.h>
#include <unistd.h>
#include <algorithm>
#include <csignal>

#include "process/child.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

cpu_set_t own_affinity() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof(mask), &mask);
  return mask;
}

TEST(Threads, HaveTheirNamesAndStacksAndAreNotPinned) {
  const cpu_set_t allowed = own_affinity();
  constexpr std::size_t stack_size = std::size_t{24} << 20;
  const auto inspect = [&] {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    EXPECT_EQ(name.data(), "a-name-too-lo-" + std::to_string(current_worker().value()));

    pthread_attr_t attributes;
    std::size_t size = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_destroy(&attributes);
    EXPECT_GE(size, stack_size);

    const cpu_set_t mask = own_affinity();
    EXPECT_TRUE(CPU_EQUAL(&mask, &allowed));
  };
  pool workers{{.threads = 2, .name = "a-name-too-long-to-fit", .stack_size = stack_size}};
  for (int round = 0; round < 20; ++round) workers.submit(inspect).get();
}

TEST(Threads, ATinyStackIsRaisedToOneThatWorks) {
  EXPECT_EQ((pool{{.threads = 2, .stack_size = 1}}.submit([] { return fibonacci(8); }).get()), 21);
}

// A thread that spins is never asleep, and one that polls on a timer keeps being switched in.
void expect_no_use_of_the_processor(const std::string& name) {
  const auto switches = [&] {
    std::uint64_t total = 0;
    for (const thread_status& each : threads_named(name)) total += each.switches;
    return total;
  };
  wait_until([&] { return std::ranges::all_of(threads_named(name), &thread_status::asleep); });
  const std::uint64_t before = switches();
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  // Each may still have been on its way to its last park.
  EXPECT_LE(switches(), before + 2 * threads_named(name).size());
}

TEST(Threads, SleepWhenIdleAndInEveryKindOfWait) {
  pool workers{{.threads = 8, .name = "quiet"}};
  ASSERT_TRUE(workers.try_start());
  countdown started(3);
  countdown released;
  const auto sleeper = [&] { started.arrive(), released.wait(); };
  const auto result = workers.submit(sleeper);
  task_group group(workers);
  group.spawn(sleeper);
  workers.submit([&] { join_apart([] {}, sleeper); });
  started.wait();
  countdown waiting(2);
  workers.submit([&] { waiting.arrive(), result.wait(); });
  workers.submit([&] { waiting.arrive(), group.wait(); });
  waiting.wait();
  expect_no_use_of_the_processor("quiet");
  released.arrive();
  workers.wait_idle();
}

TEST(Threads, SparesRunTheWriterOfAPipeThatEveryWorkerReadsAndThenRetire) {
  constexpr std::size_t size = 4;
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  pool workers{{.threads = size, .name = "piped"}};
  countdown reading(size);
  for (std::size_t i = 0; i < size; ++i) {
    workers.submit([&] {
      char byte = 0;
      reading.arrive_and_wait();
      EXPECT_EQ(blocking([&] { return read(ends[0], &byte, 1); }), 1);
    });
  }
  reading.wait();
  workers.submit([&] { EXPECT_EQ(write(ends[1], "1234", size), 4); });
  workers.wait_idle();
  wait_until([] { return threads_named("piped").size() <= size; });
  for (const int end : ends) close(end);
}

TEST(Threads, ASignalDoesNotEndAWait) {
  expect_process([] {
    struct sigaction action{};
    action.sa_handler = [](int) {};
    sigaction(SIGUSR1, &action, nullptr);
    pool workers{2};
    const auto pester = [waiter = pthread_self()] {
      for (int i = 0; i < 100; ++i) {
        pthread_kill(waiter, SIGUSR1);
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      }
    };
    bool ended = false;
    workers.run([&] { join_apart([] {}, [&] { pester(), ended = true; }); });
    require(ended, "a join waits on");
    const auto status = workers.submit(pester).wait_for(std::chrono::hours(1));
    require(status == std::future_status::ready, "a timed wait waits on");
  });
}

}  // namespace
}  // namespace filch::test

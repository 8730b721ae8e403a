// Which system calls the library makes, and what it does when one is refused.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <cerrno>
#include <cstddef>

#include "process/child.hpp"
#include "support/random_program.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

// From now on `calls` get the answer `listed`, and all others `otherwise`, on every thread.
void filter_calls(std::initializer_list<std::uint32_t> calls, std::uint32_t listed,
                  std::uint32_t otherwise) {
  std::array<sock_filter, 16> steps{};
  unsigned short size = 0;
  steps[size++] = {BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)};
  for (const std::uint32_t call : calls) {
    steps[size++] = {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call};
    steps[size++] = {BPF_RET | BPF_K, 0, 0, listed};
  }
  steps[size++] = {BPF_RET | BPF_K, 0, 0, otherwise};
  const sock_fprog program{size, steps.data()};
  require(
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0,
      "the filter is installed");
}

void refuse(std::initializer_list<std::uint32_t> calls) {
  filter_calls(calls, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
}

// The fork is made while no worker is free, by a thread that then stays in a leaf.
void steal_from_a_long_leaf(pool& workers) {
  busy_workers busy(workers);
  countdown stolen;
  const auto fork = [&] { join([&] { busy.release(), stolen.wait(); }, [&] { stolen.arrive(); }); };
  workers.run([&] { join([&] { fibonacci(8), fork(); }, [] {}); });
}

void require_right_programs() {
  for (const std::size_t threads : {1U, 2U, 3U, 8U, 64U}) {
    const std::string fault = check_programs(threads, 70'000 + 1000 * threads, scaled(100));
    require(fault.empty(), fault);
  }
}

TEST(SystemCalls, MembarrierMayBeRefused) {
  expect_process([] {
    refuse({SYS_membarrier});
    pool workers{2};
    for (int round = 0; round < 50; ++round) steal_from_a_long_leaf(workers);
    require_right_programs();
  });
}

TEST(SystemCalls, MembarrierMayBeRefusedOnceAPoolReliesOnIt) {
  expect_process([] {
    pool workers{3};
    steal_from_a_long_leaf(workers);
    refuse({SYS_membarrier});
    for (std::uint64_t seed = 0; seed < scaled(200); ++seed) {
      const std::string fault = random_program(seed, {}).run(workers, workers).fault;
      require(fault.empty(), fault);
    }
  });
}

TEST(SystemCalls, AffinityMayNotBeSet) {
  expect_process([] {
    refuse({SYS_sched_setaffinity});
    const std::string fault = check_programs(3, 80'000, scaled(100));
    require(fault.empty(), fault);
  });
}

// With one thread there is nobody to wake, so every call is warm.
TEST(SystemCalls, WarmJoinsAndLoopsMakeNone) {
  if (sanitized) GTEST_SKIP() << "sanitizers make system calls of their own";
  expect_process([] {
    pool workers{1};
    const auto work = [] {
      fibonacci(15);
      for (const schedule how : schedules) parallel_for(0, 1000, [](int) {}, {.schedule = how});
    };
    workers.run(work);
    // Some kernels cannot give the time without a call.
    filter_calls({SYS_exit_group, SYS_clock_gettime}, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    for (int round = 0; round < 100; ++round) workers.run(work);
    std::_Exit(0);
  });
}

}  // namespace
}  // namespace filch::test

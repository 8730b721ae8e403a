// What a worker inherits and needs from the process.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cfenv>
#include <csignal>

#include "process/child.hpp"
#include "support/random_program.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

void on_a_worker(pool& workers, const std::function<void()>& work) {
  workers.run([&] { join_apart([] {}, work); });
}

[[noreturn]] void become_guest() {
  unsetenv("FILCH_THREADS");
  execl(FILCH_TEST_GUEST, FILCH_TEST_GUEST, nullptr);
  std::_Exit(127);
}

// ---- System-call filters.

void kill_for(std::initializer_list<int> calls) {
  std::vector<sock_filter> steps{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)}};
  for (const int call : calls) {
    steps.push_back({BPF_JMP | BPF_JEQ | BPF_K, 0, 1, static_cast<std::uint32_t>(call)});
    steps.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_KILL_PROCESS});
  }
  steps.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW});
  const sock_fprog filter{static_cast<unsigned short>(steps.size()), steps.data()};
  require(
      prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
          syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0,
      "the filter is installed");
}

void kill_for_optional_calls() {
  kill_for({SYS_sched_setaffinity, SYS_membarrier, SYS_setpriority, SYS_getpriority,
            SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr, SYS_sched_getattr,
            SYS_ioprio_set, SYS_ioprio_get, SYS_set_mempolicy, SYS_get_mempolicy, SYS_mbind});
  if (!sanitized) kill_for({SYS_prctl});
}

TEST(Sandbox, AFilterThatTheProgramStartsUnderDoesNotKillIt) {
  expect_process([] { kill_for_optional_calls(), become_guest(); }, "ran 200 ");
}

TEST(Sandbox, NorDoesOneThatItInstalls) {
  expect_process([] {
    kill_for_optional_calls();
    for (const std::size_t threads : {1U, 4U, 16U}) {
      const std::string fault = check_programs(threads, 90'000 + 1000 * threads, scaled(50));
      require(fault.empty(), fault);
    }
    require(!placement_is_supported(), "threads cannot be placed");
  });
}

TEST(Sandbox, NorDoesOneThatComesAfterThePool) {
  expect_process([] {
    pool workers{16};
    kill_for({SYS_sched_setaffinity, SYS_setpriority, SYS_sched_setscheduler});
    require(workers.try_start() && workers.run([] { return fibonacci(20); }) == 6765, "it works");
  });
}

TEST(Sandbox, TheEnvironmentCanVouchForAFilter) {
  expect_process(
      [] {
        setenv("FILCH_OPTIONAL_CALLS", "1", 1);
        kill_for({SYS_sched_setaffinity});
        become_guest();
      },
      "", testing::KilledBySignal(SIGSYS));
}

// ---- CPUs.

TEST(BoundByOpenMp, TheDefaultPoolStillHasEveryCpu) {
  if (sanitized) GTEST_SKIP() << "a sanitizer must be the first library to load";
  void* const libgomp = dlopen("libgomp.so.1", RTLD_LAZY);
  if (libgomp == nullptr) GTEST_SKIP() << "there is no libgomp";
  dlclose(libgomp);
  unsetenv("FILCH_THREADS");
  const std::string whole = "ran 200 on " + std::to_string(pool{}.size()) + "\n";
  for (const auto& setting : {std::pair("OMP_PROC_BIND", "true"), {"OMP_PLACES", "threads"}}) {
    expect_process(
        [&] {
          setenv("LD_PRELOAD", "libgomp.so.1", 1);
          setenv(setting.first, setting.second, 1);
          become_guest();
        },
        whole.c_str());
  }
}

// ---- Stacks.

// glibc takes these bytes out of each thread's stack.
thread_local std::array<volatile char, std::size_t{1} << 20> large_variable;

void use_stack(std::size_t bytes) {
  auto* const block = static_cast<volatile char*>(alloca(bytes));
  for (; bytes >= 1024; bytes -= 1024) block[bytes - 1] = 1;
}

TEST(Stack, ThreadLocalVariablesComeOnTopOfTheSizeAskedFor) {
  thread_census census;
  pool_options options = census.options(2);
  options.stack_size = 512 << 10;
  pool workers{options};
  ASSERT_TRUE(workers.try_start());
  on_a_worker(workers, [] { large_variable[0] = 1, use_stack(400 << 10); });
  EXPECT_GT(census.started, 0);
}

// glibc's default is then 2 MiB.
TEST(Stack, IsLargeWhenTheMainThreadsIsUnlimited) {
  const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
  if (sanitized || setrlimit(RLIMIT_STACK, &unlimited) != 0) GTEST_SKIP() << "it must be limited";
  expect_process([] {
    pool workers{2};
    on_a_worker(workers, [] { use_stack(6 << 20); });
  });
}

// ---- Signals and traps.

TEST(Signals, ACrashHandlerRunsThoughTheMakerOfThePoolBlocksEverySignal) {
  expect_process(
      [] {
        std::signal(SIGILL, [](int) { std::_Exit(42); });
        std::signal(SIGTRAP, [](int) { std::_Exit(42); });
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, nullptr);
        pool workers{2};
        on_a_worker(workers, [] { __builtin_trap(); });
      },
      "", testing::ExitedWithCode(42));
}

#if defined(__GLIBC__) && (defined(__x86_64__) || defined(__i386__))
TEST(Traps, AFlagThatEarlierWorkLeftOnAWorkerRaisesNone) {
  expect_process([] {
    pool workers{2};
    static volatile long double zero = 0;
    static volatile long double result = 0;
    for (int round = 0; round < 20; ++round) {
      fedisableexcept(FE_DIVBYZERO);
      on_a_worker(workers, [] { result = 1 / zero; });
      std::feclearexcept(FE_ALL_EXCEPT);
      feenableexcept(FE_DIVBYZERO);
      on_a_worker(workers, [] { result = zero + 1; });
      require(result == 1, "the work is done");
    }
  });
}
#endif

}  // namespace
}  // namespace filch::test

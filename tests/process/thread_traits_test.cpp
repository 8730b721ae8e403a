// A worker's priorities, timers and signal mask do not depend on the thread that started it.
//
// Each scenario has a process of its own, and takes the main thread as it finds it: the tests may
// themselves be run under `nice`.
#include "platform/thread_traits.hpp"

#include <linux/filter.h>
#include <linux/mempolicy.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstddef>

#include "process/child.hpp"
#include "support/faults.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

using detail::platform::thread_traits;

constexpr std::array sizes{1U, 2U, 4U, 16U};

bool is_blocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

void change_mask(int how, int signal) {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, signal);
  pthread_sigmask(how, &mask, nullptr);
}

std::string describe_priorities() {
  sched_param parameters{};
  sched_getparam(0, &parameters);
  return "nice " + std::to_string(getpriority(PRIO_PROCESS, 0)) + ", policy " +
         std::to_string(sched_getscheduler(0)) + " at " +
         std::to_string(parameters.sched_priority) + ", I/O " +
         std::to_string(syscall(SYS_ioprio_get, 1, 0)) + ", slack " +
         std::to_string(prctl(PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L));
}

std::string describe_thread() {
  int memory_mode = -1;
  syscall(SYS_get_mempolicy, &memory_mode, nullptr, 0L, 0L, 0L);
  std::string text = describe_priorities() + ", memory " + std::to_string(memory_mode) + ", blocks";
  for (const int signal : {SIGUSR1, SIGUSR2, SIGTERM}) {
    if (is_blocked(signal)) text.append(" ").append(std::to_string(signal));
  }
  return text;
}

bool set_policy(int policy, int priority = 0) {
  const sched_param parameters{priority};
  return sched_setscheduler(0, policy, &parameters) == 0;
}

// Changes what any thread may change back.
void change_reversibly() {
  require(set_policy(SCHED_BATCH), "the policy is set");
  require(prctl(PR_SET_TIMERSLACK, 7'000'000L, 0L, 0L, 0L) == 0, "the timer slack is set");
  change_mask(SIG_BLOCK, SIGUSR1);
  change_mask(SIG_UNBLOCK, SIGUSR2);
  // A kernel or a container may lack these two.
  syscall(SYS_ioprio_set, 1, 0, 3 << 13);  // the idle class
  const unsigned long first_node = 1;
  syscall(SYS_set_mempolicy, MPOL_INTERLEAVE, &first_node, 2L);
}

void become_background() {
  change_reversibly();
  require(setpriority(PRIO_PROCESS, 0, 19) == 0 && set_policy(SCHED_IDLE), "priority is lowered");
}

template <class Body>
void on_another_thread(const Body& body) {
  std::thread(body).join();
}

bool may_raise_priority() {
  bool may = false;
  on_another_thread([&] { may = setpriority(PRIO_PROCESS, 0, -1) == 0; });
  return may;
}

bool may_use_real_time() {
  bool may = false;
  on_another_thread([&] { may = set_policy(SCHED_FIFO, 1); });
  return may;
}

void drop_privilege() {
  constexpr uid_t nobody = 65534;
  const rlimit none{0, 0};
  require(setrlimit(RLIMIT_NICE, &none) == 0, "the limit on nice is set");
  require(geteuid() != 0 || setuid(nobody) == 0, "the user changes");
}

// Has every worker of the pool describe itself, each in a high task that this thread submits.
void require_workers(pool& workers, const std::string& wanted,
                     std::string (*describe)() = describe_thread) {
  countdown arrived(workers.size());
  std::vector<future<std::string>> answers;
  answers.reserve(workers.size());
  for (std::size_t i = 0; i < workers.size(); ++i) {
    answers.push_back(workers.submit([&] { return arrived.arrive_and_wait(), describe(); },
                                     {.priority = priority::high}));
  }
  arrived.wait();  // so that `get` runs none of them here
  for (auto& each : answers) {
    const std::string answer = each.get();
    require(answer == wanted, std::string(answer).append(" is ").append(wanted));
  }
}

void require_workers_like_main(void (*change_starter)()) {
  change_mask(SIG_BLOCK, SIGUSR2);
  const std::string wanted = describe_thread();
  for (const unsigned size : sizes) {
    pool workers{size};
    on_another_thread([&] {
      change_starter();
      const std::string own = describe_thread();
      require_workers(workers, wanted);
      require(describe_thread() == own, "the starter stays as it was");
    });
  }
}

TEST(ThreadTraits, AreNotThoseOfABackgroundStarter) {
  if (!may_raise_priority()) GTEST_SKIP() << "needs CAP_SYS_NICE";
  expect_process([] { require_workers_like_main(become_background); });
}

TEST(ThreadTraits, AreNotThoseOfARealTimeStarter) {
  if (!may_use_real_time()) GTEST_SKIP() << "needs CAP_SYS_NICE";
  expect_process([] { require_workers_like_main([] { set_policy(SCHED_FIFO, 1); }); });
}

TEST(ThreadTraits, ThatNeedNoPrivilegeAreRestoredWithoutIt) {
  expect_process([] { drop_privilege(), require_workers_like_main(change_reversibly); });
}

TEST(ThreadTraits, ComeFromTheMainThreadWhoeverMakesThePool) {
  if (!may_raise_priority()) GTEST_SKIP() << "needs CAP_SYS_NICE";
  expect_process([] {
    const std::string wanted = describe_priorities();
    on_another_thread([&] {
      become_background();
      for (const unsigned size : sizes) {
        pool workers{size};
        require_workers(workers, wanted, describe_priorities);
        require_workers(workers, "blocked",
                        []() -> std::string { return is_blocked(SIGUSR1) ? "blocked" : "open"; });
      }
    });
  });
}

TEST(ThreadTraits, FollowAMainThreadThatRunsInTheBackground) {
  expect_process([] {
    become_background();
    require_workers_like_main([] { prctl(PR_SET_TIMERSLACK, 1L, 0L, 0L, 0L); });
  });
}

TEST(ThreadTraits, LeaveOutWhatTheMainThreadKeepsFromNewThreads) {
  if (!may_use_real_time()) GTEST_SKIP() << "needs CAP_SYS_NICE";
  expect_process([] {
    require(set_policy(SCHED_FIFO | SCHED_RESET_ON_FORK, 1), "the policy is set");
    std::string wanted;
    on_another_thread([&] { wanted = describe_thread(); });
    pool workers{2};
    require_workers(workers, wanted);
  });
}

TEST(ThreadTraits, AdoptFailsOnlyIfTheThreadStaysWorseOff) {
  if (getpriority(PRIO_PROCESS, 0) == 19) GTEST_SKIP() << "there is no lower priority";
  expect_process([] {
    drop_privilege();
    const thread_traits traits = thread_traits::of_process();
    const auto adopts_after = [&](void (*change)()) {
      bool adopted = false;
      on_another_thread([&] { change(), adopted = traits.adopt(); });
      return adopted;
    };
    require(adopts_after([] {}), "an unchanged thread adopts");
    require(adopts_after(change_reversibly), "reversible changes are undone");
    require(!adopts_after([] { setpriority(PRIO_PROCESS, 0, 19); }), "nice 19 is reported");
    require(!adopts_after([] { set_policy(SCHED_IDLE); }), "SCHED_IDLE is reported");
  });
}

// Without privilege the worker cannot recover, so it must make way for a better one.
TEST(ThreadTraits, AWorkerThatStaysWorseOffRetiresOnceIdle) {
  expect_process([] {
    drop_privilege();
    const std::string wanted = describe_thread();
    for (const unsigned size : sizes) {
      thread_census census;
      pool workers{census.options(size)};
      on_another_thread([&] {
        become_background();
        countdown ran;
        const future<void> task = workers.submit([&] { ran.arrive(); });
        ran.wait();
        task.wait();
      });
      // A worker that has parked for good is not on its way out, though it would leave in the end.
      // The portable back end does not name threads, so it counts all but this one.
      int looks_asleep = 0;
      bool has_retired = false;
      wait_until([&] {
        const auto awake = std::ranges::count(threads_named(""), false, &thread_status::asleep);
        looks_asleep = awake <= 1 ? looks_asleep + 1 : 0;
        has_retired = census.alive() == 0 && threads_named("filch-").empty();
        return has_retired || looks_asleep == 1000;
      });
      require(has_retired, "the worker retires instead of parking");
      require_workers(workers, wanted);
    }
  });
}

TEST(ThreadTraits, AWorkerStaysIfTheWholeProcessWasLowered) {
  expect_process([] {
    drop_privilege();
    thread_census census;
    pool workers{census.options(1)};
    become_background();
    const auto is_parked_or_gone = [] {
      return std::ranges::all_of(threads_named("filch-"), &thread_status::asleep);
    };
    for (int burst = 0; burst < 10; ++burst) {
      workers.submit([] {}).wait();
      wait_until(is_parked_or_gone);
    }
    require(census.started <= 2, "a thread serves more than one burst");
  });
}

TEST(ThreadTraits, NothingIsSetIfNothingDiffers) {
  expect_process([] {
    std::vector<sock_filter> steps{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)}};
    const auto kill_on = [&](std::uint32_t value) {
      steps.push_back({BPF_JMP | BPF_JEQ | BPF_K, 0, 1, value});
      steps.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_KILL_PROCESS});
    };
    for (const int call : {SYS_setpriority, SYS_sched_setscheduler, SYS_sched_setparam,
                           SYS_sched_setattr, SYS_ioprio_set, SYS_set_mempolicy}) {
      kill_on(static_cast<std::uint32_t>(call));
    }
    steps.push_back({BPF_JMP | BPF_JEQ | BPF_K, 0, 3, SYS_prctl});
    steps.push_back({BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, args)});
    kill_on(PR_SET_TIMERSLACK);
    steps.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW});
    const sock_fprog program{static_cast<unsigned short>(steps.size()), steps.data()};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
                syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0,
            "the filter is installed");
    require_workers_like_main([] {});
  });
}

// A thread is born with the mask that its creator has inside pthread_create.
TEST(ThreadTraits, AWorkerStartsWithEverySignalBlocked) {
  expect_process([] {
    thread_starts.on_request([] {
      for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGCHLD, SIGPROF, SIGRTMAX}) {
        require(is_blocked(signal), "signals are blocked at the start");
      }
    });
    const std::string wanted = describe_thread();
    for (const unsigned size : sizes) {
      pool workers{size};
      require_workers(workers, wanted);
    }
    require(thread_starts.requests() != 0, "the starts were seen");
  });
}

}  // namespace
}  // namespace filch::test

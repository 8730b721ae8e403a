#include "platform/thread_traits.hpp"

#if !defined(_WIN32)
#include <pthread.h>
#include <sched.h>
#endif

#if defined(__linux__)
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__APPLE__)
#include <pthread/qos.h>
#endif

#include <algorithm>
#include <climits>

#include "platform/sandbox.hpp"

namespace filch::detail::platform {

#if defined(_WIN32)

// A new thread has normal priority whoever starts it, and there is no signal mask.
thread_traits thread_traits::of_process() noexcept { return {}; }
bool thread_traits::adopt() const noexcept { return true; }

#else

namespace {

// Each trait is a type with three functions. `read` gives this thread's value, or nothing. `write`
// sets it, and is false if the system refuses. `merit` is higher for a value that serves better.
//
// False if this thread is left with a value of less merit than `wanted`.
template <class Trait, class Value>
bool adopt_trait(const std::optional<Value>& wanted) noexcept {
  if (!wanted) return true;
  const std::optional<Value> own = Trait::read();
  return !own || *own == *wanted || Trait::write(*wanted) ||
         Trait::merit(*own) >= Trait::merit(*wanted);
}

#if !defined(__APPLE__)

bool is_real_time(int policy) noexcept { return policy == SCHED_FIFO || policy == SCHED_RR; }

// The C library keeps a copy of a thread's policy, which only this call updates.
bool set_scheduling(thread_traits::scheduling wanted) noexcept {
  sched_param parameters{};
  parameters.sched_priority = wanted.priority;
  return pthread_setschedparam(pthread_self(), wanted.policy, &parameters) == 0;
}

#endif
#if defined(__linux__)

// Where `read` takes a thread's id, 0 means this thread.

struct nice_trait {
  // The raw call returns 20 - nice, so that an error cannot be taken for a value.
  static std::optional<int> read(pid_t thread = 0) noexcept {
    const long answer = syscall(SYS_getpriority, PRIO_PROCESS, thread);
    return answer > 0 ? std::optional(20 - static_cast<int>(answer)) : std::nullopt;
  }
  static bool write(int nice) noexcept { return setpriority(PRIO_PROCESS, 0, nice) == 0; }
  static int merit(int nice) noexcept { return -nice; }
};

struct scheduling_trait {
  // Raw calls, since musl's wrappers always fail.
  static std::optional<thread_traits::scheduling> read(pid_t thread = 0) noexcept {
    const auto policy = static_cast<int>(syscall(SYS_sched_getscheduler, thread));
    sched_param parameters{};
    if (policy < 0) return std::nullopt;
    if (is_real_time(policy & ~SCHED_RESET_ON_FORK) &&
        syscall(SYS_sched_getparam, thread, &parameters) != 0) {
      return std::nullopt;
    }
    return thread_traits::scheduling{policy, parameters.sched_priority};
  }
  static bool write(thread_traits::scheduling wanted) noexcept { return set_scheduling(wanted); }
  static int merit(thread_traits::scheduling of) noexcept {
    if (of.policy == SCHED_IDLE) return -2;
    return of.policy == SCHED_BATCH ? -1 : of.priority;
  }
};

// The value is a class above a level, and in both a lower number is served first.
struct io_priority_trait {
  static constexpr int one_thread = 1;  // IOPRIO_WHO_PROCESS
  static constexpr int class_shift = 13;
  static constexpr int unset = 0;
  static constexpr int ordinary = 2 << class_shift | 4;  // best effort, at the middle level

  static std::optional<int> read(pid_t thread = 0) noexcept {
    const auto value = static_cast<int>(syscall(SYS_ioprio_get, one_thread, thread));
    if (value < 0) return std::nullopt;
    return value >> class_shift == 0 ? unset : value;  // a level with no class cannot be set
  }
  static bool write(int value) noexcept {
    return syscall(SYS_ioprio_set, one_thread, 0, value) == 0;
  }
  static int merit(int value) noexcept { return value == unset ? -ordinary : -value; }
};

// How many nanoseconds late a timer may fire.
struct timer_slack_trait {
  static std::optional<long> read() noexcept {
    const long slack = syscall(SYS_prctl, PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L);
    return slack >= 0 ? std::optional(slack) : std::nullopt;
  }
  static bool write(long slack) noexcept {
    return prctl(PR_SET_TIMERSLACK, slack, 0L, 0L, 0L) == 0;
  }
  static long merit(long slack) noexcept { return -slack; }
};

// Which NUMA nodes a thread's new pages come from.
struct memory_policy_trait {
  using policy = thread_traits::memory_policy;
  // The kernel uses one bit fewer than it is told.
  static constexpr unsigned long node_bits = sizeof(policy::nodes) * CHAR_BIT + 1;

  static std::optional<policy> read() noexcept {
    policy own;
    const long result = syscall(SYS_get_mempolicy, &own.mode, own.nodes.data(), node_bits, 0L, 0L);
    return result == 0 ? std::optional(own) : std::nullopt;
  }
  static bool write(const policy& wanted) noexcept {
    return syscall(SYS_set_mempolicy, wanted.mode, wanted.nodes.data(), node_bits) == 0;
  }
  static int merit(const policy&) noexcept { return 0; }
};

// Without /proc, a thread can read only its own slack. So this one stands for the main thread's
// when another thread asks. It is empty in a static constructor that runs before this line.
const std::optional<long> timer_slack_at_load =
    may_make_optional_calls() ? timer_slack_trait::read() : std::nullopt;

#elif defined(__APPLE__)

struct service_class_trait {
  static std::optional<unsigned> read() noexcept { return qos_class_self(); }
  static bool write(unsigned wanted) noexcept {
    return pthread_set_qos_class_self_np(static_cast<qos_class_t>(wanted), 0) == 0;
  }
  static unsigned merit(unsigned service_class) noexcept { return service_class; }
};

#else

struct scheduling_trait {
  static std::optional<thread_traits::scheduling> read() noexcept {
    int policy = 0;
    sched_param parameters{};
    if (pthread_getschedparam(pthread_self(), &policy, &parameters) != 0) return std::nullopt;
    return thread_traits::scheduling{policy, parameters.sched_priority};
  }
  static bool write(thread_traits::scheduling wanted) noexcept { return set_scheduling(wanted); }
  static int merit(thread_traits::scheduling of) noexcept {
    return is_real_time(of.policy) ? of.priority : INT_MIN;
  }
};

#endif

}  // namespace

thread_traits thread_traits::of_process() noexcept {
  thread_traits traits;
  pthread_sigmask(SIG_SETMASK, nullptr, &traits.blocked_signals_);
  // A fault whose signal is blocked would kill the process without calling its crash handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
    sigdelset(&traits.blocked_signals_, fault);
  }
  if (!may_make_optional_calls()) return traits;
#if defined(__linux__)
  const pid_t main_thread = getpid();
  traits.nice_ = nice_trait::read(main_thread);
  traits.scheduling_ = scheduling_trait::read(main_thread);
  traits.io_priority_ = io_priority_trait::read(main_thread);
  traits.memory_policy_ = memory_policy_trait::read();
  const bool reads_own_slack = !timer_slack_at_load || syscall(SYS_gettid) == main_thread;
  traits.timer_slack_ = reads_own_slack ? timer_slack_trait::read() : timer_slack_at_load;
  // A real-time thread may report 0, which cannot be set.
  if (traits.timer_slack_ == 0) traits.timer_slack_.reset();

  // With this flag the main thread asks that new threads get none of its privileges.
  if (traits.scheduling_ && (traits.scheduling_->policy & SCHED_RESET_ON_FORK) != 0) {
    const int policy = traits.scheduling_->policy & ~SCHED_RESET_ON_FORK;
    const bool is_privileged =
        policy != SCHED_OTHER && policy != SCHED_BATCH && policy != SCHED_IDLE;
    traits.scheduling_ = scheduling{is_privileged ? SCHED_OTHER : policy};
    traits.nice_ = is_privileged ? 0 : std::max(traits.nice_.value_or(0), 0);
  }
#elif defined(__APPLE__)
  if (qos_class_main() != QOS_CLASS_UNSPECIFIED) traits.service_class_ = qos_class_main();
#else
  traits.scheduling_ = scheduling_trait::read();
#endif
  return traits;
}

bool thread_traits::adopt() const noexcept {
  const bool adopted = !may_make_optional_calls() || adopt_all_but_signals();
  pthread_sigmask(SIG_SETMASK, &blocked_signals_, nullptr);
  return adopted;
}

bool thread_traits::adopt_all_but_signals() const noexcept {
#if defined(__linux__)
  // The order matters. Permission to leave SCHED_IDLE depends on the nice value, the I/O priority
  // that a kernel reports may follow both, and a change of policy may reset the timer slack.
  bool adopted = adopt_trait<nice_trait>(nice_);
  adopted &= adopt_trait<scheduling_trait>(scheduling_);
  adopted &= adopt_trait<io_priority_trait>(io_priority_);
  adopted &= adopt_trait<timer_slack_trait>(timer_slack_);
  adopted &= adopt_trait<memory_policy_trait>(memory_policy_);
#elif defined(__APPLE__)
  const bool adopted = adopt_trait<service_class_trait>(service_class_);
#else
  const bool adopted = adopt_trait<scheduling_trait>(scheduling_);
#endif
  return adopted;
}

#endif

}  // namespace filch::detail::platform

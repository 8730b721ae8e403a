// Saves the trace when a process ends by a signal or by `_exit`.
//
// A signal handler may do almost nothing, so a thread of this library's does the saving. The
// handler takes the place of the default action alone, and the program is never shown it. So a
// program that handles a signal itself goes on doing so.
//
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those names are reserved
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <optional>
#include <string_view>

#include "interpose.hpp"

namespace filch::watch {

constinit std::atomic<const watcher*> lock_watcher{nullptr};

namespace {

constexpr std::array ending_signals{SIGINT, SIGTERM, SIGHUP};

// The thread that waits may hold a lock that the saver needs, so no wait is for good.
constexpr int handler_wait_ms = 200, exit_wait_ms = 10'000;
// One Ctrl-C may arrive twice, from a wrapper as well. A later one ends the process at once.
constexpr time_t patience_s = 2;

// All atomics here are sequentially consistent.
struct saver {
  std::atomic<pid_t> process{0};  // that has the thread
  std::array<std::atomic<const watcher*>, 8> recorders{};
  std::atomic<std::size_t> count{0};
  std::atomic<int> signal{0};
  std::atomic<time_t> signalled_at{0};
  std::atomic<bool> is_dismissed{false};
  std::atomic<bool> has_saved{false};
  sem_t request{};
};
constinit saver own;

bool has_saver() noexcept { return own.process == getpid(); }
bool is_ending(int signal) noexcept { return std::ranges::count(ending_signals, signal) != 0; }

void die_of(int signal) noexcept {
  struct sigaction by_default{};
  by_default.sa_handler = SIG_DFL;
  FILCH_NEXT(sigaction)(signal, &by_default, nullptr);
  sigset_t only{};
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
}

void* save_when_asked(void*) noexcept {
  while (sem_wait(&own.request) != 0) {
  }
  if (own.is_dismissed && own.signal == 0) return nullptr;
  for (const auto& each : own.recorders) {
    if (const watcher* const recorder = each) recorder->save(own.signal);
  }
  if (own.signal != 0) die_of(own.signal);
  own.has_saved = true;
  return nullptr;
}

void wait_for_saver(int milliseconds) noexcept {
  for (constexpr timespec step{0, 1'000'000}; milliseconds > 0 && !own.has_saved; --milliseconds) {
    nanosleep(&step, nullptr);
  }
}

void on_signal(int signal) {
  if (!has_saver()) return die_of(signal);  // first, since a child of `vfork` shares `own`
  const int error = errno;
  const time_t now = time(nullptr);
  if (int none = 0; own.signal.compare_exchange_strong(none, signal)) own.signalled_at = now;
  const bool is_late = own.signalled_at != 0 && now - own.signalled_at >= patience_s;
  if (is_late || own.has_saved) return die_of(signal);
  sem_post(&own.request);
  wait_for_saver(handler_wait_ms);
  if (own.has_saved) die_of(signal);
  errno = error;
}

struct sigaction saving_action() noexcept {
  struct sigaction action{};
  action.sa_handler = &on_signal;
  action.sa_flags = SA_RESTART;
  return action;
}

void start_saver() noexcept {
  sem_init(&own.request, 0, 0);
  sigset_t all{}, before{};
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool has_started = pthread_create(&thread, nullptr, &save_when_asked, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!has_started) return;
  pthread_detach(thread);
  own.process = getpid();
  const struct sigaction saving = saving_action();
  for (const int signal : ending_signals) {
    struct sigaction now{};
    FILCH_NEXT(sigaction)(signal, nullptr, &now);
    if (now.sa_handler == SIG_DFL) FILCH_NEXT(sigaction)(signal, &saving, nullptr);
  }
}

// ---- The process that `filch run` became, whose id ends the name of the claim.

constinit std::array<char, 4096> claim{};

void warn_if_unclaimed() noexcept {
  const char* const id = std::strrchr(claim.data(), '.');
  if (id == nullptr || std::strtol(id + 1, nullptr, 10) != getpid()) return;
  if (unlink(claim.data()) != 0) return;
  constexpr std::string_view message =
      "filch: no trace was written: nothing that ran used filch or OpenMP\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
}

constinit std::optional<pthread_key_t> main_thread_key;

void mark_main_thread() noexcept {
  if (main_thread_key) pthread_setspecific(*main_thread_key, &own);
}

[[gnu::constructor]] void at_start() noexcept {
  look_up(FILCH_NEXT(sigaction), FILCH_NEXT(signal), FILCH_NEXT(execve), FILCH_NEXT(execv),
          FILCH_NEXT(execvp));
  if (const char* const name = std::getenv(detail::trace::claim_variable)) {
    std::strncpy(claim.data(), name, claim.size() - 1);
  }
  pthread_atfork(nullptr, nullptr, [] {
    lock_watcher = nullptr;
    for (auto& each : own.recorders) each = nullptr;
    own.count = 0;
    own.signal = 0;
    own.signalled_at = 0;
    own.is_dismissed = own.has_saved = false;
    mark_main_thread();
  });
  // After `pthread_exit` in `main`, the process lasts as long as any thread, the saver included.
  const auto dismiss = [](void*) {
    own.is_dismissed = true;
    if (has_saver()) own.process = 0, sem_post(&own.request);
  };
  if (pthread_key_t key{}; pthread_key_create(&key, dismiss) == 0) main_thread_key = key;
  mark_main_thread();
}

// A program that reaches its end or an `exec` while the saver is at work still dies of the signal.
void await_death() noexcept {
  if (has_saver() && own.signal != 0) wait_for_saver(exit_wait_ms);
}

[[gnu::destructor]] void at_end() noexcept {
  await_death();
  warn_if_unclaimed();
}

}  // namespace

FILCH_STAND_IN detail::trace::attach_function filch_watch_attach_1;
detail::trace::attachment filch_watch_attach_1(const watcher* recorder) noexcept {
  const std::size_t index = own.count++;
  if (index < own.recorders.size()) own.recorders[index] = recorder;
  if (index != 0) return {static_cast<unsigned>(index), nullptr};
  if (!own.is_dismissed) start_saver();
  lock_watcher = recorder;
  return {0, &follow_this_thread};
}

FILCH_STAND_IN int sigaction(int signal, const struct sigaction* action,
                             struct sigaction* before) noexcept {
  const struct sigaction saving = saving_action();
  const bool is_default = action != nullptr && action->sa_handler == SIG_DFL;
  if (is_default && is_ending(signal) && has_saver()) action = &saving;
  const int result = FILCH_NEXT(sigaction)(signal, action, before);
  if (result == 0 && before != nullptr && before->sa_handler == &on_signal) *before = {};
  return result;
}

FILCH_STAND_IN sighandler_t signal(int signal, sighandler_t handler) noexcept {
  if (handler == SIG_DFL && is_ending(signal) && has_saver()) handler = &on_signal;
  const sighandler_t before = FILCH_NEXT(signal)(signal, handler);
  return before == &on_signal ? SIG_DFL : before;
}

FILCH_STAND_IN int execve(const char* path, char* const* words, char* const* variables) noexcept {
  await_death();
  return FILCH_NEXT(execve)(path, words, variables);
}

FILCH_STAND_IN int execv(const char* path, char* const* words) noexcept {
  await_death();
  return FILCH_NEXT(execv)(path, words);
}

FILCH_STAND_IN int execvp(const char* name, char* const* words) noexcept {
  await_death();
  return FILCH_NEXT(execvp)(name, words);
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
FILCH_STAND_IN void _exit(int status) {
  if (has_saver()) {
    sem_post(&own.request);
    wait_for_saver(exit_wait_ms);
  }
  warn_if_unclaimed();
  for (;;) syscall(SYS_exit_group, status);
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
FILCH_STAND_IN void _Exit(int status) noexcept { _exit(status); }

}  // namespace filch::watch
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#include "common/interrupt.hpp"

#include <csignal>
#include <iostream>
#include <optional>

namespace cli {
namespace {

std::atomic<bool> interrupted{false};

/// While it lives, Ctrl-C only sets `interrupted`.
class interrupt_guard {
 public:
  interrupt_guard() {
    ::sigaction(SIGINT, nullptr, &previous_);
    if (previous_.sa_handler == SIG_IGN) return;  // A job in the background stays deaf.
    struct sigaction note{};
    note.sa_handler = [](int) { interrupted.store(true, std::memory_order_relaxed); };
    // No SA_RESTART: a call that hangs on a dead mount must end, and ThreadSanitizer runs the
    // handler only once the thread is back from its call.
    ::sigaction(SIGINT, &note, nullptr);
  }
  ~interrupt_guard() { ::sigaction(SIGINT, &previous_, nullptr); }
  interrupt_guard(const interrupt_guard&) = delete;
  interrupt_guard& operator=(const interrupt_guard&) = delete;

 private:
  struct sigaction previous_{};
};

}  // namespace

void work_then_print(const std::function<void(const std::atomic<bool>&)>& work,
                     const std::function<void()>& print) {
  std::optional<interrupt_guard> guard{std::in_place};
  work(interrupted);
  // One Ctrl-C may arrive twice, from a wrapper as well, and must not cut off the partial results.
  if (interrupted) {
    std::signal(SIGINT, SIG_IGN);
  } else {
    guard.reset();
  }
  print();
  std::cout.flush();

  guard.reset();
  if (interrupted) std::raise(SIGINT);  // Only that tells a shell to leave its loop too.
}

}  // namespace cli

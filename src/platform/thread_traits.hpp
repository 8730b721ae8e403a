// What a new thread inherits from its creator, and a worker must not: workers start on demand, so
// any thread of the program may be the creator. docs/reference/platforms.md has the list for each
// system.
#pragma once

#include <array>
#include <csignal>
#include <optional>

namespace filch::detail::platform {

class thread_traits {
 public:
  // The traits of the main thread where the system tells them, and otherwise those of this thread.
  // The signal mask is always this thread's, less the signals that report faults.
  [[nodiscard]] static thread_traits of_process() noexcept;

  // Gives these traits to this thread. In a sandbox it sets only the signal mask. False if the
  // system refused, and the thread is left with a lower priority or coarser timers than wanted.
  [[nodiscard]] bool adopt() const noexcept;

  struct scheduling {
    int policy = 0;
    int priority = 0;
    bool operator==(const scheduling&) const = default;
  };

  struct memory_policy {
    int mode = 0;
    std::array<unsigned long, 128 / sizeof(long)> nodes{};  // Linux has at most 1,024
    bool operator==(const memory_policy&) const = default;
  };

 private:
  [[nodiscard]] bool adopt_all_but_signals() const noexcept;

  // A trait is empty if the system would not tell it. `adopt` then leaves it alone.
#if defined(__linux__)
  std::optional<int> nice_;
  std::optional<scheduling> scheduling_;
  std::optional<int> io_priority_;
  std::optional<long> timer_slack_;
  std::optional<memory_policy> memory_policy_;
#elif defined(__APPLE__)
  std::optional<unsigned> service_class_;
#elif !defined(_WIN32)
  std::optional<scheduling> scheduling_;
#endif
#if !defined(_WIN32)
  sigset_t blocked_signals_{};
#endif
};

}  // namespace filch::detail::platform

// A thread that has paused for work of a higher priority, as the pool's other threads see it.
//
//     none --> waiting at a level --> claimed --> granted --> none
//       ^------------+
//
// The word leaves `waiting` by one CAS: a thief's claim, or the thread's own withdrawal. So a place
// is handed over exactly when the thread is there to take it.
#pragma once

#include <cstdint>

#include "filch/detail/seam.hpp"
#include "filch/detail/work_mode.hpp"

namespace filch::detail {

class pause_word {
 public:
  // ---- For the thread. An announcement follows `begin`, as it follows a push.

  void begin(priority level) noexcept { word_.store(waiting_at(level), relaxed); }

  // Sleeps until the word changes or the time is up, and may return early. True once it is granted.
  [[nodiscard]] bool sleep(nanoseconds timeout) noexcept {
    const std::uint32_t seen = word_.load(acquire);  // from `grant`
    if (seen != granted) futex_wait(word_, seen, timeout);
    return seen == granted;
  }

  // False if a thief has claimed the word, and will grant it.
  [[nodiscard]] bool withdraw(priority level) noexcept { return leave(level, none); }

  // ---- For other threads.

  [[nodiscard]] bool is_waiting() const noexcept { return word_.load(relaxed) >= first_waiting; }
  [[nodiscard]] bool is_waiting_at(priority level) const noexcept {
    return word_.load(relaxed) == waiting_at(level);
  }
  [[nodiscard]] bool claim(priority level) noexcept { return leave(level, claimed); }

  // Releases the place that was taken for the thread, so that it is never given up too soon.
  void grant() noexcept {
    word_.store(granted, release);
    futex_wake_all(word_);
  }

 private:
  static constexpr std::uint32_t none = 0;
  static constexpr std::uint32_t claimed = 1;
  static constexpr std::uint32_t granted = 2;  // as good as `none`, to all but `sleep`
  static constexpr std::uint32_t first_waiting = 3;

  static constexpr std::uint32_t waiting_at(priority level) noexcept {
    return first_waiting + static_cast<std::uint32_t>(level);
  }
  bool leave(priority level, std::uint32_t next) noexcept {
    std::uint32_t expected = waiting_at(level);
    return word_.compare_exchange_strong(expected, next, relaxed);
  }

  atomic<std::uint32_t> word_{none};
};

}  // namespace filch::detail

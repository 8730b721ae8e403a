// The one way to park a thread.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "common/process_wide.hpp"
#include "filch/detail/latch.hpp"
#include "filch/detail/seam.hpp"
#include "filch/detail/trace.hpp"
#include "platform/platform.hpp"

namespace filch::detail {

// The sleeper marks the word, checks its condition, and sleeps only if the word is unchanged. The
// waker makes the condition true, and then changes the word if it is marked. Either the check sees
// the condition, or the waker sees the mark.
class event_count {
 public:
  // Parks until `is_done` returns true. False if the time ran out first.
  template <class Condition>
  bool park_until(const Condition& is_done, nanoseconds timeout = no_limit) {
    return park_until(is_done, timeout, [](std::uint32_t) {});
  }

  // The same, and gives `before_sleep` a ticket for each sleep.
  template <class Condition, class Observer>
  bool park_until(const Condition& is_done, nanoseconds timeout, const Observer& before_sleep) {
    const nanoseconds since = timeout != no_limit ? platform::now() : 0;
    for (nanoseconds left = timeout;;) {
      const std::uint32_t ticket = word_.fetch_or(marked, seq_cst) | marked;
      if (is_done()) return true;
      if (timeout != no_limit) left = timeout - (platform::now() - since);
      if (left <= 0) return false;
      before_sleep(ticket);
      const trace::parked traced;
      futex_wait(word_, ticket, left);
    }
  }

  // If the CAS fails, another waker has changed the word.
  void notify() noexcept {
    std::uint32_t seen = word_.load(seq_cst);
    if ((seen & marked) != 0 && word_.compare_exchange_strong(seen, seen + 1, relaxed)) {
      futex_wake_all(word_);
    }
  }

  // Whether this is a ticket, and no notification has come since it was given.
  [[nodiscard]] bool is_current(std::uint32_t ticket) const noexcept {
    return (ticket & marked) != 0 && word_.load(relaxed) == ticket;
  }

 private:
  static constexpr std::uint32_t marked = 1;  // the other bits count notifications

  atomic<std::uint32_t> word_{0};
};

inline constexpr unsigned event_count_bits = 10;
extern constinit process_wide<std::array<event_count, 1U << event_count_bits>> event_counts;

// Where the waiters for `key` park, and `wake_waiters` finds them. These are shared by many keys
// and never freed, so a waker needs no live object.
[[nodiscard]] std::size_t event_count_index(const void* key) noexcept;
[[nodiscard]] event_count& event_count_at(std::size_t index) noexcept;
[[nodiscard]] inline event_count& event_count_for(const void* key) noexcept {
  return event_count_at(event_count_index(key));
}

void wake_every_waiter() noexcept;

}  // namespace filch::detail

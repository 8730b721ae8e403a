// Tells other threads whether a waiter that has lent its slot is about to take it back.
//
// A waiter that has been woken may wait milliseconds for a core. Its pool then has no slot taken,
// but needs no spare. A thread that would start one relies on that waiter instead, and the waiter
// owes the pool a call of `wake_if_needed`. It makes that call when it next gives up a slot, or
// before it goes back to sleep.
#pragma once

#include <cstdint>

#include "sleep/event_count.hpp"

namespace filch::detail {

class slot_loan {
 public:
  // ---- For the waiter, in this order. Each exchange acquires the work of whoever relied on it.

  void begin() noexcept { word_.store(no_ticket, relaxed); }

  // Before each sleep on `key`. True if a thread has relied on it since the last.
  [[nodiscard]] bool note_ticket(const void* key, std::uint32_t ticket) noexcept {
    const std::uint64_t asleep = std::uint64_t{event_count_index(key)} << 32 | ticket;
    return (word_.exchange(asleep, acq_rel) & relied_on) != 0;
  }

  // Once it has its slot again.
  void end() noexcept { word_.exchange(ended, acquire); }

  // ---- For any thread. False if the waiter is asleep, or the loan has ended.
  [[nodiscard]] bool rely_if_awake() noexcept {
    std::uint64_t seen = word_.load(acquire);  // so that the event count is as new as the ticket
    const event_count& parked_on = event_count_at((seen & ~(relied_on | ended)) >> 32);
    return seen != ended && !parked_on.is_current(static_cast<std::uint32_t>(seen)) &&
           word_.compare_exchange_strong(seen, seen | relied_on, release, relaxed);
  }

 private:
  // From the lowest bit: the waiter's last ticket, which event count gave it, and two flags.
  static constexpr std::uint64_t no_ticket = 0;
  static constexpr std::uint64_t relied_on = std::uint64_t{1} << 62;
  static constexpr std::uint64_t ended = relied_on << 1;

  atomic<std::uint64_t> word_{ended};
};

}  // namespace filch::detail

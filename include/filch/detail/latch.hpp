// The one thing that filch waits on: a count of unfinished work.
#pragma once

#include <cstdint>

#include "filch/detail/seam.hpp"

namespace filch::detail {

// Wakes the threads parked on `key`, which is only hashed and may point at freed memory.
FILCH_API void wake_waiters(const void* key) noexcept;

class latch {
 public:
  explicit latch(std::uint64_t count) noexcept : word_(count * one) {}

  // Relaxed: the new work reaches whoever will count it down through a queue, which orders it.
  void add(std::uint64_t count = 1) noexcept { word_.fetch_add(count * one, relaxed); }

  // The last access to the latch: a waiter may destroy it at once. Releases the finished work to
  // `is_open` and `watch`, and acquires from `watch` the waiter's mark on its event count.
  void count_down(std::uint64_t count = 1) noexcept {
    const void* key = this;
    if (word_.fetch_sub(count * one, acq_rel) == count * one + watched) wake_waiters(key);
  }

  [[nodiscard]] bool is_open() const noexcept { return word_.load(acquire) < one; }

  // As `is_open`, and if it is not, the latch calls `wake_waiters` whenever it opens.
  [[nodiscard]] bool watch() noexcept { return word_.fetch_or(watched, acq_rel) < one; }

 private:
  static constexpr std::uint64_t watched = 1;
  static constexpr std::uint64_t one = 2;

  atomic<std::uint64_t> word_;
};

}  // namespace filch::detail

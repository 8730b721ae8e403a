// The one seam for atomics, fences and parking. The model checker supplies the functions declared
// here and intercepts the atomics, and so runs the code that ships.
#pragma once

#include <atomic>
#include <cstdint>

#include "filch/detail/config.hpp"

namespace filch::detail {

template <class T>
using atomic = std::atomic<T>;

inline constexpr auto relaxed = std::memory_order_relaxed;
inline constexpr auto acquire = std::memory_order_acquire;
inline constexpr auto release = std::memory_order_release;
inline constexpr auto acq_rel = std::memory_order_acq_rel;
inline constexpr auto seq_cst = std::memory_order_seq_cst;

// Orders a store before a later load. No fence in filch carries data from thread to thread, so
// ThreadSanitizer, which ignores fences, loses nothing.
void full_fence() noexcept;

// An asymmetric pair: a light fence on one thread and a heavy one on another order as two full
// fences would. The light one costs no instruction. The heavy one interrupts every core that
// runs this process, and returns false, having ordered nothing, if the system refuses.
FILCH_INLINE void light_fence() noexcept { std::atomic_signal_fence(seq_cst); }
[[nodiscard]] bool heavy_fence() noexcept;

using nanoseconds = std::int64_t;
inline constexpr nanoseconds no_limit = INT64_MAX;

// Sleeps if `word` holds `expected`, until a wake or the timeout. It may return for no reason.
void futex_wait(atomic<std::uint32_t>& word, std::uint32_t expected, nanoseconds timeout) noexcept;
void futex_wake_all(atomic<std::uint32_t>& word) noexcept;

}  // namespace filch::detail

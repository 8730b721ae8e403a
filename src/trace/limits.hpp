// What a recording leaves out, and how much it may hold.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/tuning.hpp"

namespace filch::detail::trace::limits {

using tuning::microsecond;
using tuning::millisecond;

inline constexpr std::uint64_t events_per_thread = std::uint64_t{1} << 20;
// All threads together hold at most this many threads' worth.
inline constexpr std::uint64_t full_threads = 8;
inline constexpr std::size_t threads = 16'384;

// For each thread.
inline constexpr std::size_t name_bytes = std::size_t{4} << 20;
inline constexpr std::size_t mutexes = 65'536;
inline constexpr std::size_t lock_stacks = 4'096;
inline constexpr std::size_t held_locks = 32;

// Quicker than these, a join is summed, a chunk is merged with the next, and the rest are not
// drawn.
inline constexpr nanoseconds listed_join = 100 * microsecond;
inline constexpr nanoseconds listed_chunk = 20 * microsecond;
inline constexpr nanoseconds listed_lock = 10 * microsecond;
inline constexpr nanoseconds listed_spin = 2 * microsecond;

// After this many events, on all threads together, whatever is brief is summed. Brief is less than
// one such part of the time so far, so a trace grows with the logarithm of the run's length.
inline constexpr std::int64_t listed_events = 16'384;
inline constexpr nanoseconds resolution_parts = 128;
// The newest spawns and waits that are kept, in case what they lead to proves long.
inline constexpr std::size_t deferred_events = 32;
// What starting and ending a summed loop would add to the critical path on several cores.
inline constexpr nanoseconds loop_burden = microsecond;

// Timing a join costs about 300 ns. A thread times one in each gap, and may run ahead by a burst.
// A join that proves quicker than a gap counts for several, so that few are timed in a
// recursion like fib.
inline constexpr nanoseconds join_gap = 5 * microsecond;
inline constexpr nanoseconds tiny_join_fine = 5 * join_gap;
inline constexpr nanoseconds join_burst = 128 * join_gap;

// The most that pass between two looks at the clock.
inline constexpr std::int32_t untimed_joins = 1023;
inline constexpr std::uint32_t untimed_chunks = 63;

// A hook that lasts this long, in a process that is being ended, will never return.
inline constexpr nanoseconds stuck_hook = 1000 * millisecond;

// Asking for a thread's CPU time and switches takes two system calls.
inline constexpr nanoseconds usage_period = millisecond;
// Less time off the core than this is noise between the two clocks.
inline constexpr nanoseconds least_absence = 20 * microsecond;

}  // namespace filch::detail::trace::limits

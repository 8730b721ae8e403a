// Every tuning constant. None affects correctness. The costs cited are rough, and are those of the
// machine in docs/reference/performance.md. A threshold that weighs one of those costs is derived
// from it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "filch/detail/seam.hpp"

namespace filch::detail::tuning {

inline constexpr nanoseconds microsecond = 1'000;
inline constexpr nanoseconds millisecond = 1'000'000;

// ---- Costs

// A cache line's way to another core and back. It costs about one to move a task to a thief, or to
// take a unit from a counter that another thread uses too.
inline constexpr nanoseconds round_trip = 250;
// What a park, or a wake, costs the thread that does it. No spin is shorter.
inline constexpr nanoseconds wake_cost = 10 * microsecond;
// How much later the woken thread arrives.
inline constexpr nanoseconds wake_delay = 50 * microsecond;
// A yield that finds no other thread to run takes less. A wait for a peer spins for this long
// before it yields.
inline constexpr nanoseconds yield_cost = 3 * microsecond;

// ---- Sleeping

inline constexpr nanoseconds longest_spin = 2 * wake_delay;
// A team, or a loop, is held up by any member that must be woken. So those may spin for longer: in
// a loop's case, for this many times as long as their last share took.
inline constexpr nanoseconds longest_team_spin = 500 * microsecond;
inline constexpr nanoseconds spin_per_share = 16;

// Starting a thread costs about 100 us, which is nothing against these.
inline constexpr nanoseconds spare_lifetime = 500 * millisecond;
inline constexpr nanoseconds worker_lifetime = 5'000 * millisecond;

// A caller that drops in for less than the cost of a park and a wake displaces nobody.
inline constexpr nanoseconds surplus_grace = 2 * wake_cost;

// A refusal costs system calls too. While other threads run, ask no more often than this.
inline constexpr nanoseconds refusal_pause = millisecond;

// An announcement costs about 50 ns, and raising a lowered alarm may take a heavy fence. So while a
// slot is free, a thread announces this many pushes before it lowers its alarm.
inline constexpr unsigned announcements = 16;

// How many threads a woken one wakes in its turn. A wake costs the waker about a third of its
// latency, so the third is sent as the first arrives.
inline constexpr std::size_t fan_out = 3;

// Most searches in a busy pool end sooner. After that a thread leaves the board, and must be
// counted.
inline constexpr nanoseconds brief_search = 5 * microsecond;

// In a pool that is never idle, the board is swept at most this often: about 0.2% of its time.
inline constexpr nanoseconds sweep_period = 2 * millisecond;

// ---- Stealing

// A look costs the victim a cache miss, and a steal several. A thief whose recent steals ran for
// less time than they cost doubles its pause between looks.
inline constexpr nanoseconds steal_cost = 4 * round_trip;
inline constexpr nanoseconds most_steal_profit = 10 * steal_cost;
inline constexpr nanoseconds shortest_patience = 200;
inline constexpr nanoseconds longest_patience = 25 * microsecond;

// Enough tasks for those of two round trips each to repay a steal.
inline constexpr std::size_t sample_batch = steal_cost / round_trip;

// A heavy fence costs every running thread about 3 us, so wait half as long as that adds up to for
// the owner to answer.
inline constexpr nanoseconds force_delay_per_thread = 1'500;
// A thread whose forks are too brief to steal then loses about 1% to requests.
inline constexpr nanoseconds longest_request_pause = 50 * steal_cost;

// Victims in one look, so that its cost does not grow with the pool.
inline constexpr std::size_t threads_per_look = 8;
inline constexpr std::size_t callers_per_look = threads_per_look / 2;

// How many threads of a pool favour the callers at any time.
inline constexpr std::size_t thieves_per_caller = 8;
// As `threads_per_look`, for a thread that has work, and looks only for more urgent work.
inline constexpr std::size_t victims_per_glance = 3;
// How many of the nearest threads a thief considers before any other.
inline constexpr std::size_t neighbours_per_look = 4 * threads_per_look;

// Pieces of work between two fair turns, at which the oldest task of some caller comes first.
inline constexpr unsigned fairness_period = 64;
// Turns between two at which that of any worker does: from the least to the most. A waiter that
// could not give so many turns leaves its work to a thread that can.
inline constexpr std::size_t least_deep_period = 4;
inline constexpr std::size_t most_turns_passed = 256;

// Reading this many queued tasks is quicker than keeping an index of them, or purging spent ones.
inline constexpr std::size_t short_queue = 64;

// How many tasks a worker counts on their latch at once, when it runs out of credit.
inline constexpr std::uint64_t credit_batch = 32;

// ---- Priorities

// A look for higher work costs a few cache misses.
inline constexpr nanoseconds priority_check = 10 * microsecond;

// Work that has long paused for higher work runs for a turn anyway. So it gets a tenth of a
// thread, and a lock that it holds is released in the end.
inline constexpr nanoseconds turn_after_pause = millisecond;
inline constexpr nanoseconds longest_pause = 9 * turn_after_pause;

// ---- Loops

// What it takes to hand out a share and collect it.
inline constexpr nanoseconds worth_sharing = 3 * round_trip;
inline constexpr nanoseconds least_share = 2 * worth_sharing;
// An awake worker has claimed an offer by now, and often finished it. Asking sooner would slow it.
inline constexpr nanoseconds claim_time = 2 * round_trip;
inline constexpr nanoseconds worth_waking = wake_cost + wake_delay;

// Shorter than this, a loop gets one thread for each `least_share`, and no more than the cores.
inline constexpr nanoseconds brief_loop = 4 * worth_waking;

// Where sharing brief loops loses time, one part in this many of their time goes on trying again.
inline constexpr nanoseconds retry_ratio = 32;
// A few time slices, so that one preempted worker does not wipe out what sharing has saved.
inline constexpr nanoseconds most_savings = 8 * millisecond;

// A chunk costs about 40 ns of forking and timing. The longest bounds how late a stop is seen.
inline constexpr nanoseconds shortest_chunk = 2 * microsecond;
inline constexpr nanoseconds longest_chunk = 10 * shortest_chunk;
inline constexpr std::uint64_t chunk_growth = 4;

// Cost hidden in 1% of a range still spans five chunks on two threads.
inline constexpr std::uint64_t chunks_per_thread = 256;
// Once a call site has had this many calls in a row with no chunk far slower than its estimate, few
// chunks do. That saves 5% of a 200 us loop. After as many more with shares that took the same
// time, one chunk for each thread does, which saves 5% of a 30 us loop.
inline constexpr std::uint8_t calls_to_prove_even = 4;
inline constexpr std::uint64_t even_chunks_per_thread = 8;

// A call site believes an expensive call at once and forgets it at this rate, so that one which
// alternates is not run serially.
inline constexpr float cost_decay = 0.75F;

}  // namespace filch::detail::tuning

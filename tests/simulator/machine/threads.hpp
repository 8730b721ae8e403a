// Threads, cores and virtual time. Each thread is a fiber with a clock of its own. One runs at a
// time, and before it does anything that others can see it lets those with earlier clocks catch up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "checker/fiber.hpp"
#include "machine/costs.hpp"

namespace sim {

inline constexpr int max_cores = 256;
inline constexpr int no_core = -1;
inline constexpr duration never = std::numeric_limits<duration>::infinity();

struct thread {
  duration clock = 0;
  int core = no_core;
  int id = 0;
  std::span<std::byte> stack;

  // The rest belongs to threads.cpp.
  std::uint64_t ticket = 0;  // of its one valid entry in the agenda
  duration stolen = 0;       // by interrupts, and not yet added to its clock
  duration slice_end = 0;
  int last_core = 0;
  bool asleep = false;
  bool ended = false;
  thread* joiner = nullptr;
  void (*run)(void*) = nullptr;
  void* argument = nullptr;
  model::fiber context;
};

// Null outside the simulation.
inline thread* current = nullptr;

// Runs `body` as the first thread of a machine, until it returns. A process may do so once.
void simulate(int cores, std::uint64_t seed, void (*body)(void*), void* argument);
[[nodiscard]] int core_count() noexcept;

// Ends the process with this message.
[[noreturn]] void fail(const char* why) noexcept;

inline void spend(duration time) noexcept { current->clock += time; }

// Lets every thread with an earlier clock run. This one may come back on another core.
void catch_up() noexcept;
// The same, but only if this thread is more than `lead` ahead of one of them.
void catch_up_if_ahead(duration lead) noexcept;

// Spends time on a computation that touches no shared memory, and may be interrupted or preempted.
void compute(duration time) noexcept;

// The calls below act at once, so their caller must have caught up.

// The new thread wants a core at time `arrival`.
thread& start_thread(void (*run)(void*), void* argument, duration arrival) noexcept;
void join_thread(thread& other) noexcept;

// Gives up the core until a `wake` or the timeout.
void sleep(duration timeout) noexcept;
// The sleeper wants a core at time `arrival`. False if it was not asleep.
bool wake(thread& sleeper, duration arrival) noexcept;

// Gives the core to the thread that has waited longest for one, if there is any.
void offer_core() noexcept;

struct interruption {
  int cores = 0;
  duration time_stolen = 0;
};

// Takes `length` from each other thread that is on a core. Interrupts that overlap are merged.
interruption interrupt_others(duration length) noexcept;

}  // namespace sim

// What filch needs from the system and the processor, beside the seam. Only this folder names them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "filch/detail/seam.hpp"
#include "filch/detail/task.hpp"

namespace filch::detail::platform {

// ---- The processor.

// A cheap clock for spins and cost estimates. Nothing depends on it for correctness.
[[nodiscard]] nanoseconds now() noexcept;
void calibrate_clock() noexcept;
// So that another copy of filch tells the same time. The first calibrates the clock.
[[nodiscard]] std::uint64_t clock_rate() noexcept;
void set_clock_rate(std::uint64_t rate) noexcept;

// One step of a spin.
void relax() noexcept;
void prefetch(const void* address) noexcept;
void prefetch_to_write(const void* address) noexcept;

[[nodiscard]] float_mode get_float_mode() noexcept;
// Cheap if the mode is that already.
void set_float_mode(float_mode mode) noexcept;

// ---- Threads.

using thread_handle = std::uintptr_t;

struct thread_entry {
  void (*run)(void*) noexcept;
  void* argument;
};

// Nothing if the system refuses. The thread starts with every signal blocked, and keeps them so
// until it calls `thread_traits::adopt`.
[[nodiscard]] std::optional<thread_handle> start_thread(thread_entry entry,
                                                        std::size_t stack_size) noexcept;
void join_thread(thread_handle thread) noexcept;
void detach_thread(thread_handle thread) noexcept;
void name_this_thread(const std::string& name, std::size_t index) noexcept;
void yield() noexcept;

// Sets the CPUs of a new thread, and moves it off this thread's core if it has another. False if
// the system refuses.
[[nodiscard]] bool confine_thread(thread_handle thread, std::span<const std::size_t> cpus) noexcept;
[[nodiscard]] bool can_confine_threads() noexcept;

// Negative if unknown.
[[nodiscard]] int current_cpu() noexcept;
// Moves this thread to another of the cores that it may use, and leaves its affinity as it was.
void leave_cpu(int cpu) noexcept;

// Whether this thread has used less than half of its stack.
[[nodiscard]] bool has_stack_to_spare() noexcept;

// ---- The process.

// False if `heavy_fence` cannot be used.
[[nodiscard]] bool enable_heavy_fence() noexcept;

// The CPUs that the process may run on, in rising order. Empty if the system has no such list.
[[nodiscard]] std::vector<std::size_t> allowed_cpus();

// How many CPUs the process may run on, and how many CPUs' worth of time it may use.
[[nodiscard]] std::size_t count_cpus();
[[nodiscard]] std::optional<std::size_t> read_cpu_quota();

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept;

// Keeps the module that holds filch's code loaded for good.
void pin_module() noexcept;

}  // namespace filch::detail::platform

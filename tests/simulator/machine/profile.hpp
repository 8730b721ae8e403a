// Counts the costly events, and can tell which code and which cache lines lost the time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "machine/costs.hpp"

namespace sim::profile {

enum class event { read_miss, write_miss, heavy_fence, wake, park, thread_start };

// Only events between these two calls count.
void start() noexcept;
void stop() noexcept;

[[nodiscard]] std::uint64_t count(event kind) noexcept;

void note_miss(std::uintptr_t line, const void* site, bool is_write) noexcept;
void note_stall(std::uintptr_t line, const void* site, duration lost) noexcept;
// The site of a mutex's unlock is not known, and is null.
void note_call(event kind, const void* site, duration lost) noexcept;

// Call this before the simulation, to be able to print. It changes no result.
void keep_hot_spots();
// The sites and the lines that lost the most time, summed over all threads.
void print_hot_spots(std::size_t rows);

}  // namespace sim::profile

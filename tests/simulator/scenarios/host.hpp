// What a scenario needs from the machine that it runs on, simulated or real. Times are nanoseconds.
#pragma once

namespace sim::host {

[[nodiscard]] double now() noexcept;

// A leaf: it keeps this thread's core busy, and touches no shared memory.
void work(double time) noexcept;

void sleep(double time) noexcept;

// Events are counted between these.
void start_counting() noexcept;
void stop_counting() noexcept;

}  // namespace sim::host

// The simulated system calls. `site` is the code that makes the call.
#pragma once

#include <cstdint>

#include "machine/costs.hpp"

namespace sim::kernel {

// Sleeps, if the 32 bits at `word` hold `expected` when the kernel looks.
void futex_wait(const void* word, std::uint32_t expected, duration timeout,
                const void* site) noexcept;

// Wakes up to `most` of those that sleep on `word`, one after another and the oldest first.
void futex_wake(const void* word, int most, const void* site) noexcept;

// Interrupts every other core that runs a thread, and waits for them all.
void heavy_fence(const void* site) noexcept;

}  // namespace sim::kernel

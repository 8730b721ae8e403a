// Counts the threads that take part in something. Its code is not instrumented, so on the simulated
// machine it costs nothing and disturbs no cache.
#pragma once

#include <cstddef>

namespace sim::census {

// Starts a new count, from 0.
void reset() noexcept;

// Counts this thread, once however often it calls.
void attend() noexcept;

[[nodiscard]] std::size_t threads() noexcept;

// When the last of them first called.
[[nodiscard]] double last_arrival() noexcept;

}  // namespace sim::census

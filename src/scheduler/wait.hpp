// The waits that only the scheduler makes. interface.hpp has the others.
#pragma once

#include "scheduler/scheduler.hpp"

namespace filch::detail {

// Until no task is queued or running. It runs them itself if no thread can be had.
void wait_until_idle(scheduler& pool) noexcept;

// For the end of a pool's threads.
void wait_untraced(latch& goal) noexcept;

// Lends this thread's slot until the coordinator resumes it. False if the time ran out first.
[[nodiscard]] bool pause(worker& me, priority level, nanoseconds timeout) noexcept;

}  // namespace filch::detail

// What one of the pool's threads does while it is awake.
#pragma once

#include "scheduler/worker.hpp"

namespace filch::detail {

// Finds work and runs it. Returns once the thread has gone idle, because it has found nothing for a
// while or its slot is needed.
void serve(worker& me) noexcept;

}  // namespace filch::detail

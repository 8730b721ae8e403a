// Cache coherence. A line has one writer or any number of readers, and a core that lacks it waits
// its turn. Caches never fill up, and every two cores are equally far apart.
#pragma once

namespace sim::caches {

enum class access {
  read,
  write,     // waits in the store buffer, so a miss stalls only a later fence
  locked,    // a read-modify-write, which is a fence too
  prefetch,  // a read that nobody waits for
  prefetch_to_write
};

// Charges the current thread for an access, which it must then make before it calls anything else
// in the simulator. `site` is the code that makes it.
void touch(const void* address, access kind, const void* site) noexcept;

// The same for an atomic, whose value depends on how far the other threads have come.
void touch_atomic(const void* address, access kind, const void* site) noexcept;

// Charges for a full fence, which waits for the core's buffered stores.
void fence() noexcept;

}  // namespace sim::caches

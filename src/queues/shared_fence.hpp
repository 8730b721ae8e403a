// A pool's heavy fence. Each one interrupts every core that runs the process, so threads that need
// one at about the same time share it.
#pragma once

#include <cstdint>

#include "filch/detail/seam.hpp"
#include "platform/platform.hpp"

namespace filch::detail {

class shared_fence {
 public:
  // False from the time that the system first refuses.
  [[nodiscard]] bool works() const noexcept { return works_.load(relaxed); }

  // Returns once a heavy fence that began after this call has ended. False if it was refused.
  [[nodiscard]] bool run() noexcept {
    // Releases this thread's stores to the CAS of whoever begins the next fence.
    const std::uint64_t enough = (count_.fetch_add(0, release) + 3) / 2 * 2;
    for (;;) {
      std::uint64_t seen = count_.load(acquire);  // what the fence made visible, from its end
      if (seen >= enough) return works();
      if (seen % 2 == 0 && count_.compare_exchange_strong(seen, seen + 1, acquire, relaxed)) {
        if (!heavy_fence()) works_.store(false, relaxed);
        count_.fetch_add(1, release);
      } else {
        platform::yield();
      }
    }
  }

 private:
  atomic<bool> works_{platform::enable_heavy_fence()};
  alignas(line_pair) atomic<std::uint64_t> count_{0};  // beginnings and ends: odd during a fence
};

}  // namespace filch::detail

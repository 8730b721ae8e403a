// Rayon cuts an iterator into a few pieces for each thread, and further only where one is stolen.
// A recording of one thread must show what more could do. So closures are told that they were
// stolen, down to the depth at which the last call from that place would have had brief pieces.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "common/tuning.hpp"
#include "filch/detail/fork_stack.hpp"
#include "platform/platform.hpp"

namespace filch::detail {

class extra_splits {
 public:
  template <class Body>
  void during(const void* site, const Body& body) {
    history& last = histories_[(reinterpret_cast<std::uintptr_t>(site) >> 4) % histories_.size()];
    const unsigned outer = std::exchange(depth_, last.site == site ? last.depth : first_depth);
    const nanoseconds start = platform::now();
    body();
    const auto pieces =
        static_cast<std::uint64_t>(std::max<nanoseconds>(platform::now() - start, 0) / piece);
    last = {site, std::min(static_cast<unsigned>(std::bit_width(pieces)), deepest)};
    depth_ = outer;
  }

  // A long join may hold any number of small iterators, so the splits are rationed by time too.
  [[nodiscard]] bool allows(fork_stack::index depth) noexcept {
    if (depth >= depth_) return false;
    const nanoseconds now = platform::now();
    if (paid_until_ - now > piece << deepest) return false;
    paid_until_ = std::max(paid_until_, now) + piece / 2;
    return true;
  }

 private:
  static constexpr nanoseconds piece = 50 * tuning::microsecond;
  static constexpr unsigned first_depth = 7, deepest = 9;

  struct history {
    const void* site = nullptr;
    unsigned depth = 0;
  };

  std::array<history, 64> histories_{};
  unsigned depth_ = 0;
  nanoseconds paid_until_ = 0;
};

}  // namespace filch::detail

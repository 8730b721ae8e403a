// The choice of a pool's size.
#pragma once

#include <cstddef>

#include "filch/count.hpp"

namespace filch::detail {

// SIZE_MAX if there is none. Reading it takes 200 us, so where it only guides spinning, a recent
// answer will do.
[[nodiscard]] std::size_t cpu_quota(bool recent_will_do);

// `threads`, or if that is 0 the default for a pool with this many CPUs.
[[nodiscard]] std::size_t choose_size(count threads, std::size_t cpus);

}  // namespace filch::detail

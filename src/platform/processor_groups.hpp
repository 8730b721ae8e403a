// How many CPUs a Windows process may use. It makes no system call, so any system can test it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>

namespace filch::detail::platform {

// Windows puts CPUs in groups of at most 64, which may differ in size. `group_sizes` has the groups
// that the process may run in. `mask` is its affinity in one of them, or 0 if Windows gave none.
//
// Windows 11 does not say which group the mask belongs to. The system's mask that comes with it is
// no help, since that is for whichever group the calling thread is in. So a mask that could fill
// any of the groups is taken to mean that the process is not confined.
[[nodiscard]] inline std::size_t count_in_groups(std::span<const std::size_t> group_sizes,
                                                 std::uint64_t mask) noexcept {
  const auto in_mask = static_cast<std::size_t>(std::popcount(mask));
  const bool is_confined =
      mask != 0 && std::ranges::find(group_sizes, in_mask) == group_sizes.end();
  return is_confined ? in_mask
                     : std::accumulate(group_sizes.begin(), group_sizes.end(), std::size_t{0});
}

}  // namespace filch::detail::platform

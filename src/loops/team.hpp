// Which of the pool's threads a loop turns to.
#pragma once

#include <cstddef>

namespace filch::detail {

// The caller is member 0 of its team. The others are the pool's threads in order of rank, so each
// call gives a member's share to the same thread.
constexpr std::size_t rank_of_member(std::size_t member, std::size_t caller_rank) noexcept {
  return member - 1 < caller_rank ? member - 1 : member;
}

}  // namespace filch::detail

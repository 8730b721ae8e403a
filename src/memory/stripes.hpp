// Spreading threads over copies of what they would otherwise all write.
#pragma once

#include <bit>
#include <cstddef>

#include "filch/detail/fork_stack.hpp"
#include "memory/hash.hpp"

namespace filch::detail {

inline constexpr std::size_t thread_stripes = 64;

[[nodiscard]] inline std::size_t stripe_of_this_thread() noexcept {
  // Threads differ in the address of their thread-locals.
  return hash_address(static_cast<const void*>(&current_forks), std::bit_width(thread_stripes - 1));
}

}  // namespace filch::detail

// Spreading addresses over a table.
#pragma once

#include <cstddef>
#include <cstdint>

namespace filch::detail {

// A number of `bits` bits.
inline std::size_t hash_address(const void* address, unsigned bits) noexcept {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  return static_cast<std::size_t>(reinterpret_cast<std::uintptr_t>(address) * golden_ratio >>
                                  (64 - bits));
}

}  // namespace filch::detail

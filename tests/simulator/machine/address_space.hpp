// Where the simulated program's memory lies. The addresses are fixed, because filch hashes some of
// them and a seed must repeat its run. The program is linked at a fixed address, below all of this.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sim::address_space {

inline constexpr std::size_t max_threads = 8192;
inline constexpr std::size_t stack_size = std::size_t{2} << 20;

inline constexpr std::uintptr_t heap = std::uintptr_t{4} << 30;
inline constexpr std::uintptr_t stacks = std::uintptr_t{12} << 30;
inline constexpr std::uintptr_t end = stacks + max_threads * stack_size;

// The simulator's own tables follow. The first has one byte for each byte below `end`.
inline constexpr std::uintptr_t line_states = end;
inline constexpr std::uintptr_t profile = line_states + end;
inline constexpr std::size_t profile_size = std::size_t{4} << 30;

template <class T = std::byte>
[[nodiscard]] T* at(std::uintptr_t address) noexcept {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// Maps all of it, as zeros. Only the pages that are touched take memory.
void reserve();

}  // namespace sim::address_space

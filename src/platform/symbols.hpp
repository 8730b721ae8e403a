// Where in the source an address of this process lies, for recordings.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace filch::detail::platform {

// Fills in an address inside each call under way, the innermost first, as far as it can.
void walk_stack(std::span<const void*> into) noexcept;

// Any part may be unknown, and is then empty.
struct symbol {
  std::string function;  // demangled, if it is C++
  std::string file;
  std::uint32_t line = 0;
  const void* start = nullptr;  // of a function that is not inlined
};

// The calls that were inlined at an address, the innermost first, and last the function that holds
// it. Empty for the C library's code, and where nothing is known.
[[nodiscard]] std::vector<symbol> symbols_at(const void* code);

// As "libfoo.so+0x1a2b".
[[nodiscard]] std::string module_and_offset(const void* code);

}  // namespace filch::detail::platform

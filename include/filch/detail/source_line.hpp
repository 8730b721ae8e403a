// Where in the user's program a call was made.
#pragma once

#include <cstdint>

namespace filch::detail {

// Not std::source_location, which Clang 14 lacks. Use `source_line::here()` as a default argument.
struct source_line {
  static constexpr source_line here(const char* file = __builtin_FILE(),
                                    std::uint32_t line = __builtin_LINE()) noexcept {
    return {file, line};
  }

  const char* file = "";
  std::uint32_t line = 0;
};

}  // namespace filch::detail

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

// Text that names the type F. It stands in for a line where a call can afford no argument.
template <class F>
constexpr const char* signature_with() noexcept {
#if defined(__GNUC__) || defined(__clang__)
  return __PRETTY_FUNCTION__;
#else
  return "";
#endif
}

}  // namespace filch::detail

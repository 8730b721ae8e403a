// The Fortran form of a routine ends in an underscore, and takes its arguments by address. One that
// takes an integer or a logical has a second form, ending in `_8_`, for eight-byte ones.
#pragma once

#include <algorithm>
#include <climits>
#include <cstdint>

#include "common.hpp"

namespace filch::openmp {

constexpr int narrow(std::int64_t value) noexcept {
  return static_cast<int>(std::clamp<std::int64_t>(value, INT_MIN, INT_MAX));
}

}  // namespace filch::openmp

// Each of these begins the definition of a routine, and defines its Fortran forms.

#define FILCH_ROUTINE(result, name)                        \
  FILCH_ENTRY result name() noexcept;                      \
  FILCH_ENTRY result name##_() noexcept { return name(); } \
  result name() noexcept

#define FILCH_ROUTINE_OF(result, name, parameter)                                         \
  FILCH_ENTRY result name(int) noexcept;                                                  \
  FILCH_ENTRY result name##_(const std::int32_t* given) noexcept { return name(*given); } \
  FILCH_ENTRY result name##_8_(const std::int64_t* given) noexcept {                      \
    return name(narrow(*given));                                                          \
  }                                                                                       \
  result name(int parameter) noexcept  // NOLINT(bugprone-macro-parentheses)

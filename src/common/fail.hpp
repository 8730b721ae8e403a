// Reporting what went wrong.
#pragma once

#include <string_view>

#include "filch/detail/config.hpp"

namespace filch::detail {

inline constexpr const char* waited_across_fork = "a forked child waited for work of its parent";

// One line on standard error. Control characters in `cause`, a user's text, are shown as `?`.
void warn(const char* message, std::string_view cause = {}) noexcept;

// For misuse that cannot be thrown.
[[noreturn]] void fatal(const char* message) noexcept;

[[noreturn]] void raise_misuse(const char* message);
[[noreturn]] void raise_no_thread();
[[noreturn]] void raise_too_deep();
[[noreturn]] void raise_out_of_memory();

}  // namespace filch::detail

// A recording that is bound for a file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "trace/session.hpp"

namespace filch::detail::trace {

// Keeps every table of a profile within the range of `row`.
inline constexpr std::uint64_t most_events_per_thread = std::uint64_t{1} << 26;

[[nodiscard]] std::string_view trimmed_variable(const char* name) noexcept;
[[nodiscard]] std::optional<std::uint64_t> events_from_environment() noexcept;

// Makes the path absolute, since the program may change its directory. On failure it warns, and
// returns 0.
[[nodiscard]] session_number start_recording(std::string& path,
                                             std::optional<std::uint64_t> events_per_thread);

// Returns whether the whole file was written. Otherwise it warns.
bool save_recording(logs recorded, const std::string& path);

}  // namespace filch::detail::trace

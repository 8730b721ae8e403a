#pragma once

#include <cstdint>
#include <string>

#include "report/trace.hpp"

namespace cli::report {

/// The newest version of the format that this release reads.
inline constexpr int newest_version = 2;
inline constexpr std::uint64_t largest_trace = std::uint64_t{2} << 30;

/// Whether to keep the bars, which only the page shows.
enum class timeline : std::uint8_t { skip, keep };

/// Reads a file or a pipe. Throws std::runtime_error, naming the file and the cause.
trace read_trace(const std::string& path, timeline bars);

}  // namespace cli::report

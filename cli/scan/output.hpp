// A result, for people and for programs.
#pragma once

#include <cstdint>
#include <string>

#include "common/text.hpp"
#include "scan/scan.hpp"

namespace cli::scan {

std::string as_text(const request& asked, const result& found, seconds elapsed);
std::string as_json(const request& asked, const result& found, seconds elapsed);
std::string progress_text(std::uint64_t entries, seconds elapsed);

}  // namespace cli::scan

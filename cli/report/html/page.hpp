#pragma once

#include <string_view>

namespace cli::report {

/// page.html, with its style and its scripts in place.
std::string_view page_template();

}  // namespace cli::report

#pragma once

#include <string>

#include "report/analysis.hpp"

namespace cli::report {

/// The report for a terminal.
std::string text_report(const analysis& a);

}  // namespace cli::report

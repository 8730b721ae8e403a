#pragma once

#include <string>

#include "report/analysis.hpp"

namespace cli::report {

/// The report for other programs, as docs/profiling.md describes it.
std::string json_report(const analysis& a);

}  // namespace cli::report

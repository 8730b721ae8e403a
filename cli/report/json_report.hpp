#pragma once

#include "common/json.hpp"
#include "report/analysis.hpp"

namespace cli::report {

/// The report for other programs, as docs/how-to/profiling.md describes it.
json json_report(const analysis& a);

}  // namespace cli::report

#pragma once

#include "common/json.hpp"
#include "report/analysis.hpp"

namespace cli::report {

/// The report for other programs, as docs/reference/report.md describes it.
json json_report(const analysis& a);

}  // namespace cli::report

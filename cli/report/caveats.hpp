// How far a report can be trusted.
#pragma once

#include "report/analysis.hpp"
#include "report/diagnose.hpp"

namespace cli::report {

/// Fills in the caveats, the verdict and the words round the curve, given all the rest.
void weigh_up(const evidence& known, analysis& a);

}  // namespace cli::report

// What each thread did, in sum and as bars.
#pragma once

#include <vector>

#include "report/analysis.hpp"
#include "report/diagnose.hpp"
#include "report/trace.hpp"

namespace cli::report {

/// They have no bars yet.
std::vector<worker> workers_of(const trace& t);

/// Tells a finding which bars are its own, and adds any that the trace lacks.
void find_bars(trace& t, diagnosis& each);

/// Moves the bars, their labels and the steals.
void take_timeline(trace& t, analysis& into);

}  // namespace cli::report

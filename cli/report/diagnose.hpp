#pragma once

#include <vector>

#include "report/analysis.hpp"
#include "report/replay.hpp"
#include "report/work_graph.hpp"

namespace cli::report {

/// A fault that wastes less than this share of the cores' time is not reported.
inline constexpr double least_loss = 0.1;

/// At most one finding of each kind, the biggest loss first. They are about the cores of `judged`.
std::vector<finding> diagnose(const work_graph& graph, const replay_result& judged);

}  // namespace cli::report

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/analysis.hpp"
#include "report/compare.hpp"
#include "report/holds.hpp"
#include "report/replay.hpp"
#include "report/work_graph.hpp"

namespace cli::report {

/// A fault that wastes less than this share of the cores' time is not reported.
inline constexpr double least_loss = 0.1;

/// All that is known of a run.
struct evidence {
  const work_graph& graph;
  const replay_result& judged;  // the findings are about its cores
  const parallel_sleep& sleep;
  const std::optional<comparison>& compared;
};

/// A finding, and where it lies in the trace.
struct diagnosis {
  finding found;
  row site = none;  // whose bars are the finding's
  /// Those that show it, for want of such bars.
  std::vector<row> strands{};
};

/// At most one of each kind, the biggest loss first.
std::vector<diagnosis> diagnose(const evidence& known);

/// The interface through which the program does most of its parallel work.
std::string main_api(const work_graph& graph);

}  // namespace cli::report

// Running the recorded work again on imaginary cores.
#pragma once

#include <vector>

#include "report/work_graph.hpp"

namespace cli::report {

/// All times are in nanoseconds.
struct replay_result {
  unsigned cores = 1;
  double time = 0;
  /// For each node, the time of idle cores while it ran, shared with whatever ran beside it.
  std::vector<double> idle_beside;
  /// For each node, how long something ran beside it.
  std::vector<double> accompanied;
  /// For each loop, the time of idle cores while only its schedule held the program up.
  std::vector<double> idle_in_loop;
  std::vector<double> lock_wait;  // for each lock

  double capacity() const { return time * cores; }
};

replay_result replay(const work_graph& graph, unsigned cores);

}  // namespace cli::report

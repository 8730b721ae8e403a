// Comparing two runs of one program, to find the work that grows with the number of threads.
#pragma once

#include <vector>

#include "report/work_graph.hpp"

namespace cli::report {

struct comparison {
  struct of_site {
    row site = none;  // in the run with more threads
    double few = 0;   // its own work, awake
    double many = 0;
    growth_law law;
  };

  unsigned few_threads = 1;
  std::vector<of_site> grown;     // the greatest gain first
  std::vector<row> unlike_sites;  // whose loops had other numbers of items
};

/// Throws std::runtime_error if the runs have no parallel work in common.
comparison compare(const work_graph& few, const work_graph& many);

}  // namespace cli::report

// Working out how long locks were held, where a trace has only the waits for them.
#pragma once

#include <map>
#include <vector>

#include "report/trace.hpp"

namespace cli::report {

/// Sleep inside parallel work, outside filch::blocking.
struct parallel_sleep {
  struct of_site {
    double time = 0;
    std::vector<row> strands;
  };

  std::map<row, of_site> sites;
  double total = 0;
  bool is_taken_for_lock = false;
};

/// Changes the strands and the locks so that a replay queues for such locks too. Sleep may become
/// a wait for one more, which `is_guessed`. A trace of version 1 stays as it is.
parallel_sleep infer_holds(trace& recorded);

}  // namespace cli::report

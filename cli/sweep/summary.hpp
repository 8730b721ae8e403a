// From timed runs to a table, a chart and the best count.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "common/json.hpp"
#include "sweep/child.hpp"

namespace cli::sweep {

/// The runs at one count. There is at least one.
struct series {
  std::size_t threads = 0;
  std::vector<sample> runs;
};

struct measurement {
  std::vector<std::string> command;
  std::size_t cores = 0;
  std::vector<series> counts;  ///< Rising. The first is the base of the speed-ups.
  bool partial = false;        ///< Ctrl-C left it with fewer rounds than were asked for.
  std::string variable = "FILCH_THREADS";  ///< That the command reads. Empty if none is known.
};

std::string as_text(const measurement& measured);
json::object as_json(const measurement& measured);

}  // namespace cli::sweep

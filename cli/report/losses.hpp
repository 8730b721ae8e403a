// Charging the time that a replay wastes to the places in the program that cause it.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <vector>

#include "report/replay.hpp"
#include "report/work_graph.hpp"

namespace cli::report {

/// Serial code: inside a site or, if it has no name of its own, next to one.
struct stretch {
  enum class lies : std::uint8_t { inside, before, after };

  row site = none;
  lies where = lies::inside;

  auto operator<=>(const stretch&) const = default;
};

/// All times are in nanoseconds, and idle time is summed over the cores.
struct losses {
  struct of_stretch {
    double idle = 0;
    double work = 0;
    bool is_single = false;  // of OpenMP
    std::vector<row> strands;
  };

  struct of_site {
    double work = 0;
    double longest_piece = 0;
    double uneven_idle = 0;  // while its last pieces ran
    row worst_loop = none;
    bool is_capped = false;  // a stage that has as many items as its pipeline allows

    double pieces = 0;  // tasks, joins, dealt grains or brief loops
    double piece_work = 0;
    double overhead = 0;    // of scheduling them
    double brief_idle = 0;  // while pieces ran that were too brief to share
  };

  std::map<stretch, of_stretch> stretches;
  std::map<row, of_site> sites;
  double capacity = 0;  // the time of all the cores, of which each loss is a part
};

losses find_losses(const work_graph& graph, const replay_result& judged);

}  // namespace cli::report

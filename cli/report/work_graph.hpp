// The program as work and the order that it needs, apart from how one run was scheduled.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "report/trace.hpp"

namespace cli::report {

/// What the items of each loop cost, leaving out the loops and tasks nested in them.
class loop_costs {
 public:
  explicit loop_costs(const trace& recorded);

  double total(row loop) const;
  std::size_t chunks(row loop) const { return profile(loop).size() - 1; }

  /// The most that one thread gets when a loop is cut into that many even slices.
  double heaviest_slice(row loop, double slices) const;

  /// The least time that its schedule and its limit on threads allow it on that many cores.
  double floor(row loop, unsigned cores) const;

 private:
  /// The first `items` items cost `cost`. Between two points, items cost the same.
  struct point {
    double items = 0;
    double cost = 0;
  };

  std::span<const point> profile(row loop) const;

  const trace& trace_;
  std::vector<point> points_;
  std::vector<std::size_t> starts_;  // of each loop's points, and their end
};

/// A site's work on `cores`, as a multiple of what it was in the recording.
struct growth_law {
  double on(unsigned cores) const {
    return (1 + slope * std::max(cores - few_cores, 0.0)) / (1 + slope * (many_cores - few_cores));
  }

  double slope = 0;  // for each core beyond `few_cores`, as a share of the work on those
  double few_cores = 1;
  double many_cores = 1;  // of the recording
};

/// Has a node for each strand, under the same index. Edges lead only to later nodes.
class work_graph {
 public:
  struct node {
    nanoseconds work = 0;
    nanoseconds span = 0;
    std::uint32_t needs = 0;  // edges that lead to it
    row ends_loop = none;
    row site = none;  // that it is part of, as the first branch of a join is too
    row lock = none;
    double held = 0;         // the share of its work that is under that lock
    nanoseconds asleep = 0;  // the part of its work
  };

  /// A node on some number of cores: a pile of pieces, each `piece` long.
  struct pile {
    nanoseconds work = 0;
    nanoseconds piece = 0;
  };

  explicit work_graph(const trace& recorded);

  const trace& recording() const { return trace_; }
  const loop_costs& loops() const { return loops_; }
  const std::vector<node>& nodes() const { return nodes_; }
  /// In ascending order.
  std::span<const row> successors(row from) const;

  /// With its sleep, as in the recording.
  nanoseconds work() const;
  nanoseconds span() const;

  /// A site's part of the summed work, with its share of what threads could not place.
  double summed_work(row site) const;

  void set_growth(row site, growth_law law) { growth_[site] = law; }
  double growth(row site, unsigned cores) const {
    return site == none ? 1 : growth_[site].on(cores);
  }
  std::vector<pile> piles_on(unsigned cores) const;

 private:
  using edge = std::pair<row, row>;

  void gather_help();
  void find_first_branches();
  std::vector<double> unevenness_on(unsigned cores) const;
  void add_unrecorded_starts(std::vector<edge>& edges) const;
  void add_unrecorded_waits(std::vector<edge>& edges);

  const trace& trace_;
  loop_costs loops_;
  std::vector<node> nodes_;
  double summed_pieces_ = 0;        // of tasks and joins
  std::vector<growth_law> growth_;  // for each site
  std::vector<row> successors_;
  std::vector<std::size_t> starts_;  // of each node's successors, and their end
};

}  // namespace cli::report

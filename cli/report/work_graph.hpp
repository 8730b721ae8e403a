// The program as work and the order that it needs, apart from how one run was scheduled.
#pragma once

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

/// Has a node for each strand, under the same index. Edges lead only to later nodes.
class work_graph {
 public:
  struct node {
    nanoseconds work = 0;
    nanoseconds span = 0;
    std::uint32_t needs = 0;  // edges that lead to it
    row ends_loop = none;
  };

  explicit work_graph(const trace& recorded);

  const trace& recording() const { return trace_; }
  const loop_costs& loops() const { return loops_; }
  const std::vector<node>& nodes() const { return nodes_; }
  /// In ascending order.
  std::span<const row> successors(row from) const;

  nanoseconds work() const;
  nanoseconds span() const;

 private:
  using edge = std::pair<row, row>;

  void add_unrecorded_starts(std::vector<edge>& edges) const;
  void add_unrecorded_waits(std::vector<edge>& edges);

  const trace& trace_;
  loop_costs loops_;
  std::vector<node> nodes_;
  std::vector<row> successors_;
  std::vector<std::size_t> starts_;  // of each node's successors, and their end
};

}  // namespace cli::report

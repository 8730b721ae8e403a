// Finding the loops of a graph, and an order in which each is like a single node.
//
// A loop is a strongly connected component. Its head is the node where it is entered. Without the
// edges back to the head it falls into smaller components, which are its inner loops.
#pragma once

#include <optional>
#include <vector>

#include "flow/graph_node.hpp"

namespace filch::detail {

struct loop_nest {
  static constexpr std::size_t deepest = 1000;
  static constexpr node_index no_loop = UINT32_MAX;

  struct edge {
    node_index from;
    node_index to;
    bool leads_back = false;       // to the head of a loop, from inside it
    node_index side_of = no_loop;  // the head of the outermost loop that it enters, if not `to`
  };

  // Nothing if loops are nested more than `deepest` deep. Each level takes linear time.
  [[nodiscard]] static std::optional<loop_nest> of(node_span nodes);

  // The graph's own, without repeats, sorted by `from`.
  std::vector<edge> edges;
  // The head of each loop. The end of loop k is a new node, numbered k after the graph's last.
  std::vector<node_index> heads;
  // Edges with no cycle. Those into a loop go to its head, and those out of it come from its end,
  // which follows all its nodes.
  std::vector<edge> order;
};

}  // namespace filch::detail

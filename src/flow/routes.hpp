// Which edges of a graph are routes, and so can cause a call. The others only order.
//
// Every edge is a route, except an ordinary one that would get round a *gate*. An edge into the
// side of a loop has the loop's head as its gate, and any other has the conditions that can choose
// its target. Such an edge is a route only if it comes from another branch: its source is not on
// the way to a gate, and is reached by a path that leaves that way at a condition.
#pragma once

#include <optional>
#include <vector>

#include "flow/loop_nest.hpp"

namespace filch::detail {

// One answer for each edge. This is reachability between many pairs of nodes, for which no linear
// algorithm is known, so it gives up after 2^28 steps.
[[nodiscard]] std::optional<std::vector<bool>> find_routes(node_span nodes, const loop_nest& nest);

}  // namespace filch::detail

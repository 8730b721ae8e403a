#include "flow/branch_plan.hpp"

namespace filch::detail {

branch_plan::branch_plan(node_span nodes, const loop_nest& nest, const std::vector<bool>& is_route)
    : steps_(nodes.size() + nest.heads.size()) {
  for (graph_node* each : nodes) steps_[each->index].node = each;
  for (const node_index head : nest.heads) {
    const auto index = static_cast<node_index>(nodes.size() + loop_ends_.size());
    steps_[index].node =
        &loop_ends_.emplace_back(*nodes[head]->owner, index, node_kind::loop_end, nodes[head]);
  }
  for (step& each : steps_) each.node->predecessors = 0;
  for (const loop_nest::edge& each : nest.order) {
    steps_[each.from].followers.push_back(steps_[each.to].node);
    ++steps_[each.to].node->predecessors;
  }
  for (step& each : steps_) each.node->rearm();

  for (std::size_t i = 0; i < nest.edges.size(); ++i) {
    if (is_route[i]) steps_[nest.edges[i].from].routes.push_back({nest.edges[i].to});
  }
}

void branch_plan::choose(const graph_node& condition, std::uint64_t position) noexcept {
  std::vector<route>& routes = steps_[condition.index].routes;
  if (position < routes.size()) take(routes[static_cast<std::size_t>(position)]);
}

void branch_plan::lead_on(const graph_node& node) noexcept {
  if (node.kind == node_kind::condition) return;
  for (route& each : steps_[node.index].routes) take(each);
}

void branch_plan::recover() noexcept {
  for (graph_node& end : loop_ends_) {
    end.rearm();
    if (std::exchange(end.changed, false)) static_cast<graph_node*>(end.callable)->changed = true;
  }
}

}  // namespace filch::detail

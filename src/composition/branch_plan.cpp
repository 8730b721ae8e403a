#include "composition/branch_plan.hpp"

#include <algorithm>
#include <functional>

namespace filch::detail {
namespace {

// Every edge is a route, with one exception. A node that a condition can choose is called only if
// the choice leads to it, so its edges from nodes that follow no such condition only order it.
class route_finder {
 public:
  route_finder(node_span nodes, const std::vector<loop_nest::edge>& edges)
      : nodes_(nodes), edges_(edges), marks_(nodes.size()), is_route_(edges.size(), true) {
    for (std::size_t i = 0; i < edges.size(); ++i) {
      if (edges[i].leads_back) continue;
      marks_[edges[i].to].edges_in.push_back(i);
      ++marks_[edges[i].from].edges_out;
    }
    measure_heights();
  }

  std::vector<bool> find() && {
    for (node_index node = 0; node < marks_.size(); ++node) settle_edges_into(node);
    return std::move(is_route_);
  }

 private:
  struct node_marks {
    std::vector<std::size_t> edges_in;  // without those that lead back
    std::size_t edges_out = 0;
    std::size_t height = 0;  // less than that of each predecessor
    const node_marks* searched_for = nullptr;
    bool follows_choice = false;
  };

  void measure_heights() {
    std::vector<node_index> done;
    for (node_index node = 0; node < marks_.size(); ++node) {
      if (marks_[node].edges_out == 0) done.push_back(node);
    }
    for (std::size_t i = 0; i < done.size(); ++i) {
      marks_[done[i]].height = i;
      for (const std::size_t edge : marks_[done[i]].edges_in) {
        if (--source_of(edge).edges_out == 0) done.push_back(edges_[edge].from);
      }
    }
  }

  node_marks& source_of(std::size_t edge) { return marks_[edges_[edge].from]; }

  bool is_choice(std::size_t edge) const {
    return nodes_[edges_[edge].from]->kind == node_kind::condition;
  }

  // Searches the nodes that lie between this one and the conditions that can choose it.
  void settle_edges_into(node_index node) {
    node_marks& target = marks_[node];
    std::size_t choices = 0;
    std::size_t ceiling = 0;
    for (const std::size_t edge : target.edges_in) {
      if (is_choice(edge)) ++choices, ceiling = std::max(ceiling, source_of(edge).height);
    }
    if (choices == 0 || choices == target.edges_in.size()) return;

    std::vector<node_marks*> between{&target};
    for (std::size_t i = 0; i < between.size(); ++i) {
      for (const std::size_t edge : between[i]->edges_in) {
        node_marks& earlier = source_of(edge);
        if (std::exchange(earlier.searched_for, &target) == &target) continue;
        earlier.follows_choice = i == 0 && is_choice(edge);
        if (earlier.height < ceiling) between.push_back(&earlier);
      }
    }
    const auto follows_choice = [this](std::size_t edge) { return source_of(edge).follows_choice; };
    std::ranges::sort(between, std::greater<>(), &node_marks::height);
    for (node_marks* each : between) {
      each->follows_choice |= std::ranges::any_of(each->edges_in, follows_choice);
    }
    for (const std::size_t edge : target.edges_in) is_route_[edge] = follows_choice(edge);
  }

  node_span nodes_;
  const std::vector<loop_nest::edge>& edges_;
  std::vector<node_marks> marks_;
  std::vector<bool> is_route_;
};

}  // namespace

std::unique_ptr<branch_plan> branch_plan::make(node_span nodes) {
  const std::optional<loop_nest> nest = loop_nest::of(nodes);
  return nest ? std::make_unique<branch_plan>(nodes, *nest) : nullptr;
}

branch_plan::branch_plan(node_span nodes, const loop_nest& nest)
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

  const std::vector<bool> is_route = route_finder(nodes, nest.edges).find();
  for (std::size_t i = 0; i < nest.edges.size(); ++i) {
    if (is_route[i]) steps_[nest.edges[i].from].routes.push_back({nest.edges[i].to});
  }
}

void branch_plan::lead_on(const graph_node& node, std::uint64_t choice) noexcept {
  step& done = steps_[node.index];
  done.is_led_to.store(false, relaxed);
  if (node.kind != node_kind::condition) {
    for (route& each : done.routes) take(each);
  } else if (choice < done.routes.size()) {
    take(done.routes[static_cast<std::size_t>(choice)]);
  }
}

void branch_plan::recover() noexcept {
  for (graph_node& end : loop_ends_) {
    end.rearm();
    if (std::exchange(end.changed, false)) static_cast<graph_node*>(end.callable)->changed = true;
  }
}

}  // namespace filch::detail

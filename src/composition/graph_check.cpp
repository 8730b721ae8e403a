// What is done to a graph after it has been edited, and before any of it runs.
#include <algorithm>

#include "composition/graph_state.hpp"

namespace filch::detail {
namespace {

constexpr std::size_t most_nodes_named = 100;

// A cycle with no condition on it, or nothing. A depth-first search that keeps its own stack.
std::vector<const graph_node*> find_cycle(node_span nodes) {
  constexpr std::uint32_t finished = UINT32_MAX;
  std::vector<std::uint32_t> progress(nodes.size());  // on the path: 1 more than the edges tried
  std::vector<const graph_node*> path;
  const auto visit = [&](const graph_node* node) {
    if (progress[node->index] != 0 || node->kind == node_kind::condition) return;
    progress[node->index] = 1;
    path.push_back(node);
  };
  for (const graph_node* root : nodes) {
    for (visit(root); !path.empty();) {
      std::uint32_t& tried = progress[path.back()->index];
      if (tried > path.back()->successor_count) {
        tried = finished;
        path.pop_back();
        continue;
      }
      const graph_node* const next = path.back()->successors()[tried++ - 1];
      if (const std::uint32_t seen = progress[next->index]; seen != 0 && seen != finished) {
        path.erase(path.begin(), std::ranges::find(path, next));
        return path;
      }
      visit(next);
    }
  }
  return path;
}

std::string quoted_label(std::string label) {
  std::ranges::replace_if(label, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return '"' + std::move(label) + '"';
}

}  // namespace

std::string graph_state::describe_cycle() const {
  const std::vector<const graph_node*> cycle = find_cycle(nodes_);
  if (cycle.empty()) return {};
  std::string text = "the graph has a cycle with no condition node on it: ";
  for (std::size_t i = 0; i < std::min(cycle.size(), most_nodes_named); ++i) {
    text += quoted_label(label_of(*cycle[i])) + " -> ";
  }
  if (cycle.size() > most_nodes_named) {
    text += std::to_string(cycle.size() - most_nodes_named) + " more -> ";
  }
  return text + quoted_label(label_of(*cycle.front()));
}

std::string graph_state::plan() {
  if (is_planned_) return {};
  if (may_have_cycle_) {
    if (std::string cycle = describe_cycle(); !cycle.empty()) return cycle;
  }
  if (has_conditions_) {
    branches_ = branch_plan::make(nodes_);
    if (!branches_) return "the graph's loops are nested over 1,000 deep";
    // The choices of earlier runs went with the old plan.
    for (graph_node* each : nodes_) note_changed(*each);
  }
  roots_.clear();
  for (graph_node* each : nodes_) {
    if (each->predecessors == 0) roots_.push_back(each);
  }
  is_planned_ = true;
  return {};
}

std::string graph_state::plan_with_nested() {
  for (const nested_graph& each : nested_) {
    const claim held(*each.inner);
    if (const std::string refusal = each.inner->plan_with_nested(); !refusal.empty()) {
      return "in " + quoted_label(label_of(*each.node)) + ", " + refusal;
    }
  }
  return plan();
}

}  // namespace filch::detail

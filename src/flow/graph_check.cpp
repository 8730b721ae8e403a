// What is done to a graph after it has been edited, and before any of it runs.
#include <algorithm>

#include "flow/graph_state.hpp"
#include "flow/routes.hpp"
#include "scheduler/interface.hpp"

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
  if (needs_sweep_) sweep();
  if (may_have_cycle_) {
    if (std::string cycle = describe_cycle(); !cycle.empty()) return cycle;
  }
  if (has_conditions_) {
    const std::optional<loop_nest> nest = loop_nest::of(nodes_);
    if (!nest) return "the graph's loops are nested over 1,000 deep";
    const std::optional<std::vector<bool>> routes = find_routes(nodes_, *nest);
    if (!routes) {
      return "the graph's branches take over 2^28 steps to plan; split it into graphs as nodes";
    }
    branches_ = std::make_unique<branch_plan>(nodes_, *nest, *routes);
    // The choices of earlier runs went with the old plan.
    for (graph_node* each : nodes_) note_changed(*each);
    roots_ = nodes_;
  }
  std::erase_if(roots_, [](const graph_node* each) { return each->predecessors != 0; });
  is_planned_ = true;
  return {};
}

// Inner graphs first, by a search that keeps its own stack. A graph that is a node in several
// places is looked into once for each round.
std::string graph_state::plan_with_nested() {
  if (nested_.empty()) return plan();
  const std::uint64_t round = unique_number();
  // Each graph on the path is held, and points to the one around it.
  graph_state* current = this;
  next_to_plan_ = nested_.begin();
  const auto leave = [&] { std::exchange(current, current->planned_for_)->lock_.unlock(); };
  FILCH_TRY {
    for (;;) {
      if (current->next_to_plan_ != current->nested_.end()) {
        graph_state& inner = *current->next_to_plan_->inner;
        inner.lock_.lock_as_node();
        inner.planned_for_ = std::exchange(current, &inner);
        inner.next_to_plan_ =
            inner.planned_in_ != round ? inner.nested_.begin() : inner.nested_.end();
        continue;
      }
      std::string refusal = current->plan();
      for (std::size_t depth = 0; !refusal.empty() && current != this; ++depth) {
        leave();
        if (depth >= most_nodes_named) continue;
        refusal.insert(
            0, "in " + quoted_label(current->label_of(*current->next_to_plan_->node)) + ", ");
      }
      if (current == this) return refusal;
      current->planned_in_ = round;
      nested_graph& done = *current->planned_for_->next_to_plan_++;
      const bool has_changed = done.catch_up();
      leave();
      if (has_changed) ++current->version_, current->note_changed(*done.node);
    }
  }
  FILCH_CATCH_ALL {
    while (current != this) leave();
    FILCH_RETHROW;
  }
  return {};
}

}  // namespace filch::detail

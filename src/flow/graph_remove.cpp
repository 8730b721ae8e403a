// Removing edges and nodes.
//
// A node does not know its predecessors, so one that is removed is only marked. A sweep before the
// next plan drops the edges into all such nodes at once, and works out again what follows from
// edges.
#include <algorithm>

#include "flow/graph_state.hpp"

namespace filch::detail {

void graph_state::note_removal() noexcept {
  needs_sweep_ = true;
  is_planned_ = false;
  ++version_;
}

bool graph_state::unlink(graph_node& from, graph_node& to) {
  refuse_if_running();
  const auto is_target = [&to](const graph_node* each) { return each == &to; };
  if (from.erase_successors(is_target, arena_) == 0) return false;
  hubs_.erase(from.index);
  note_changed(to);
  note_removal();
  return true;
}

void graph_state::remove(graph_node& node) {
  refuse_if_running();
  if (removed_ > nodes_.size() / 2) sweep();  // so that a graph that is never run stays small
  for (graph_node* each : node.successors()) note_changed(*each);
  node.erase_successors([](const graph_node*) { return true; }, arena_);
  if (const std::string_view name = caption_of(node).name; name.data() != nullptr) {
    arena_.recycle(const_cast<char*>(name.data()), name.size() + 1);
    captions_[node.index] = {};
  }
  errands_.erase(&node);
  const node_kind kind = std::exchange(node.kind, node_kind::removed);
  const node_type* const type = std::exchange(node.type, nullptr);
  void* const callable = node.callable;
  ++node.generation;
  ++removed_;
  note_removal();

  // Last, since a destructor of the user's may use the graph.
  if (kind == node_kind::nested) {
    auto& nested = *static_cast<nested_graph*>(callable);
    const std::shared_ptr<graph_state> inner = std::move(nested.inner);
    nested_.erase(nested.place);
    return;
  }
  if (type->destroy != nullptr) type->destroy(callable);
  arena_.recycle(callable, type->size, type->alignment);
}

void graph_state::sweep() {
  const auto is_removed = [](const graph_node* each) { return each->kind == node_kind::removed; };
  hubs_.clear();
  for (graph_node* each : nodes_) each->erase_successors(is_removed, arena_);
  spare_nodes_.reserve(spare_nodes_.size() + removed_);
  roots_.reserve(nodes_.size());

  // Nothing below can fail. The choices of earlier runs go with the plan of branches.
  const bool had_branches = std::exchange(branches_, nullptr) != nullptr;
  changed_ = nullptr;
  has_conditions_ = false;
  node_index kept = 0;
  std::size_t captions_kept = 0;
  for (graph_node* each : nodes_) {
    if (is_removed(each)) {
      // An address is used only until its count would wrap, so that no old handle fits again.
      if (each->generation != UINT8_MAX) spare_nodes_.push_back(each);
      continue;
    }
    if (each->index < captions_.size()) captions_[captions_kept++] = captions_[each->index];
    each->index = kept;
    nodes_[kept++] = each;
    each->predecessors = 0;
    if (std::exchange(each->changed, false) || had_branches) note_changed(*each);
    has_conditions_ |= each->kind == node_kind::condition;
  }
  nodes_.resize(kept);
  captions_.resize(captions_kept);
  for (const graph_node* from : nodes_) {
    for (graph_node* to : from->successors()) ++to->predecessors;
  }
  for (graph_node* each : nodes_) each->rearm();
  roots_.assign(nodes_.begin(), nodes_.end());
  removed_ = 0;
  needs_sweep_ = false;
}

}  // namespace filch::detail

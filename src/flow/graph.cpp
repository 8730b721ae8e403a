// Building a graph.
#include "filch/graph.hpp"

#include <algorithm>

#include "common/fail.hpp"
#include "filch/detail/trace_calls.hpp"
#include "flow/graph_state.hpp"

namespace filch {
namespace detail {
namespace {

// Leaves indices for the ends of loops, which are at most as many again.
constexpr std::uint32_t most_nodes_or_edges = INT32_MAX;

constexpr std::size_t most_edges_scanned = 64;

template <class T>
FILCH_INLINE void make_room_for_one(std::vector<T>& list) {
  if (list.size() == list.capacity()) list.reserve(std::max<std::size_t>(2 * list.size(), 16));
}

graph_node& checked_node(graph_node* node) {
  if (node == nullptr) raise_invalid_argument("the graph::node was never given a node");
  return *node;
}

status run_graph(graph_state* nodes, run_extent extent, const graph_options& options,
                 bool may_throw) {
  std::string refusal;
  const status result =
      nodes != nullptr ? nodes->run(extent, options.stop, refusal) : halt(options.stop).report();
  if (may_throw && result == status::cancelled) raise_cancelled();
  if (may_throw && result == status::invalid_argument) raise_invalid_argument(refusal.c_str());
  return result;
}

}  // namespace

graph_state::~graph_state() {
  for (; !destructors_.empty(); destructors_.pop_back()) {
    destructors_.back().destroy(destructors_.back().callable);
  }
}

void graph_state::refuse_if_running() const {
  if (is_running_.load(relaxed)) raise_misuse("a graph was changed while it was running");
}

FILCH_NOINLINE void graph_state::caption_next(const caption& given) {
  auto* const copy = arena_.allocate<char>(given.name.size() + 1);
  captions_.resize(nodes_.size() + 1);
  captions_.back() = {{copy, given.name.copy(copy, given.name.size())}, given.where};
}

// Does all that may fail. The graph is as it was until `commit`.
FILCH_INLINE graph_node& graph_state::prepare_node(std::string_view name, source_line where,
                                                   node_kind kind) {
  refuse_if_running();
  const std::size_t index = nodes_.size();
  if (index == most_nodes_or_edges) raise_invalid_argument("a graph has under 2^31 nodes");
  make_room_for_one(nodes_);
  make_room_for_one(roots_);
  if (!name.empty() || captions_.size() > index || trace::is_on()) {
    caption_next({name, where});
    if (trace::is_on()) trace::note_site({trace::kind::node, name, where});
  }
  return *::new (arena_.allocate<graph_node>())
      graph_node(*this, static_cast<node_index>(index), kind, nullptr);
}

FILCH_INLINE void graph_state::commit(graph_node& node) noexcept {
  nodes_.push_back(&node);
  roots_.push_back(&node);
  note_changed(node);
  ++version_;
  has_conditions_ |= node.kind == node_kind::condition;
  is_planned_ = false;
}

FILCH_INLINE graph_node& graph_state::add(std::string_view name, source_line where,
                                          const node_type& type,
                                          const function_ref<void*>& construct) {
  graph_node& node =
      prepare_node(name, where, type.chooses ? node_kind::condition : node_kind::work);
  if (type.destroy != nullptr) make_room_for_one(destructors_);
  node.invoke = type.invoke;
  node.callable = arena_.allocate(type.size, type.alignment);
  construct(node.callable);
  if (type.destroy != nullptr) destructors_.push_back({type.destroy, node.callable});
  commit(node);
  return node;
}

graph_node& graph_state::add(std::string_view name, std::shared_ptr<graph_state> inner) {
  const bool may_be_inside = inner.get() == this || is_nested_.load(relaxed);
  if (may_be_inside && inner->contains(*this)) {
    raise_invalid_argument("a graph cannot be a node of itself");
  }
  graph_node& node = prepare_node(name, {}, node_kind::nested);
  inner->is_nested_.store(true, relaxed);
  node.callable = &nested_.emplace_back(nested_graph{&node, std::move(inner)});
  commit(node);
  return node;
}

bool graph_state::contains(const graph_state& other) const {
  std::unordered_set<const graph_state*> found{this};
  for (std::vector<const graph_state*> open{this}; !open.empty();) {
    const graph_state& next = *open.back();
    open.pop_back();
    for (const nested_graph& each : next.nested_) {
      if (found.insert(each.inner.get()).second) open.push_back(each.inner.get());
    }
  }
  return found.contains(&other);
}

FILCH_NOINLINE bool graph_state::has_edge(const graph_node& from, const graph_node& to) {
  const node_span successors = from.successors();
  if (successors.size() <= most_edges_scanned) return std::ranges::count(successors, &to) != 0;
  auto& [members, edges_seen] = hubs_[from.index];
  for (; edges_seen < successors.size(); ++edges_seen) members.insert(successors[edges_seen]);
  return members.contains(&to);
}

// A repeated edge is counted at both ends, and so harms no run. It is sought only where it would
// make a node look changed, as a new plan of branches does to all.
void graph_state::link(graph_node& from, graph_node& to) {
  if (to.owner != this) raise_invalid_argument("an edge cannot join nodes of different graphs");
  refuse_if_running();
  if ((!to.changed || branches_) && has_edge(from, to)) return;
  if (std::max(from.successor_count, to.predecessors) == most_nodes_or_edges) {
    raise_invalid_argument("a node has under 2^31 edges each way");
  }
  from.add_successor(to, arena_);
  // A node is mostly given an edge as soon as it is added, which spares the plan a look at it.
  if (++to.predecessors == 1 && !roots_.empty() && roots_.back() == &to) roots_.pop_back();
  to.rearm();
  note_changed(to);
  ++version_;
  may_have_cycle_ |= to.index <= from.index && from.kind != node_kind::condition;
  is_planned_ = false;
}

void graph_state::mark_changed(graph_node& node) {
  refuse_if_running();
  note_changed(node);
  ++version_;
}

std::string graph_state::label_of(const graph_node& node) const {
  const std::string_view name = caption_of(node).name;
  return name.empty() ? '#' + std::to_string(node.index) : std::string(name);
}

}  // namespace detail

using detail::checked_node;
using detail::run_extent;

void graph::node::link(node from, node to) {
  checked_node(from.target_).owner->link(*from.target_, checked_node(to.target_));
}

void graph::node::mark_changed() const { checked_node(target_).owner->mark_changed(*target_); }

std::string_view graph::node::name() const {
  return checked_node(target_).owner->caption_of(*target_).name;
}

detail::graph_state& graph::state() {
  if (!state_) state_ = std::make_shared<detail::graph_state>();
  return *state_;
}

graph::node graph::insert(std::string_view name, detail::source_line where,
                          const detail::node_type& type,
                          const detail::function_ref<void*>& construct) {
  return node(state().add(name, where, type, construct));
}

graph::node graph::add(std::string_view name, graph& inner) {
  static_cast<void>(inner.state());
  return node(state().add(name, inner.state_));
}

void graph::run(const graph_options& options) {
  detail::run_graph(state_.get(), run_extent::all, options, true);
}

void graph::run_changed(const graph_options& options) {
  detail::run_graph(state_.get(), run_extent::changed, options, true);
}

status graph::try_run(const graph_options& options) {
  return detail::run_graph(state_.get(), run_extent::all, options, false);
}

status graph::try_run_changed(const graph_options& options) {
  return detail::run_graph(state_.get(), run_extent::changed, options, false);
}

std::string graph::to_dot() const {
  std::string out = "digraph {\n";
  std::size_t next_id = 0;
  if (state_) state_->write_dot(out, next_id);
  out += "}\n";
  return out;
}

std::size_t graph::size() const noexcept { return state_ ? state_->size() : 0; }

}  // namespace filch

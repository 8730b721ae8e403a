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

// An inner graph that ends with this one hands over its own inner graphs first, so that no depth of
// nesting takes stack.
graph_state::~graph_state() {
  for (; has_destructors_ && !nodes_.empty(); nodes_.pop_back()) {
    const graph_node& node = *nodes_.back();
    if (node.type != nullptr && node.type->destroy != nullptr) node.type->destroy(node.callable);
  }
  for (; !nested_.empty(); nested_.pop_front()) {
    const std::shared_ptr<graph_state>& inner = nested_.front().inner;
    if (inner.use_count() != 1) continue;
    // Reading the count orders nothing, but giving up a share acquires what earlier sharers did.
    std::shared_ptr<graph_state>(inner).reset();
    nested_.splice(nested_.end(), inner->nested_);
  }
}

void graph_state::refuse_if_running() const {
  if (lock_.is_held()) raise_misuse("a graph was changed while it was running");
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
  const bool is_reused = !spare_nodes_.empty();
  graph_node* const place = is_reused ? spare_nodes_.back() : arena_.allocate<graph_node>();
  const std::uint8_t generation = is_reused ? place->generation : std::uint8_t{0};
  if (is_reused) spare_nodes_.pop_back();
  graph_node& node =
      *::new (place) graph_node(*this, static_cast<node_index>(index), kind, nullptr);
  node.generation = generation;
  return node;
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
  node.type = &type;
  node.callable = arena_.allocate(type.size, type.alignment);
  construct(node.callable);
  has_destructors_ |= type.destroy != nullptr;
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
  nested_.back().place = std::prev(nested_.end());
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

void graph_state::pin(graph_node& node, const shared_thread_queue& thread) {
  refuse_if_running();
  if (node.kind == node_kind::nested) {
    raise_invalid_argument(
        "a graph that is a node cannot run on one thread: call run_on for its nodes");
  }
  errands_.try_emplace(&node, node).first->second.thread = thread;
  node.is_pinned = true;
}

std::string graph_state::label_of(const graph_node& node, std::size_t number) const {
  const std::string_view name = caption_of(node).name;
  return name.empty() ? '#' + std::to_string(number) : std::string(name);
}

}  // namespace detail

using detail::graph_node;
using detail::run_extent;

graph::node::node(graph_node& target) noexcept : target_(&target), generation_(target.generation) {}

graph_node& graph::node::target() const {
  if (target_ == nullptr) detail::raise_invalid_argument("the graph::node was never given a node");
  if (target_->generation != generation_) {
    detail::raise_invalid_argument("the graph::node has been removed from its graph");
  }
  return *target_;
}

void graph::node::link(node from, node to) {
  graph_node& source = from.target();
  source.owner->link(source, to.target());
}

graph::node graph::node::run_on(thread_queue& queue) const {
  graph_node& self = target();
  self.owner->pin(self, detail::state_of(queue));
  return *this;
}

void graph::node::mark_changed() const {
  graph_node& self = target();
  self.owner->mark_changed(self);
}

std::string_view graph::node::name() const {
  const graph_node& self = target();
  return self.owner->caption_of(self).name;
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

graph_node& graph::own(node given) const {
  graph_node& target = given.target();
  if (target.owner != state_.get()) {
    detail::raise_invalid_argument("a node or an edge can be removed only from its own graph");
  }
  return target;
}

bool graph::remove_edge(node from, node to) {
  graph_node& source = own(from);
  return source.owner->unlink(source, own(to));
}

void graph::remove(node unwanted) {
  graph_node& target = own(unwanted);
  target.owner->remove(target);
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

void graph::write_dot(detail::function_ref<std::string_view> receive) const {
  std::string out = "digraph {\n";
  if (state_) state_->write_dot(out);
  receive(out += "}\n");
}

std::size_t graph::size() const noexcept { return state_ ? state_->size() : 0; }

}  // namespace filch

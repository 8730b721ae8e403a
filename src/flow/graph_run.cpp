// Running a graph. docs/internals/flow.md has the design.
//
// Invariant: a node is made ready by the one thread that counts off its last predecessor, and is
// then in one list, whose head is with a thread, in a deque or in a `thread_queue`. So the run is
// finished when it has no task left.
#include <algorithm>

#include "common/fail.hpp"
#include "flow/graph_state.hpp"
#include "futures/thread_queue_state.hpp"

namespace filch::detail {

// Calls the node, unless the conditions pass it over. False if it did not finish.
FILCH_INLINE bool graph_state::visit(graph_node& node, halt& stop) noexcept {
  if (!branches_) [[likely]]
    return call(node, stop);
  if (is_passed_over(node)) return true;
  branches_->begin(node);
  if (!call(node, stop)) return false;
  branches_->lead_on(node);
  return true;
}

FILCH_INLINE bool graph_state::call(graph_node& node, halt& stop) noexcept {
  FILCH_TRY {
    if (node.kind == node_kind::nested) [[unlikely]] {
      run_as_node(*static_cast<nested_graph*>(node.callable), stop);
      return !stop.is_due();
    }
    node.type->invoke(node, node.callable);
    return true;
  }
  FILCH_CATCH_ALL { return stop.fail(); }
}

void choose_successor(const graph_node& condition, std::uint64_t position) noexcept {
  condition.owner->choose(condition, position);
}

class node_runner {
 public:
  node_runner(graph_state& graph, worker& me, runner role) noexcept
      : graph_(graph),
        stop_(graph.flow_->stop),
        stint_(*graph.flow_, me, role),
        prefetches_(std::min(pool_size(me), pool_cpus(me)) > 2) {}

  FILCH_FLATTEN void work(graph_node* ready) noexcept {
    do {
      if (ready->more != nullptr) share(*std::exchange(ready->more, nullptr));
      ready = step(*ready);
      if (ready == nullptr) ready = static_cast<graph_node*>(stint_.take_back());
    } while (ready != nullptr && stint_.goes_on_to(*ready));
  }

  // For ready nodes that will not run. All that is left unfinished depends on such a node.
  static graph_node* abandon(graph_node* list) noexcept {
    for (; list != nullptr; list = list->more) list->changed = true;
    return nullptr;
  }

 private:
  // A deque starts with room for 64, and a thief takes up to 32 at once. Past this many, nodes
  // share an entry, so that no shape of graph makes a deque grow.
  static constexpr std::size_t most_queued = 48;

  void share(graph_node& list) noexcept {
    const std::size_t backlog = list.more != nullptr ? stint_.backlog() : most_queued;
    queue(backlog < most_queued ? queue_parts(&list, most_queued + 1 - backlog) : list);
  }

  // Cuts the list into as many even parts as there is room for, so that a long one spreads as a
  // tree. It queues all but the last, and returns that.
  FILCH_NOINLINE graph_node& queue_parts(graph_node* list, std::size_t room) noexcept {
    std::size_t nodes = 0;
    for (const graph_node* each = list; each != nullptr; each = each->more) ++nodes;
    for (std::size_t parts = std::min(nodes, room); parts > 1; --parts) {
      graph_node& entry = *list;
      const std::size_t length = nodes / parts;
      for (std::size_t i = 1; i < length; ++i) list = list->more;
      list = std::exchange(list->more, nullptr);
      nodes -= length;
      queue(entry);
    }
    return *list;
  }

  void queue(graph_node& list) noexcept {
    if (!stint_.queue(list)) [[unlikely]]
      abandon(&list);
  }

  // Returns the nodes that it has made ready.
  FILCH_INLINE graph_node* step(graph_node& node) noexcept {
    // Each count waits for the one before, so their cache misses would not overlap by themselves.
    const node_span followers = graph_.followers(node);
    if (prefetches_) [[unlikely]] {
      for (const graph_node* next : followers) platform::prefetch_to_write(&next->pending);
    }
    if (stop_.is_due()) [[unlikely]]
      return abandon(&node);
    if (node.is_pinned && !has_been_to_its_thread(node)) [[unlikely]]
      return nullptr;
    if (!(trace::is_on() ? visit_recorded(node) : visit(node))) [[unlikely]]
      return abandon(&node);
    node.changed = false;
    if (graph_node* const head = head_to_repeat(node)) [[unlikely]]
      return head;

    node_list ready;
    for (graph_node* next : followers) {
      if (next->count_down()) ready.append(*next);
    }
    if (ready.first() != ready.last() && stint_.backlog() > most_queued) {
      ready.last()->more = static_cast<graph_node*>(stint_.take_back());
    }
    return ready.first();
  }

  // Its `more` was cleared when it last ran.
  [[nodiscard]] graph_node* head_to_repeat(const graph_node& node) const noexcept {
    if (node.kind != node_kind::loop_end) return nullptr;
    auto* const head = static_cast<graph_node*>(node.callable);
    return graph_.branches_->is_led_to(*head) ? head : nullptr;
  }

  // If it has not, and is to be called, this sends it there.
  FILCH_COLD bool has_been_to_its_thread(graph_node& node) noexcept {
    graph_state::errand& errand = graph_.errands_.find(&node)->second;
    if (std::exchange(errand.has_returned, false) || graph_.is_passed_over(node)) return true;
    graph_.flow_->hold_open();
    if (!errand.thread->push(errand, &graph_state::errand::cancel))
      graph_state::errand::cancel(errand);
    return false;
  }

  // A pinned node has had its visit, on its own thread.
  FILCH_INLINE bool visit(graph_node& node) noexcept {
    return node.is_pinned || graph_.visit(node, stop_);
  }

  FILCH_COLD bool visit_recorded(graph_node& node) noexcept {
    const auto [name, where] = node.is_pinned || graph_.is_passed_over(node)
                                   ? graph_state::caption{}
                                   : graph_.caption_of(node);
    const trace::piece recorded(&node, graph_.flow_, {trace::kind::node, name, where});
    const bool finished = visit(node);
    if (const graph_node* const head = head_to_repeat(node)) {
      trace::precede(head);
    } else {
      for (const graph_node* next : graph_.followers(node)) trace::precede(next);
    }
    return finished;
  }

  graph_state& graph_;
  halt& stop_;
  flow::stint stint_;
  const bool prefetches_;  // on two cores most counts are in the cache, and it only costs time
};

void graph_node::execute(worker& me, runner role) noexcept {
  node_runner(*owner, me, role).work(this);
}

void graph_state::errand::execute(worker& me, runner role) noexcept {
  graph_state& graph = *node.owner;
  if (flow& whole = *graph.flow_; !whole.stop.is_due()) {
    const running setting(me, role, whole.goal(), whole.mode());
    const auto [name, where] = graph.caption_of(node);
    const trace::piece recorded(&node, &node, {trace::kind::node, name, where});
    has_returned = graph.visit(node, whole.stop);
  }
  bring_back();
}

void graph_state::errand::cancel(task& unrun) noexcept {
  auto& self = static_cast<errand&>(unrun);
  self.node.owner->flow_->stop.error.guard(
      [] { raise_misuse("a graph's node is to run on a thread_queue that takes no more tasks"); });
  self.bring_back();
}

// A node that has not finished has halted the flow, and is abandoned when it comes to run.
void graph_state::errand::bring_back() noexcept {
  flow& whole = *node.owner->flow_;
  FILCH_TRY { return whole.bring_back(node); }
  FILCH_CATCH_ALL { whole.stop.fail(); }
  node_runner::abandon(&node);
  whole.let_go();
}

graph_node* graph_state::arm_all() noexcept {
  changed_ = nullptr;
  if (branches_) branches_->arm([](const graph_node&) { return true; });
  node_list ready;
  for (graph_node* each : roots_) ready.append(*each);
  return ready.first();
}

// Each changed node waits for its changed predecessors alone.
graph_node* graph_state::arm_changed() noexcept {
  graph_node* const changed = std::exchange(changed_, nullptr);
  for (graph_node* node = changed; node != nullptr; node = node->more) {
    const auto spread_to = [node](graph_node* next) {
      if (!std::exchange(next->changed, true)) next->more = std::exchange(node->more, next);
    };
    std::ranges::for_each(followers(*node), spread_to);
    if (node->kind == node_kind::loop_end) spread_to(static_cast<graph_node*>(node->callable));
    node->pending.store(0, relaxed);
  }
  for (graph_node* node = changed; node != nullptr; node = node->more) {
    for (graph_node* next : followers(*node)) {
      next->pending.store(next->pending.load(relaxed) + 1, relaxed);
    }
  }
  if (branches_) branches_->arm([](const graph_node& node) { return node.changed; });
  node_list ready;
  for (graph_node* rest = changed; rest != nullptr;) {
    graph_node& node = *std::exchange(rest, rest->more);
    if (node.pending.load(relaxed) != 0) continue;
    node.rearm();
    ready.append(node);
  }
  return ready.first();
}

// After a run that was cut short: restores the counts, and lists what was left unfinished.
void graph_state::recover() noexcept {
  if (branches_) branches_->recover();
  for (auto& [node, each] : errands_) each.has_returned = false;
  for (graph_node* each : nodes_) {
    each->rearm();
    if (std::exchange(each->changed, false)) note_changed(*each);
  }
}

void graph_state::record_start(const graph_node* ready) const noexcept {
  for (const graph_node* each : nodes_) trace::reset(each);
  if (branches_) {
    for (const graph_node& each : branches_->loop_ends()) trace::reset(&each);
  }
  for (; ready != nullptr; ready = ready->more) trace::precede(ready);
}

void graph_state::run_from(graph_node* ready, halt& stop) noexcept {
  if (ready == nullptr) return;
  if (trace::is_on()) record_start(ready);
  flow tasks(stop);
  const run_lock::part listed(*outermost_lock_, tasks.goal());
  flow_ = &tasks;
  stop.error.guard([&] {
    tasks.run(*ready);
    ready = nullptr;
  });
  flow_ = nullptr;
  node_runner::abandon(ready);
  for (nested_graph& each : nested_) version_ += std::exchange(each.changed_in_run, false) ? 1 : 0;
  if (stop.is_due()) recover();
}

// A thread that has used half its stack leaves an inner graph to another. It comes here again only
// if the pool has no other.
FILCH_NOINLINE void graph_state::run_as_node(nested_graph& nested, halt& stop) const {
  constexpr unsigned most_levels_short_of_stack = 8;
  graph_state& inner = *nested.inner;
  inner.lock_.lock_as_node();
  const std::lock_guard held(inner.lock_, std::adopt_lock);
  inner.outermost_lock_ = outermost_lock_;
  inner.levels_short_of_stack_ = platform::has_stack_to_spare() ? 0 : levels_short_of_stack_ + 1;
  if (inner.levels_short_of_stack_ > most_levels_short_of_stack) {
    raise_invalid_argument("the graphs are nested too deep for the stacks of this pool's threads");
  }
  // An earlier node may have edited it.
  if (const std::string why = inner.plan(); !why.empty()) raise_invalid_argument(why.c_str());
  inner.run_from(inner.arm_all(), stop);
  nested.changed_in_run |= nested.catch_up();
}

status graph_state::run(run_extent extent, const std::stop_token& stop, std::string& refusal) {
  const std::lock_guard held(lock_);
  outermost_lock_ = &lock_;
  levels_short_of_stack_ = 0;
  refusal = plan_with_nested();
  if (!refusal.empty()) return status::invalid_argument;
  halt reason(stop);
  run_from(extent == run_extent::all ? arm_all() : arm_changed(), reason);
  return reason.report();
}

}  // namespace filch::detail

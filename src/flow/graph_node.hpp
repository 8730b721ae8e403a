// A node of a graph, which is also the task that runs it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "filch/detail/node_type.hpp"
#include "filch/detail/seam.hpp"
#include "filch/detail/task.hpp"
#include "flow/arena.hpp"

namespace filch::detail {

using node_index = std::uint32_t;
using node_span = std::span<graph_node* const>;

enum class node_kind : std::uint8_t {
  work,
  condition,
  nested,    // its callable is a `graph_state::nested_graph`
  loop_end,  // added by `branch_plan`; its callable is the loop's first node
  removed    // edges may lead to it until the next sweep
};

struct graph_node final : task {
  graph_node(graph_state& graph, node_index position, node_kind role, void* target) noexcept
      : index(position), owner(&graph), kind(role), callable(target) {}

  void execute(worker& me, runner role) noexcept override;

  // Counts one predecessor off, and is true for the last, which also sets the count up for the next
  // time. Each releases its node's work to the last. A count of 1 is the reader's own.
  [[nodiscard]] bool count_down() noexcept {
    if (pending.load(acquire) != 1 && pending.fetch_sub(1, acq_rel) != 1) return false;
    rearm();
    return true;
  }
  void rearm() noexcept { pending.store(predecessors, relaxed); }

  // In the order given, and with any repeats.
  [[nodiscard]] node_span successors() const noexcept {
    return {successor_count <= few.size() ? few.data() : many, successor_count};
  }

  void add_successor(graph_node& later, arena& memory) {
    const std::size_t size = successor_count;
    if (size >= few.size() && std::has_single_bit(size)) {
      auto* bigger = memory.allocate<graph_node*>(2 * size);
      std::uninitialized_copy_n(successors().data(), size, bigger);
      // A graph that only grows is spared the cost of reuse.
      if (size > few.size() && memory.has_recycled()) memory.recycle(many, size);
      many = bigger;
    }
    (size < few.size() ? few.data() : many)[size] = &later;
    ++successor_count;
  }

  // Keeps the others in order, and returns how many edges went. If it throws, none did.
  template <class Predicate>
  std::size_t erase_successors(const Predicate& goes, arena& memory) {
    const node_span before = successors();
    const auto erased = static_cast<std::size_t>(std::ranges::count_if(before, goes));
    if (erased == 0) return 0;
    const std::size_t left = before.size() - erased;
    graph_node** const old = before.size() > few.size() ? many : nullptr;
    graph_node** const room =
        left > few.size() ? memory.allocate<graph_node*>(std::bit_ceil(left)) : nullptr;
    std::array<graph_node*, 4> kept{};
    std::ranges::remove_copy_if(before, room != nullptr ? room : kept.data(), goes);
    if (room != nullptr) {
      many = room;
    } else {
      few = kept;
    }
    if (old != nullptr) memory.recycle(old, std::bit_ceil(before.size()));
    successor_count = static_cast<std::uint32_t>(left);
    return erased;
  }

  // What adding an edge touches comes first, to lie in few cache lines.
  node_index index;
  graph_state* owner;
  union {
    std::array<graph_node*, 4> few{};
    graph_node** many;  // with room for the next power of two
  };
  std::uint32_t successor_count = 0;
  node_kind kind;
  bool changed = false;    // cleared when the node has run, or has been passed over by a condition
  bool is_pinned = false;  // to the thread of a `thread_queue`
  std::uint8_t generation = 0;  // how many nodes at this address have been removed
  std::uint32_t predecessors = 0;
  atomic<std::uint32_t> pending{0};
  // During a run, the nodes that are ready together with this one. Otherwise, the changed ones.
  graph_node* more = nullptr;
  const node_type* type = nullptr;  // of the callable, if that is the user's
  void* callable;
};

// Calls `visit(from, to, rank)`, where `rank` counts the edges from one node without their repeats.
template <class Visit>
void each_distinct_edge(node_span nodes, const Visit& visit) {
  std::vector<const graph_node*> last_from(nodes.size());
  for (const graph_node* from : nodes) {
    std::size_t rank = 0;
    for (const graph_node* to : from->successors()) {
      if (to->kind == node_kind::removed) continue;
      if (std::exchange(last_from[to->index], from) != from) visit(*from, *to, rank++);
    }
  }
}

// Nodes linked through `more`.
class node_list {
 public:
  void append(graph_node& node) noexcept {
    node.more = nullptr;
    (first_ == nullptr ? first_ : last_->more) = &node;
    last_ = &node;
  }

  [[nodiscard]] graph_node* first() const noexcept { return first_; }
  [[nodiscard]] graph_node* last() const noexcept { return last_; }

 private:
  graph_node* first_ = nullptr;
  graph_node* last_ = nullptr;
};

}  // namespace filch::detail

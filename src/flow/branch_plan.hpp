// How a graph with conditions runs. It parts the two things that an edge does.
//
// Order: every node is counted down and visited, chosen or not, along edges that have no cycle. The
// end of a loop either goes back to its head or lets the graph go on.
// Choice: a visit calls the node only if a route to it (routes.hpp) has been taken since its last
// call.
//
// Invariant: each route lies along the order, or leads back to a head from inside its loop. So a
// node is never led to while it is visited, and the counts order every access to what is here.
#pragma once

#include <deque>
#include <vector>

#include "flow/graph_node.hpp"
#include "flow/loop_nest.hpp"

namespace filch::detail {

class branch_plan {
 public:
  // Sets the nodes' counts to those of the order.
  branch_plan(node_span nodes, const loop_nest& nest, const std::vector<bool>& is_route);

  [[nodiscard]] node_span followers(const graph_node& node) const noexcept {
    return steps_[node.index].followers;
  }

  [[nodiscard]] const std::deque<graph_node>& loop_ends() const noexcept { return loop_ends_; }

  // Before a run of the nodes that `will_run`. The routes that the others last took still stand.
  template <class Predicate>
  void arm(const Predicate& will_run) noexcept {
    for (step& each : steps_) each.is_led_to.store(each.node->predecessors == 0, relaxed);
    for (step& each : steps_) {
      for (route& out : each.routes) {
        if (will_run(*each.node)) out.is_taken = false;
        if (out.is_taken) take(out);
      }
    }
  }

  [[nodiscard]] bool is_led_to(const graph_node& node) const noexcept {
    return steps_[node.index].is_led_to.load(relaxed);
  }

  // Before a call of `node`, during the call of a condition, and after a call that has returned.
  void begin(const graph_node& node) noexcept {
    steps_[node.index].is_led_to.store(false, relaxed);
  }
  void choose(const graph_node& condition, std::uint64_t position) noexcept;
  void lead_on(const graph_node& node) noexcept;

  // After a run that was cut short. A loop whose end is left changed has its head changed instead.
  void recover() noexcept;

 private:
  struct route {
    node_index to;
    bool is_taken = false;
  };
  struct step {
    graph_node* node = nullptr;
    std::vector<graph_node*> followers;
    std::vector<route> routes;
    atomic<bool> is_led_to{false};  // several predecessors may set it at once
  };

  void take(route& way) noexcept {
    way.is_taken = true;
    steps_[way.to].is_led_to.store(true, relaxed);
  }

  std::vector<step> steps_;
  std::deque<graph_node> loop_ends_;
};

}  // namespace filch::detail

// Work with dependencies, built once and run many times.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "filch/detail/function_ref.hpp"
#include "filch/detail/node_type.hpp"
#include "filch/detail/refusals.hpp"
#include "filch/detail/shared_thread_queue.hpp"
#include "filch/detail/source_line.hpp"
#include "filch/detail/wrong_call.hpp"
#include "filch/errors.hpp"

namespace filch {

struct graph_options {
  /// Looked at before each node. If a stop is requested before the run ends, it throws `cancelled`.
  std::stop_token stop{};
};

/// One thread at a time may build a graph. Changing it while it runs throws `std::logic_error`.
class FILCH_API graph {
 public:
  /// A handle, valid while its graph lives, wherever that is moved. Once its node has been removed,
  /// using it throws `std::invalid_argument`.
  class FILCH_API node {
   public:
    /// No node. All that it allows is assignment and comparison.
    node() = default;

    /// This node finishes before each of `later` starts. A repeated edge counts once.
    template <std::same_as<node>... Nodes>
    node precede(Nodes... later) const {
      (link(*this, later), ...);
      return *this;
    }

    /// This node starts after each of `earlier` has finished.
    template <std::same_as<node>... Nodes>
    node succeed(Nodes... earlier) const {
      (link(earlier, *this), ...);
      return *this;
    }

    /// From now on this node is called on the thread of `queue`. Not for a graph that is a node.
    node run_on(thread_queue& queue) const;

    /// The next `run_changed` runs this node and all that depends on it.
    void mark_changed() const;

    [[nodiscard]] std::string_view name() const;

    friend bool operator==(node, node) noexcept = default;

   private:
    friend class graph;
    explicit node(detail::graph_node& target) noexcept;
    static void link(node from, node to);
    [[nodiscard]] detail::graph_node& target() const;

    detail::graph_node* target_ = nullptr;
    std::uint8_t generation_ = 0;  // tells it from later nodes at the same address
  };

  graph() noexcept = default;
  graph(graph&&) noexcept = default;
  graph& operator=(graph&&) noexcept = default;

  /// A node that calls `work`, and ignores its result. The graph keeps a copy of both arguments.
  template <detail::node_callable F>
  node add(std::string_view name, F&& work,
           detail::source_line where = detail::source_line::here()) {
    return emplace<false>(name, std::forward<F>(work), where);
  }
  template <detail::node_callable F>
  node add(F&& work, detail::source_line where = detail::source_line::here()) {
    return add({}, std::forward<F>(work), where);
  }

  /// A node that runs all of `inner`, as that is at the time. This graph shares in keeping it
  /// alive.
  node add(std::string_view name, graph& inner);
  node add(std::string_view name, graph&& inner) { return add(name, inner); }
  node add(graph& inner) { return add({}, inner); }
  node add(graph&& inner) { return add({}, inner); }

  /// A node that chooses among its successors: 0 for the first that it was given, 1 for the next.
  /// Any other result chooses none, and a range of results, such as a `std::vector<int>`, chooses
  /// each. An edge from it may lead back, and so make a loop.
  template <detail::node_callable F>
  node add_condition(std::string_view name, F&& choose,
                     detail::source_line where = detail::source_line::here()) {
    return emplace<true>(name, std::forward<F>(choose), where);
  }
  template <detail::node_callable F>
  node add_condition(F&& choose, detail::source_line where = detail::source_line::here()) {
    return add_condition({}, std::forward<F>(choose), where);
  }

  template <int = 0>
  node add(std::string_view, detail::wrong_task);
  template <int = 0>
  node add(detail::wrong_task);
  template <int = 0>
  node add_condition(std::string_view, detail::wrong_task);
  template <int = 0>
  node add_condition(detail::wrong_task);

  /// Removes the edge, and returns false if there was none. If `from` is a condition, its later
  /// successors move up by one position.
  bool remove_edge(node from, node to);

  /// Removes the node and its edges, and destroys its callable. No new edge bridges the gap.
  void remove(node unwanted);

  /// Runs the graph in the current pool, on this thread too, and rethrows the first exception of a
  /// node. For a cycle with no condition on it, it runs nothing and throws `std::invalid_argument`.
  ///
  /// If the graph is running already, a call from a task waits its turn. One from outside any task,
  /// or from the graph's own nodes, throws `std::logic_error`.
  void run(const graph_options& options = {});

  /// As `run`, but only the nodes that are marked, are new, have gained or lost a predecessor or
  /// were left unfinished by the last run, and all that depends on them.
  void run_changed(const graph_options& options = {});

  /// These return a status in place of throwing `cancelled` or `std::invalid_argument`.
  [[nodiscard]] status try_run(const graph_options& options = {});
  [[nodiscard]] status try_run_changed(const graph_options& options = {});

  /// The graph in Graphviz's DOT language.
  [[nodiscard]] std::string to_dot() const {
    std::string source;  // made here, since the caller's flags may change its layout
    write_dot([&source](std::string_view text) { source = text; });
    return source;
  }

  /// The number of nodes. A graph that is a node counts as one.
  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

 private:
  template <bool Chooses, class F>
  node emplace(std::string_view name, F&& callable, detail::source_line where) {
    using stored = std::decay_t<F>;
    detail::refuse_coroutine<std::invoke_result_t<stored&>>();
    return insert(name, where, detail::node_type_of<stored, Chooses>,
                  [&](void* place) { ::new (place) stored(std::forward<F>(callable)); });
  }

  // A `function_ref` by value would be stored by halves and loaded whole, which stalls.
  node insert(std::string_view name, detail::source_line where, const detail::node_type& type,
              const detail::function_ref<void*>& construct);
  [[nodiscard]] detail::graph_state& state();
  [[nodiscard]] detail::graph_node& own(node given) const;
  void write_dot(detail::function_ref<std::string_view> receive) const;

  std::shared_ptr<detail::graph_state> state_;  // null until it is needed
};

}  // namespace filch

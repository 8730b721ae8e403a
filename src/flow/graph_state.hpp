// What a graph holds. Its members are defined by job: graph.cpp (building), graph_remove.cpp
// (removing), graph_check.cpp (what is refused), graph_run.cpp (running) and graph_dot.cpp
// (drawing).
#pragma once

#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "filch/detail/function_ref.hpp"
#include "filch/detail/shared_thread_queue.hpp"
#include "flow/branch_plan.hpp"
#include "flow/flow.hpp"
#include "flow/graph_node.hpp"
#include "flow/run_lock.hpp"

namespace filch::detail {

enum class run_extent : bool { all, changed };

class graph_state {
 public:
  struct caption {
    std::string_view name;
    source_line where;
  };

  graph_state() = default;
  ~graph_state();
  graph_state(const graph_state&) = delete;
  graph_state& operator=(const graph_state&) = delete;

  // ---- graph.cpp

  graph_node& add(std::string_view name, source_line where, const node_type& type,
                  const function_ref<void*>& construct);
  graph_node& add(std::string_view name, std::shared_ptr<graph_state> inner);
  void link(graph_node& from, graph_node& to);
  void mark_changed(graph_node& node);
  void pin(graph_node& node, const shared_thread_queue& thread);

  [[nodiscard]] std::size_t size() const noexcept { return nodes_.size() - removed_; }
  [[nodiscard]] caption caption_of(const graph_node& node) const noexcept {
    return node.index < captions_.size() ? captions_[node.index] : caption{};
  }
  // The name or, for a node that has none, its number.
  [[nodiscard]] std::string label_of(const graph_node& node, std::size_t number) const;
  [[nodiscard]] std::string label_of(const graph_node& node) const {
    return label_of(node, node.index);
  }

  // ---- graph_remove.cpp

  bool unlink(graph_node& from, graph_node& to);
  void remove(graph_node& node);

  // ---- graph_run.cpp

  // `refusal` says why, if the status is `invalid_argument`.
  [[nodiscard]] status run(run_extent extent, const std::stop_token& stop, std::string& refusal);
  void choose(const graph_node& condition, std::uint64_t position) noexcept {
    branches_->choose(condition, position);
  }

  // ---- graph_dot.cpp

  void write_dot(std::string& out) const;

 private:
  friend class node_runner;

  struct nested_graph {
    // Whether `inner` has been edited or marked since the last call.
    bool catch_up() noexcept { return std::exchange(version, inner->version_) != inner->version_; }

    graph_node* node;
    std::shared_ptr<graph_state> inner;
    std::list<nested_graph>::iterator place{};
    std::uint64_t version = 0;
    bool changed_in_run = false;  // nodes run at once, so the graph counts this when they are done
  };
  // The task that takes a pinned node to its thread, calls it there, and brings it back to the
  // pool.
  struct errand final : task {
    explicit errand(graph_node& pinned) noexcept : node(pinned) {}

    void execute(worker& me, runner role) noexcept override;
    static void cancel(task& unrun) noexcept;
    void bring_back() noexcept;

    graph_node& node;
    shared_thread_queue thread;
    bool has_returned = false;  // the node has been called, and its successors are yet to hear
  };
  struct successor_set {
    std::unordered_set<const graph_node*> members;
    std::size_t edges_seen = 0;
  };

  // ---- graph.cpp

  void refuse_if_running() const;
  [[nodiscard]] bool contains(const graph_state& other) const;
  [[nodiscard]] bool has_edge(const graph_node& from, const graph_node& to);
  [[nodiscard]] graph_node& prepare_node(std::string_view name, source_line where, node_kind kind);
  void caption_next(const caption& given);
  void commit(graph_node& node) noexcept;
  void note_changed(graph_node& node) noexcept {
    if (!std::exchange(node.changed, true)) node.more = std::exchange(changed_, &node);
  }

  // ---- graph_remove.cpp

  void note_removal() noexcept;
  void sweep();

  // ---- graph_check.cpp. Each returns why the graph cannot run, or nothing.

  [[nodiscard]] std::string plan();
  [[nodiscard]] std::string plan_with_nested();
  [[nodiscard]] std::string describe_cycle() const;

  // ---- graph_run.cpp

  // The nodes that count `node` among their predecessors.
  [[nodiscard]] node_span followers(const graph_node& node) const noexcept {
    if (branches_) [[unlikely]]
      return branches_->followers(node);
    return node.successors();
  }
  [[nodiscard]] graph_node* arm_all() noexcept;
  [[nodiscard]] graph_node* arm_changed() noexcept;
  void run_from(graph_node* ready, halt& stop) noexcept;
  [[nodiscard]] bool is_passed_over(const graph_node& node) const noexcept {
    return branches_ && !branches_->is_led_to(node);
  }
  [[nodiscard]] bool visit(graph_node& node, halt& stop) noexcept;
  [[nodiscard]] bool call(graph_node& node, halt& stop) noexcept;
  void run_as_node(nested_graph& nested, halt& stop) const;
  void recover() noexcept;
  void record_start(const graph_node* ready) const noexcept;

  arena arena_;
  std::vector<graph_node*> nodes_;
  std::vector<caption> captions_;  // as far as the last node with a name, or added in a recording
  std::vector<graph_node*> spare_nodes_;  // removed and swept
  std::unordered_map<const graph_node*, errand> errands_;
  std::list<nested_graph> nested_;
  std::unordered_map<node_index, successor_set> hubs_;  // filled by `has_edge`
  std::uint64_t version_ = 0;                           // counts edits and marks
  graph_node* changed_ = nullptr;
  std::size_t removed_ = 0;  // among `nodes_`
  bool needs_sweep_ = false;
  bool has_destructors_ = false;
  bool has_conditions_ = false;
  bool may_have_cycle_ = false;  // some edge does not lead to a node that was added later

  bool is_planned_ = false;
  std::uint64_t planned_in_ = 0;                    // the last round of an outer graph
  graph_state* planned_for_ = nullptr;              // in that round: the graph around it
  std::list<nested_graph>::iterator next_to_plan_;  // and how far the round has come in it
  std::vector<graph_node*> roots_;                  // before a plan, it may hold other nodes too
  std::unique_ptr<branch_plan> branches_;           // only if there are conditions

  atomic<bool> is_nested_{false};  // ever; threads that edit two outer graphs may both set it
  run_lock lock_;

  // ---- For the run that is under way.
  flow* flow_ = nullptr;
  run_lock* outermost_lock_ = nullptr;  // of the graph whose `run` was called
  unsigned levels_short_of_stack_ = 0;  // this graph, and those right around it
};

}  // namespace filch::detail

// What a graph holds. Its members are defined by job: graph.cpp (building), graph_check.cpp (what
// is refused), graph_run.cpp (running) and graph_dot.cpp (drawing).
#pragma once

#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "filch/detail/function_ref.hpp"
#include "flow/branch_plan.hpp"
#include "flow/flow.hpp"
#include "flow/graph_node.hpp"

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

  [[nodiscard]] std::size_t size() const noexcept { return nodes_.size(); }
  [[nodiscard]] caption caption_of(const graph_node& node) const noexcept {
    return node.index < captions_.size() ? captions_[node.index] : caption{};
  }
  // The name or, for a node that has none, its number.
  [[nodiscard]] std::string label_of(const graph_node& node) const;

  // ---- graph_run.cpp

  // `refusal` says why, if the status is `invalid_argument`.
  [[nodiscard]] status run(run_extent extent, const std::stop_token& stop, std::string& refusal);

  // ---- graph_dot.cpp

  // Nodes are numbered from `next_id`.
  void write_dot(std::string& out, std::size_t& next_id) const;

 private:
  friend class node_runner;

  // Holds the graph for one run.
  class claim {
   public:
    explicit claim(graph_state& graph);
    ~claim() { graph_.is_running_.store(false, release); }  // to the next claim
    claim(const claim&) = delete;
    claim& operator=(const claim&) = delete;

   private:
    graph_state& graph_;
  };

  struct destructor {
    void (*destroy)(void*) noexcept;
    void* callable;
  };
  struct nested_graph {
    // Whether `inner` has been edited or marked since the last call.
    bool catch_up() noexcept { return std::exchange(version, inner->version_) != inner->version_; }

    graph_node* node;
    std::shared_ptr<graph_state> inner;
    std::uint64_t version = 0;
    bool changed_in_run = false;  // nodes run at once, so the graph counts this when they are done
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

  // ---- graph_check.cpp. Each returns why the graph cannot run, or nothing.

  [[nodiscard]] std::string plan();
  [[nodiscard]] std::string plan_with_nested();
  [[nodiscard]] std::string plan_with_nested(std::uint64_t round);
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
  static void run_as_node(nested_graph& nested, halt& stop);
  void recover() noexcept;
  void record_start(const graph_node* ready) const noexcept;

  arena arena_;
  std::vector<graph_node*> nodes_;
  std::vector<caption> captions_;  // as far as the last node with a name, or added in a recording
  std::vector<destructor> destructors_;
  std::list<nested_graph> nested_;
  std::unordered_map<node_index, successor_set> hubs_;  // filled by `has_edge`
  std::uint64_t version_ = 0;                           // counts edits and marks
  graph_node* changed_ = nullptr;
  bool has_conditions_ = false;
  bool may_have_cycle_ = false;  // some edge does not lead to a node that was added later

  bool is_planned_ = false;
  std::uint64_t planned_in_ = 0;           // the last round of an outer graph
  std::vector<graph_node*> roots_;         // before a plan, it may hold other nodes too
  std::unique_ptr<branch_plan> branches_;  // only if there are conditions

  atomic<bool> is_nested_{false};  // ever; threads that edit two outer graphs may both set it
  atomic<bool> is_running_{false};
  flow* flow_ = nullptr;
};

}  // namespace filch::detail

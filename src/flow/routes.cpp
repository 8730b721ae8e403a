// Edges with the same gates make one question. A search answers 64 questions at once, with a bit
// for each. It goes back from their gates and edges, but only until every path from an edge has met
// the way to its gates, or has no condition left before it. In most graphs that is a few nodes.
#include "flow/routes.hpp"

#include <algorithm>
#include <queue>

namespace filch::detail {
namespace {

class route_finder {
 public:
  route_finder(node_span nodes, const loop_nest& nest)
      : nodes_(nodes), edges_(nest.edges), marks_(nodes.size()), is_route_(edges_.size(), true) {
    for (std::size_t i = 0; i < edges_.size(); ++i) {
      if (edges_[i].leads_back) continue;
      marks_[edges_[i].to].edges_in.push_back(i);
      ++marks_[edges_[i].from].edges_out;
    }
    sort_nodes();
  }

  std::optional<std::vector<bool>> find() && {
    for (const node_index node : last_first_) ask_about_edges_into(node);
    for (std::span<const question> rest = questions_; !rest.empty();) {
      const auto batch = rest.first(std::min(rest.size(), batch_size));
      answer(batch);
      if (steps_ > most_steps) return std::nullopt;
      rest = rest.subspan(batch.size());
    }
    return std::move(is_route_);
  }

 private:
  using bits = std::uint64_t;
  static constexpr std::size_t batch_size = 64;
  // A search takes a step for each node and edge at most, and a question needs three of them. So
  // this is enough for any graph with 200,000 of both together.
  static constexpr std::uint64_t most_steps = std::uint64_t{1} << 28;
  static constexpr node_index none = UINT32_MAX;

  struct question {
    std::vector<node_index> gates;
    std::vector<std::size_t> edges;
  };

  struct findings {
    bits on_way = 0;    // it is a gate, or leads to one
    bits sought = 0;    // it leads to an edge in question, by nodes that are off the way
    bits branches = 0;  // what follows it is on another branch
  };

  struct node_marks {
    std::vector<std::size_t> edges_in;  // without those that lead back
    std::size_t edges_out = 0;
    node_index height = 0;           // less than that of each predecessor
    node_index own_question = none;  // whose only gate it is
    bool is_conditional = false;     // it is a condition, or follows one
    findings found;                  // all 0, unless the present search has reached it
  };

  bool is_condition(node_index node) const { return nodes_[node]->kind == node_kind::condition; }
  node_marks& source_of(std::size_t edge) { return marks_[edges_[edge].from]; }

  void sort_nodes() {
    for (node_index node = 0; node < marks_.size(); ++node) {
      if (marks_[node].edges_out == 0) last_first_.push_back(node);
    }
    for (node_index height = 0; height < last_first_.size(); ++height) {
      node_marks& node = marks_[last_first_[height]];
      node.height = height;
      for (const std::size_t edge : node.edges_in) {
        if (--source_of(edge).edges_out == 0) last_first_.push_back(edges_[edge].from);
      }
    }
    for (std::size_t height = last_first_.size(); height-- != 0;) {
      node_marks& node = marks_[last_first_[height]];
      node.is_conditional = is_condition(last_first_[height]);
      for (const std::size_t edge : node.edges_in) {
        node.is_conditional |= source_of(edge).is_conditional;
      }
    }
  }

  void ask_about_edges_into(node_index node) {
    question asked;
    for (const std::size_t edge : marks_[node].edges_in) {
      if (is_condition(edges_[edge].from)) {
        asked.gates.push_back(edges_[edge].from);
      } else if (edges_[edge].side_of != loop_nest::no_loop) {
        ask({{edges_[edge].side_of}, {edge}});
      } else {
        asked.edges.push_back(edge);
      }
    }
    if (!asked.gates.empty()) ask(std::move(asked));
  }

  void ask(question asked) {
    for (const std::size_t edge : asked.edges) is_route_[edge] = false;
    std::erase_if(asked.edges, [&](std::size_t edge) { return !source_of(edge).is_conditional; });
    if (asked.edges.empty()) return;
    if (asked.gates.size() == 1) {
      node_index& same = marks_[asked.gates.front()].own_question;
      if (same != none) {
        for (const std::size_t edge : asked.edges) questions_[same].edges.push_back(edge);
        return;
      }
      same = static_cast<node_index>(questions_.size());
    }
    questions_.push_back(std::move(asked));
  }

  void reach(node_marks& node, bits on_way, bits sought) {
    if (!node.is_conditional || (on_way | sought) == 0) return;
    if ((node.found.on_way | node.found.sought) == 0) frontier_.push(node.height);
    if (sought != 0) ceiling_ = std::max(ceiling_, node.height);
    node.found.on_way |= on_way;
    node.found.sought |= sought;
  }

  // A node is taken after all its successors that the search reaches, so its bits are complete.
  std::vector<node_index> search_back() {
    std::vector<node_index> reached;
    for (; !frontier_.empty(); ++steps_) {
      node_marks& node = marks_[reached.emplace_back(last_first_[frontier_.top()])];
      frontier_.pop();
      node.found.sought &= ~node.found.on_way;
      if (node.found.sought == 0 && node.height >= ceiling_) continue;
      for (const std::size_t edge : node.edges_in) {
        reach(source_of(edge), node.found.on_way, node.found.sought);
      }
      steps_ += node.edges_in.size();
    }
    return reached;
  }

  void answer(std::span<const question> batch) {
    ceiling_ = 0;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      for (const node_index gate : batch[i].gates) reach(marks_[gate], bits{1} << i, 0);
      for (const std::size_t edge : batch[i].edges) reach(source_of(edge), 0, bits{1} << i);
    }
    std::vector<node_index> reached = search_back();
    std::ranges::reverse(reached);
    for (const node_index each : reached) {
      findings& found = marks_[each].found;
      if (found.sought != 0) {
        for (const std::size_t edge : marks_[each].edges_in) {
          found.branches |= source_of(edge).found.branches & found.sought;
        }
      }
      if (is_condition(each)) found.branches |= found.on_way;
    }
    for (std::size_t i = 0; i < batch.size(); ++i) {
      for (const std::size_t edge : batch[i].edges) {
        is_route_[edge] = (source_of(edge).found.branches >> i & 1) != 0;
      }
    }
    for (const node_index node : reached) marks_[node].found = {};
  }

  node_span nodes_;
  const std::vector<loop_nest::edge>& edges_;
  std::vector<node_marks> marks_;
  std::vector<node_index> last_first_;  // by height
  std::vector<question> questions_;     // those that lie close together are neighbours
  std::vector<bool> is_route_;
  std::uint64_t steps_ = 0;

  std::priority_queue<node_index, std::vector<node_index>, std::greater<>> frontier_;  // heights
  node_index ceiling_ = 0;  // the height of the highest node that is sought
};

}  // namespace

std::optional<std::vector<bool>> find_routes(node_span nodes, const loop_nest& nest) {
  return route_finder(nodes, nest).find();
}

}  // namespace filch::detail

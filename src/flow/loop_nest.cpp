#include "flow/loop_nest.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace filch::detail {
namespace {

class nest_builder {
 public:
  explicit nest_builder(node_span nodes)
      : nodes_(nodes), first_edge_(nodes.size() + 1), marks_(nodes.size()) {
    each_distinct_edge(nodes, [this](const graph_node& from, const graph_node& to, std::size_t) {
      nest_.edges.push_back({from.index, to.index});
      ++first_edge_[from.index + 1];
    });
    std::partial_sum(first_edge_.begin(), first_edge_.end(), first_edge_.begin());
  }

  std::optional<loop_nest> build() && {
    region whole{std::vector<node_index>(nodes_.size())};
    std::iota(whole.members.begin(), whole.members.end(), node_index{0});
    for (unsplit_.push_back(std::move(whole)); !unsplit_.empty();) {
      const region next = std::move(unsplit_.back());
      unsplit_.pop_back();
      if (next.depth > loop_nest::deepest) return std::nullopt;
      split(next);
    }
    return std::move(nest_);
  }

 private:
  static constexpr node_index none = UINT32_MAX;

  // The whole graph, or one loop.
  struct region {
    std::vector<node_index> members;
    node_index head = none;
    node_index end = none;
    std::size_t depth = 0;
  };

  // A component of the region being split: one node, or a loop.
  struct component {
    node_index first = none;
    node_index last = none;
    bool is_loop = false;
    bool has_follower = false;
  };

  struct node_marks {
    node_index region_end = none;  // of the innermost region that has been found to hold the node
    node_index component = none;
    node_index visit = 0;
    node_index lowest = 0;
    bool is_entered = false;  // by an edge from outside its component
  };

  std::span<loop_nest::edge> edges_from(node_index node) {
    return {nest_.edges.data() + first_edge_[node], nest_.edges.data() + first_edge_[node + 1]};
  }

  bool is_within(const region& part, const loop_nest::edge& edge) const {
    return marks_[edge.to].region_end == part.end && edge.to != part.head;
  }

  template <class Visit>
  void each_edge_within(const region& part, const Visit& visit) {
    for (const node_index member : part.members) {
      for (loop_nest::edge& edge : edges_from(member)) {
        if (edge.to == part.head) edge.leads_back = true;
        if (is_within(part, edge)) visit(edge, marks_[member].component, marks_[edge.to].component);
      }
    }
  }

  // Tarjan's algorithm, with a stack of its own. Returns the number of components.
  node_index find_components(const region& part) {
    node_index visits = 0;
    node_index found = 0;
    std::vector<node_index> open;
    std::vector<std::pair<node_index, std::span<loop_nest::edge>>> path;
    const auto descend = [&](node_index node) {
      marks_[node].visit = marks_[node].lowest = ++visits;
      open.push_back(node);
      path.emplace_back(node, edges_from(node));
    };
    for (const node_index root : part.members) {
      if (marks_[root].visit == 0) descend(root);
      while (!path.empty()) {
        auto& [node, untried] = path.back();
        node_marks& mine = marks_[node];
        if (untried.empty()) {
          if (mine.lowest == mine.visit) {
            for (; mine.component == none; open.pop_back()) marks_[open.back()].component = found;
            ++found;
          }
          path.pop_back();
          continue;
        }
        const node_marks& next = marks_[untried.front().to];
        const bool counts = is_within(part, untried.front()) && next.component == none;
        if (counts && next.visit == 0) {
          descend(untried.front().to);  // the edge is tried again on the way back
          continue;
        }
        if (counts) mine.lowest = std::min(mine.lowest, next.lowest);
        untried = untried.subspan(1);
      }
    }
    return found;
  }

  // The least is a loop's head.
  auto rank_as_head(node_index node) const { return std::pair(!marks_[node].is_entered, node); }

  void split(const region& part) {
    for (const node_index member : part.members) marks_[member] = {.region_end = part.end};
    std::vector<component> parts(find_components(part));
    each_edge_within(part, [&](const loop_nest::edge& edge, node_index from, node_index to) {
      if (from != to) {
        parts[from].has_follower = marks_[edge.to].is_entered = true;
      } else {
        parts[from].is_loop = true;
      }
    });
    for (const node_index member : part.members) {
      node_index& head = parts[marks_[member].component].first;
      if (head == none || rank_as_head(member) < rank_as_head(head)) head = member;
    }

    const std::size_t first_region = unsplit_.size();
    const std::size_t first_end = nodes_.size() + nest_.heads.size();
    for (component& each : parts) {
      each.last = each.first;
      if (each.is_loop) {
        each.last = static_cast<node_index>(nodes_.size() + nest_.heads.size());
        nest_.heads.push_back(each.first);
        unsplit_.push_back({{}, each.first, each.last, part.depth + 1});
      }
      if (!each.has_follower && part.end != none) nest_.order.push_back({each.last, part.end});
    }
    for (const node_index member : part.members) {
      const component& home = parts[marks_[member].component];
      if (home.is_loop) unsplit_[first_region + home.last - first_end].members.push_back(member);
    }
    each_edge_within(part, [&](loop_nest::edge& edge, node_index from, node_index to) {
      if (from == to) return;
      nest_.order.push_back({parts[from].last, parts[to].first});
      if (edge.to != parts[to].first) edge.side_of = parts[to].first;
    });
  }

  node_span nodes_;
  std::vector<std::size_t> first_edge_;
  std::vector<node_marks> marks_;
  std::vector<region> unsplit_;
  loop_nest nest_;
};

}  // namespace

std::optional<loop_nest> loop_nest::of(node_span nodes) { return nest_builder(nodes).build(); }

}  // namespace filch::detail

// What docs/how-to/graphs.md says that a graph does, on one thread and with no thought for speed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace filch::test {

class branch_model {
 public:
  // Returns the choice, if the node is a condition.
  using caller = std::function<std::size_t(std::size_t node)>;

  void add(bool is_condition) {
    nodes_.push_back({.is_condition = is_condition});
    is_edited_ = true;
  }

  // False, and no edge, if it would close a cycle with no condition on it.
  bool link(std::size_t from, std::size_t to) {
    const auto is_plain = [&](const edge& each) { return !nodes_[each.from].is_condition; };
    if (!nodes_[from].is_condition && after({to}, is_plain)[from]) return false;
    if (std::ranges::count(nodes_[from].out, to, &edge::to) != 0) return true;
    nodes_[from].out.push_back({from, to});
    nodes_[to].is_changed = is_edited_ = true;
    return true;
  }

  void mark_changed(std::size_t index) { nodes_[index].is_changed = true; }

  [[nodiscard]] std::size_t successors(std::size_t index) const { return nodes_[index].out.size(); }

  [[nodiscard]] bool is_in_loop(std::size_t index) const { return nodes_[index].is_in_loop; }

  void run(bool runs_all, const caller& call) {
    if (std::exchange(is_edited_, false)) {
      plan();
      runs_all = runs_all || std::ranges::any_of(nodes_, &node::is_condition);
    }
    const flags is_due =
        after(where([&](std::size_t i) { return runs_all || nodes_[i].is_changed; }),
              [](const edge&) { return true; });
    for (node& each : nodes_) each.is_led_to = true, each.is_changed = false;
    each_edge([&](const edge& each) { nodes_[each.to].is_led_to &= each.leads_back; });
    each_edge([&](edge& each) {
      each.is_taken = each.is_taken && !is_due[each.from];
      nodes_[each.to].is_led_to |= each.is_taken;
    });
    for (const block& each : blocks_) {
      if (is_due[each.head]) run(each, call);
    }
  }

 private:
  using list = std::vector<std::size_t>;
  using flags = std::vector<bool>;

  struct edge {
    std::size_t from = 0;
    std::size_t to = 0;
    bool leads_back = false;
    list gates{};
    bool counts = true;
    bool is_taken = true;  // with no conditions, a new edge needs no new run of its source
  };
  struct node {
    bool is_condition = false;
    std::vector<edge> out{};
    bool is_changed = true;
    bool is_in_loop = false;
    bool is_led_to = false;
  };
  // One node, or a loop with its body in order.
  struct block {
    std::size_t head = 0;
    std::vector<block> body;
  };

  template <class Visit>
  void each_edge(const Visit& visit) {
    for (node& each : nodes_) std::ranges::for_each(each.out, visit);
  }

  template <class Test>
  [[nodiscard]] list where(const Test& test) const {
    list found;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (test(i)) found.push_back(i);
    }
    return found;
  }

  // The nodes of `open`, and all that they lead to by edges which `may_take` allows.
  template <class Test>
  [[nodiscard]] flags after(list open, const Test& may_take) const {
    flags found(nodes_.size());
    while (!open.empty()) {
      const std::size_t next = open.back();
      open.pop_back();
      if (found[next]) continue;
      found[next] = true;
      for (const edge& each : nodes_[next].out) {
        if (may_take(each)) open.push_back(each.to);
      }
    }
    return found;
  }

  [[nodiscard]] std::vector<flags> paths_within(const flags& region) const {
    std::vector<flags> leads(nodes_.size());
    for (const std::size_t i : where([&](std::size_t j) { return region[j]; })) {
      leads[i] = after({i}, [&](const edge& each) { return region[each.to] && !each.leads_back; });
    }
    return leads;
  }

  // Whatever comes earlier leads to more.
  std::vector<block> blocks_of(const flags& region) {
    const std::vector<flags> leads = paths_within(region);
    list members = where([&](std::size_t i) { return region[i]; });
    list later(nodes_.size());
    for (const std::size_t i : members) {
      later[i] = where([&](std::size_t j) { return leads[i][j]; }).size();
    }
    std::ranges::sort(members, std::greater<>(), [&](std::size_t i) { return later[i]; });
    std::vector<block> blocks;
    for (const std::size_t first : members) {
      flags part(nodes_.size());
      for (const std::size_t i : members) part[i] = leads[first][i] && leads[i][first];
      if (std::ranges::find(part, true) - part.begin() == static_cast<std::ptrdiff_t>(first)) {
        blocks.push_back(block_of(part, first, region));
      }
    }
    return blocks;
  }

  block block_of(const flags& part, std::size_t first, const flags& region) {
    const auto enters = [&](const edge& each) {
      return region[each.from] && !part[each.from] && part[each.to] && !each.leads_back;
    };
    std::size_t head = SIZE_MAX;
    each_edge([&](const edge& each) { head = enters(each) ? std::min(head, each.to) : head; });
    if (head == SIZE_MAX) head = first;
    bool is_loop = false;
    each_edge([&](edge& each) {
      if (enters(each) && each.to != head) each.gates = {head};
      if (part[each.from] && each.to == head && !each.leads_back) each.leads_back = is_loop = true;
    });
    if (!is_loop) return {head, {}};
    for (std::size_t i = 0; i < nodes_.size(); ++i) nodes_[i].is_in_loop |= part[i];
    return {head, blocks_of(part)};
  }

  void plan() {
    each_edge([](edge& each) { each.leads_back = false, each.gates.clear(); });
    const flags all(nodes_.size(), true);
    blocks_ = blocks_of(all);
    const std::vector<flags> leads = paths_within(all);
    std::vector<list> choosers(nodes_.size());
    each_edge([&](const edge& each) {
      if (nodes_[each.from].is_condition && !each.leads_back)
        choosers[each.to].push_back(each.from);
    });
    each_edge([&](edge& each) {
      if (each.gates.empty()) each.gates = choosers[each.to];
      each.counts = nodes_[each.from].is_condition || each.leads_back || each.gates.empty() ||
                    is_from_another_branch(each, leads);
    });
  }

  [[nodiscard]] bool is_from_another_branch(const edge& asked,
                                            const std::vector<flags>& leads) const {
    const auto is_on_way = [&](std::size_t i) {
      return std::ranges::any_of(asked.gates, [&](std::size_t gate) { return leads[i][gate]; });
    };
    const list turns = where([&](std::size_t i) { return nodes_[i].is_condition && is_on_way(i); });
    return after(turns, [&](const edge& each) {
      return !each.leads_back && !is_on_way(each.to);
    })[asked.from];
  }

  void run(const block& part, const caller& call) {
    node& head = nodes_[part.head];
    if (!part.body.empty()) {
      do {
        for (const block& each : part.body) run(each, call);
      } while (head.is_led_to);
    } else if (std::exchange(head.is_led_to, false)) {
      const std::size_t choice = call(part.head);
      for (std::size_t i = 0; i < head.out.size(); ++i) {
        edge& out = head.out[i];
        if (head.is_condition ? i == choice : out.counts)
          out.is_taken = nodes_[out.to].is_led_to = true;
      }
    }
  }

  std::vector<node> nodes_;
  std::vector<block> blocks_;
  bool is_edited_ = false;
};

}  // namespace filch::test

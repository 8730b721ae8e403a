// Workloads of tiny steps that depend on each other. An adapter provides:
//
//   graph                                    a type made from (shape, body), with run(), which
//                                            calls body(i) for each node after its predecessors
//   pipeline(tokens, count, middle, last)    last(middle(i)) for each i below count, `middle` in
//                                            parallel and `last` in order
//   chain(links, step)                       if it can: applies `step` to 0 that many times, each
//                                            time in a continuation of the last
//   awaits(count)                            if it can: adds up 0 to count - 1, awaiting a
//                                            coroutine for each
#pragma once

#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "workloads/forks.hpp"
#include "workloads/slices.hpp"

namespace bench {

/// The edges of a graph. Each leads from a lower number to a higher.
class shape {
 public:
  using nodes = std::vector<std::size_t>;

  shape(std::size_t size, nodes (*predecessors)(std::size_t node, std::size_t size)) {
    for (std::size_t node = 0; node < size; ++node) {
      for (const std::size_t earlier : node == 0 ? nodes{} : predecessors(node, size)) {
        sources_.push_back(static_cast<std::uint32_t>(earlier));
      }
      starts_.push_back(static_cast<std::uint32_t>(sources_.size()));
    }
  }

  std::size_t size() const { return starts_.size() - 1; }

  std::span<const std::uint32_t> before(std::size_t node) const {
    return {sources_.data() + starts_[node], sources_.data() + starts_[node + 1]};
  }

  // The predecessors of any node but 0, which is the one node that has none.

  static nodes chain(std::size_t node, std::size_t /*size*/) { return {node - 1}; }
  static nodes tree(std::size_t node, std::size_t /*size*/) { return {(node - 1) / 2}; }

  static nodes wavefront(std::size_t node, std::size_t size) {
    const auto width = static_cast<std::size_t>(std::sqrt(static_cast<double>(size)));
    if (node < width) return {node - 1};
    return node % width == 0 ? nodes{node - width} : nodes{node - 1, node - width};
  }

  static nodes random(std::size_t node, std::size_t /*size*/) {
    nodes drawn(1 + (churn(node, 3) >> 62));
    for (std::size_t i = 0; i < drawn.size(); ++i) drawn[i] = (churn(4 * node + i, 4) >> 32) % node;
    std::ranges::sort(drawn);
    drawn.erase(std::unique(drawn.begin(), drawn.end()), drawn.end());
    return drawn;
  }

 private:
  std::vector<std::uint32_t> starts_{0};
  std::vector<std::uint32_t> sources_;
};

/// Each node adds up the values of its predecessors, so one that ran early or twice shows.
template <class Peer>
class graph_job final : public job {
 public:
  graph_job(setup wanted, shape::nodes (*predecessors)(std::size_t, std::size_t), bool rebuilds)
      : shape_(wanted.size, predecessors), values_(wanted.size), rebuilds_(rebuilds) {
    // Whether a freed graph's pages go back to the system is an accident of the heap's layout, and
    // would double the time of those it happens to.
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    mallopt(M_MMAP_THRESHOLD, 1 << 24);
  }

  void call() override {
    if (!graph_) graph_.emplace(shape_, [this](std::size_t node) noexcept { visit(node); });
    graph_->run();
    if (rebuilds_) graph_.reset();
    for (u64& value : values_) total_ += std::exchange(value, 0);
  }

  u64 collect(u64 /*calls*/) override { return std::exchange(total_, 0); }

 private:
  void visit(std::size_t node) {
    u64 sum = 1;
    for (const std::uint32_t earlier : shape_.before(node)) sum += values_[earlier];
    values_[node] += sum;
  }

  const shape shape_;
  aligned_vector<u64> values_;
  const bool rebuilds_;
  std::optional<typename Peer::graph> graph_;
  u64 total_ = 0;
};

inline constexpr auto tiny_step = [](u64 x) noexcept { return (x ^ (x >> 7)) * 3 + 1; };

template <class Peer, std::size_t steps>
u64 run_pipeline(u64 count) {
  constexpr std::size_t tokens = 16;
  padded<u64> hash;
  const auto middle = [](u64 x) { return steps == 0 ? tiny_step(x) : churn(x, steps); };
  Peer::pipeline(tokens, count, middle, [&hash](u64 x) { hash.value = hash.value * 31 + x; });
  return hash.value;
}

template <class Peer>
void add_flows(catalog& workloads) {
  for (const auto& [name, predecessors] : {std::pair{"chain", &shape::chain},
                                           {"wavefront", &shape::wavefront},
                                           {"tree", &shape::tree},
                                           {"random", &shape::random}}) {
    workloads[std::string("graph-") + name] = maker<graph_job<Peer>>(predecessors, true);
    workloads[std::string("rerun-") + name] = maker<graph_job<Peer>>(predecessors, false);
  }
  workloads["pipeline"] = maker<function_job>(&run_pipeline<Peer, 0>);
  workloads["pipeline-1us"] = maker<function_job>(&run_pipeline<Peer, 620>);
  if constexpr (requires { Peer::chain(1, tiny_step); }) {
    workloads["then"] =
        maker<function_job>([](u64 links) { return Peer::chain(links, tiny_step); });
  }
  if constexpr (requires { Peer::awaits(1); }) {
    workloads["await"] = maker<function_job>(&Peer::awaits);
  }
}

}  // namespace bench

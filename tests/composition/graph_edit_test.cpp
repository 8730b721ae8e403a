// Removing edges and nodes from a graph.
#include <gtest/gtest.h>

#include <random>
#include <set>
#include <stdexcept>

#include "lettered.hpp"
#include "support/faults.hpp"

namespace filch::test {
namespace {

TEST(GraphEdit, RemovesAnEdgeWithItsRepeats) {
  lettered work("ab ab bc ca");
  EXPECT_THROW(work.run(), std::invalid_argument);
  EXPECT_TRUE(work.work.remove_edge(work.nodes['a'], work.nodes['b']));
  EXPECT_FALSE(work.work.remove_edge(work.nodes['a'], work.nodes['b']));
  EXPECT_EQ(work.run(), "bca");
  work.work.remove_edge(work.nodes['b'], work.nodes['c']);
  EXPECT_EQ(work.rerun(), "ca");
}

TEST(GraphEdit, RenumbersTheSuccessorsOfACondition) {
  lettered work("Cabd", {{'C', "1"}});
  EXPECT_EQ(work.run(), "Cb");
  work.work.remove(work.nodes['a']);
  EXPECT_EQ(work.run(), "Cd");
  work.nodes['b'].precede(work.nodes['d']);
  work.work.remove(work.nodes['C']);
  EXPECT_EQ(work.rerun(), "bd");
}

TEST(GraphEdit, DestroysTheCallableAndRefusesTheHandle) {
  ledger book;
  graph work;
  graph other;
  const graph::node kept = work.add("kept", nothing);
  for (int i = 0; i < 2000; ++i) {
    graph inner;
    inner.add([held = book.open()] {});
    const graph::node gone = i % 2 == 0 ? work.add(inner) : work.add([held = book.open()] {});
    inner = {};
    gone.precede(kept);
    EXPECT_THROW(other.remove(gone), std::invalid_argument);
    work.remove(gone);
    EXPECT_EQ(book.alive(), 0);
    work.run();
    const graph::node heir = work.add("heir", nothing);
    EXPECT_NE(heir, gone);
    EXPECT_TRUE(throws<std::invalid_argument>([&] { gone.precede(kept); }, "has been removed"));
    work.remove(heir);
  }
  EXPECT_EQ(work.size(), 1U);
  EXPECT_EQ(kept.name(), "kept");
  work.add([&] { EXPECT_THROW(work.remove(kept), std::logic_error); });
  work.run();
}

TEST(GraphEdit, DrawsWhatIsLeft) {
  graph work;
  const graph::node first = work.add(nothing);
  const graph::node gone = work.add("gone", nothing);
  first.precede(gone, work.add(nothing).succeed(gone));
  work.remove(gone);
  const std::string drawing =
      "digraph {\n  n0 [label=\"#0\"];\n  n1 [label=\"#1\"];\n  n0 -> n1;\n}\n";
  EXPECT_EQ(work.to_dot(), drawing);
  work.run();
  EXPECT_EQ(work.to_dot(), drawing);
}

// Nodes have numbers, and edges lead from a lower to a higher.
struct edited_dag {
  void edit(std::mt19937& random) {
    const std::size_t from = random() % (nodes.size() - 1);
    const std::size_t to = from + 1 + random() % (nodes.size() - from - 1);
    const auto action = random() % 16;
    for (const std::size_t i : {from, to}) {
      if (nodes[i] == graph::node{}) nodes[i] = work.add(std::to_string(i), [this, i] { call(i); });
    }
    if (action == 0) {
      work.remove(std::exchange(nodes[to], {}));
      before[to].clear();
      for (auto& each : before) each.erase(to);
    } else if (action < 5) {
      EXPECT_EQ(work.remove_edge(nodes[from], nodes[to]), before[to].erase(from) != 0);
    } else {
      nodes[from].precede(nodes[to]);
      before[to].insert(from);
    }
  }

  void call(std::size_t i) {
    for (const std::size_t earlier : before[i]) EXPECT_EQ(calls[earlier], 1);
    ++calls[i];
  }

  void run() {
    calls = {};
    work.run();
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const bool exists = nodes[i] != graph::node{};
      EXPECT_EQ(calls[i], exists ? 1 : 0);
      EXPECT_TRUE(!exists || nodes[i].name() == std::to_string(i));
    }
  }

  graph work;
  std::array<graph::node, 40> nodes;
  std::array<std::set<std::size_t>, 40> before;
  std::array<int, 40> calls{};
};

TEST(GraphEdit, AgreesWithAListOfEdges) {
  on_each_pool([] {
    std::mt19937 random(18);
    edited_dag dag;
    for (int round = 0; round < scaled(500); ++round) {
      for (auto edits = random() % 30; edits != 0; --edits) dag.edit(random);
      dag.run();
    }
  });
}

#ifdef FILCH_TEST_FAULTS
TEST(GraphEdit, ReusesMemory) {
  graph work;
  const graph::node hub = work.add(nothing);
  const auto churn = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      std::array<graph::node, 20> added;
      for (graph::node& each : added) {
        each = work.add("a name", [large = std::array<char, 1000>{}] { return large[0]; });
        hub.precede(each);
      }
      for (const graph::node each : added) work.remove(each);
    }
  };
  churn(100);
  const std::size_t before = heap_bytes();
  churn(2000);
  EXPECT_LT(heap_bytes(), before + 500'000);
}
#endif

}  // namespace
}  // namespace filch::test

// Graphs with conditions: branches, loops, their reruns and the cost of planning them.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <stdexcept>

#include "branch_model.hpp"
#include "filch/graph.hpp"
#include "lettered.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

// For a long run, set FILCH_TEST_GRAPHS.
unsigned random_graphs() {
  static const char* const wanted = std::getenv("FILCH_TEST_GRAPHS");  // NOLINT(*-mt-unsafe)
  return static_cast<unsigned>(wanted != nullptr ? std::stoi(wanted) : scaled(2000));
}

// A random graph beside its model. Each call mixes in the digests of the node's neighbours, which
// are plain, so a wrong order is a wrong digest and also a race.
class random_branches {
 public:
  random_branches(unsigned seed, std::size_t size) : random_(seed), reach_(2 + random_() % size) {
    for (std::size_t i = 0; i < size; ++i) add_node();
    for (std::size_t i = size + random_() % (2 * size); i != 0; --i) add_edge();
  }

  void play(int rounds) {
    for (; rounds != 0; --rounds) {
      if (random_() % 8 == 0) add_node();
      if (random_() % 4 == 0) add_edge();
      for (auto marks = random_() % 3; marks != 0; --marks) {
        const std::size_t node = random_() % nodes_.size();
        bodies_[node].mark_changed();
        model_.mark_changed(node);
      }
      run(random_() % 3 == 0, random_() % 3 == 0);
    }
  }

 private:
  struct tally {
    std::uint64_t calls = 0;
    std::uint64_t digest = 0;
    bool operator==(const tally&) const = default;
  };

  void add_node() {
    const std::size_t node = nodes_.size();
    const auto body = [this, node] {
      if (node == failing_ && seen_[node].calls == failing_call_) {
        if (node % 2 == 0) throw failure{1};
        stop_.request_stop();
      }
      return call(node, seen_);
    };
    const auto kind = random_() % 8;
    graph inner;
    bodies_.push_back(kind < 3 ? work_.add_condition(body) : (kind == 3 ? inner : work_).add(body));
    nodes_.push_back(kind == 3 ? work_.add(inner) : bodies_.back());
    neighbours_.emplace_back();
    model_.add(kind < 3);
  }

  // Most edges lead a little way on in an order that is not that of adding.
  void add_edge() {
    const std::size_t size = nodes_.size();
    const std::size_t first = random_() % size;
    const std::size_t second = std::min(first + 1 + random_() % reach_, size - 1);
    const auto shuffled = [size](std::size_t i) { return (i ^ 5) < size ? i ^ 5 : i; };
    std::size_t from = shuffled(first);
    std::size_t to = shuffled(second);
    if (random_() % (4 + reach_ % 3 * size) == 0) std::swap(from, to);
    if (!model_.link(from, to)) return;
    nodes_[from].precede(nodes_[to]);
    neighbours_[from].push_back(to);
    neighbours_[to].push_back(from);
  }

  std::size_t call(std::size_t node, std::vector<tally>& all) const {
    const auto mix = [](std::uint64_t x) { return (x ^ (x >> 29)) * 0x9e3779b97f4a7c15 + 1; };
    tally& mine = all[node];
    for (const std::size_t each : neighbours_[node])
      mine.digest = mix(mine.digest + all[each].digest);
    if (++mine.calls > 5) return SIZE_MAX;
    const auto luck = static_cast<std::size_t>(mix(mix(salt_ + 8 * node + mine.calls)) >> 40);
    return luck % 16 == 0 ? SIZE_MAX
                          : luck / 16 % std::max<std::size_t>(model_.successors(node), 1);
  }

  void run(bool runs_all, bool fails) {
    salt_ = random_();
    std::vector<tally> expected(nodes_.size());
    model_.run(runs_all, [&](std::size_t node) { return call(node, expected); });

    failing_ = fails ? random_() % nodes_.size() : SIZE_MAX;
    fails = fails && expected[failing_].calls != 0;
    failing_call_ = fails ? random_() % expected[failing_].calls : 0;
    seen_.assign(nodes_.size(), {});
    stop_ = {};
    const graph_options options{.stop = stop_.get_token()};
    status result = status::cancelled;
    code_of([&] { result = runs_all ? work_.try_run(options) : work_.try_run_changed(options); });
    ASSERT_EQ(result, fails ? status::cancelled : status::done);
    if (fails) return resume(expected);
    ASSERT_TRUE(seen_ == expected) << work_.to_dot();
  }

  // No call is lost, and only a loop or an inner graph may start again.
  void resume(const std::vector<tally>& expected) {
    failing_ = SIZE_MAX;
    const std::vector<tally> before = std::exchange(seen_, std::vector<tally>(nodes_.size()));
    work_.run_changed();
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const bool is_again =
          seen_[i].calls != 0 && (model_.is_in_loop(i) || nodes_[i] != bodies_[i]);
      ASSERT_LE(before[i].calls, expected[i].calls) << i << work_.to_dot();
      ASSERT_EQ(seen_[i].calls + (is_again ? 0 : before[i].calls), expected[i].calls)
          << i << work_.to_dot();
    }
  }

  std::mt19937 random_;
  const std::size_t reach_;
  branch_model model_;
  graph work_;
  std::vector<graph::node> nodes_;
  std::vector<graph::node> bodies_;  // the same, or the one node of an inner graph
  std::vector<std::vector<std::size_t>> neighbours_;

  std::uint64_t salt_ = 0;
  std::size_t failing_ = SIZE_MAX;
  std::uint64_t failing_call_ = 0;
  std::stop_source stop_;
  std::vector<tally> seen_;
};

TEST(GraphCondition, RunsWhatItsChoiceLeadsTo) {
  struct example {
    const char* edges;
    std::map<char, std::string> choices;
    const char* log;
  };
  const std::vector<example> examples{
      {"Aab ac cz bz", {{'A', "0"}}, "Aacz"},  // branches meet again
      {"Aab ac cz bz", {{'A', "1"}}, "Abz"},
      {"Aab ac cz bz", {{'A', "2"}}, "A"},
      {"Aaab", {{'A', "1"}}, "Ab"},         // a repeated edge
      {"Aaz ab bz", {{'A', "0"}}, "Aabz"},  // `if` with no `else`
      {"Aaz ab bz", {{'A', "1"}}, "Az"},
      {"AaB az Bbz bz", {{'A', "0"}}, "Aaz"},                 // `else if` with no `else`
      {"AaB Baz az", {{'A', "1"}, {'B', "0"}}, "ABaz"},       // `if (a || b)`
      {"Aab aBz bBz Bzy", {{'A', "0"}, {'B', "1"}}, "AaBy"},  // the branches have met before B
      {"sAa Aab", {{'A', "1"}}, "sAb"},                       // an edge that only orders
      {"sb bA Abz", {{'A', "001"}}, "sbAbAbAz"},              // do, while
      {"bA Abz", {{'A', "01"}}, "bAbAz"},
      {"Abz bA", {{'A', "01"}}, "AbAz"},
      {"sA Abz bA", {{'A', "001"}}, "sAbAbAz"},  // while
      {"sA Abz bA", {{'A', "1"}}, "sAz"},
      {"sAb Abz bA", {{'A', "1"}}, "sAz"},  // entered at both: the first added is the head
      {"sbA bA Abz", {{'A', "1"}}, "sbAz"},
      {"sAc Abz bc cA", {{'A', "1"}}, "sAz"},  // an edge into its side only delays a loop
      {"AAz", {{'A', "001"}}, "AAAz"},
      {"sab ab bA Aa bz", {{'A', "01"}}, "sabAabAz"},  // edges into and out of the middle
      {"sa ab bB BbA Aaz", {{'A', "01"}, {'B', "01"}}, "sabBbBAabBbBAz"},          // nested
      {"Sab aA Abz bB Baz", {{'S', "1"}, {'A', "01"}, {'B', "0"}}, "SbBaAbBaAz"},  // two ways in
      {"Saz aA Aaz", {{'S', "1"}}, "Sz"}};  // a loop that is passed over
  on_each_pool([&] {
    for (const example& each : examples) {
      lettered work(each.edges, each.choices);
      EXPECT_EQ(work.run(), each.log) << each.edges;
      EXPECT_EQ(work.run(), each.log) << each.edges;
    }
  });
}

TEST(GraphCondition, EndsEachPassBeforeTheNext) {
  on_each_pool([] {
    lettered work("sa abc bB Bbd cd dA Aaz", {{'A', std::string(99, '0') + '1'}, {'B', "01"}});
    const std::string log = work.run();
    ASSERT_EQ(log.size(), 802U);
    for (std::size_t at = 1; at < 801; at += 8) {
      std::string pass = log.substr(at, 8);
      EXPECT_EQ(std::erase(pass, 'c'), 1U);
      EXPECT_EQ(pass + log[at + 7], "abBbBdAA");
    }
  });
}

// If only conditions have several successors, a plain walk says what must run.
TEST(GraphCondition, FollowsAnyFlowChart) {
  for (unsigned seed = 0; seed < random_graphs(); ++seed) {
    std::mt19937 random(seed);
    const std::size_t size = 2 + random() % 14;
    std::vector<std::vector<std::size_t>> exits(size);
    const auto add_exit = [&](std::size_t from, std::size_t to) {
      if (std::ranges::count(exits[from], to) == 0) exits[from].push_back(to);
    };
    for (std::size_t i = 1; i < size; ++i)
      add_exit(i - 1 - random() % std::min<std::size_t>(i, 3), i);
    for (std::size_t i = 0; i < size; ++i) {
      if (exits[i].empty() || random() % 3 == 0) add_exit(i, random() % size);
    }
    std::vector<bool> chooses(size);
    for (std::size_t i = 0; i < size; ++i) {
      chooses[i] = exits[i].size() > 1 || (exits[i][0] <= i && random() % 2 == 0);
    }
    for (std::size_t i = 0; i < size; ++i) {  // every cycle needs a condition
      std::size_t at = i;
      for (std::size_t steps = 0; steps < size && !chooses[at]; ++steps) at = exits[at][0];
      chooses[at] = true;
    }

    std::vector<std::size_t> walk{0};
    std::vector<std::size_t> choices;
    while (walk.size() < 40 || !chooses[walk.back()]) {
      const auto& ways = exits[walk.back()];
      walk.push_back(ways[choices.emplace_back(random() % ways.size())]);
    }
    choices.push_back(SIZE_MAX);

    graph chart;
    std::vector<graph::node> nodes(size);
    std::vector<std::size_t> seen;
    for (std::size_t i = 0; i < size; ++i) {
      const auto visit = [&, i] { return seen.push_back(i), choices.at(seen.size() - 1); };
      nodes[i] = chooses[i] ? chart.add_condition(visit) : chart.add(visit);
    }
    for (std::size_t i = 0; i < size; ++i) {
      for (const std::size_t next : exits[i]) nodes[i].precede(nodes[next]);
    }
    chart.run();
    ASSERT_EQ(seen, walk) << "seed " << seed;
  }
}

TEST(GraphCondition, AgreesWithASerialInterpreter) {
  for (const int threads : pool_sizes) {
    pool{threads}.run([threads] {
      for (unsigned i = 0; i < random_graphs() / 10 && !HasFailure(); ++i) {
        const unsigned seed = 10 * i + static_cast<unsigned>(threads);
        SCOPED_TRACE("seed " + std::to_string(seed));
        random_branches(seed, i % 100 == 0 ? 250 : 2 + i % 19).play(8);
      }
    });
  }
}

TEST(GraphCondition, NeedsNoStackForALongLoop) {
  const int length = scaled(50'000);
  pool small{pool_options{.threads = 1, .stack_size = 256 << 10}};
  const auto test = [&] {
    graph ring;
    int runs = 0;
    graph::node first = ring.add_condition([&] { return runs / (2 * length); });
    const graph::node again = first;
    for (int i = 0; i < length; ++i) first = ring.add([&] { ++runs; }).precede(first);
    again.precede(first);
    ring.run();
    EXPECT_EQ(runs, 2 * length);
    EXPECT_EQ(lettered("AA", {{'A', std::string(9999, '0') + '1'}}).run().size(), 10'000U);
  };
  small.submit(test).get();
}

TEST(GraphCondition, RefusesLoopsNestedPastTheLimit) {
  graph ladder;
  graph::node last = ladder.add_condition([] { return forbidden(), 0; });
  for (int i = 0; i < 1001; ++i) {
    last = ladder.add_condition([] { return forbidden(), 0; }).precede(last).succeed(last);
  }
  EXPECT_TRUE(throws<std::invalid_argument>([&] { ladder.run(); }, "1,000 deep"));
}

// Each shape would pass the limit on steps if planning it were quadratic.
TEST(GraphCondition, PlansCommonShapesInLinearTime) {
  const int size = sanitized ? 1000 : 150'000;
  int runs = 0;
  graph work;
  const auto add = [&] { return work.add([&] { ++runs; }); };
  graph::node chain = work.add(nothing);
  for (int i = 0; i < size; ++i) chain = work.add(nothing).succeed(chain);
  graph::node last = work.add(nothing);
  for (int i = 0; i < size; ++i) {  // `if` with no `else`, and each waits for the chain
    const graph::node body = add().succeed(chain);
    const graph::node check = work.add_condition([i] { return i % 2; }).succeed(last);
    last = add().succeed(body, chain);
    check.precede(body, last);
  }
  work.run();
  EXPECT_EQ(runs, size + size / 2);
}

TEST(GraphCondition, LooksOnceIntoAGraphThatIsANodeInManyPlaces) {
  int runs = 0;
  graph inner;
  inner.add([&] { ++runs; });
  graph top;
  graph around;
  around.add(top);
  for (int depth = 0; depth < 100; ++depth) {
    graph outer;
    outer.add_condition([depth] { return depth % 2; }).precede(outer.add(inner), outer.add(inner));
    inner = std::move(outer);
  }
  top.add(inner);
  around.run();
  around.run_changed();
  EXPECT_EQ(runs, 1);
}

TEST(GraphRerun, RemembersChoicesAndRepeatsWholeLoops) {
  lettered work("Aab ac bc cd dB Bcz", {{'A', "01"}, {'B', "01"}});
  EXPECT_EQ(work.run(), "AacdBcdBz");
  EXPECT_EQ(work.rerun("z"), "z");
  EXPECT_EQ(work.rerun("d"), "cdBcdBz");
  EXPECT_EQ(work.rerun("b"), "cdBcdBz");
  EXPECT_EQ(work.rerun("A"), "AbcdBcdBz");
  EXPECT_EQ(work.rerun("ab"), "bcdBcdBz");
}

TEST(GraphRerun, StartsAFailedLoopAgain) {
  lettered loop("sa ab bA Aaz", {{'A', "01"}});
  loop.failing = 'b';
  EXPECT_EQ(code_of([&] { loop.run(); }), 'b');
  loop.failing = ' ';
  EXPECT_EQ(loop.rerun(), "abAabAz");
}

TEST(GraphRerun, KeepsChoicesWhenAnEdgeIsRepeated) {
  lettered work("Aab ac", {{'A', "01"}});
  EXPECT_EQ(work.run(), "Aac");
  work.nodes['c'].mark_changed();
  work.nodes['a'].precede(work.nodes['c']);
  EXPECT_EQ(work.rerun(), "c");
}

}  // namespace
}  // namespace filch::test

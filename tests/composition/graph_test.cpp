// Graphs: order, conditions, reruns, nesting, errors and drawing.
#include "filch/graph.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <stdexcept>

#include "filch/priority.hpp"
#include "support/faults.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

void nothing() {}
void forbidden() { ADD_FAILURE() << "this node must not run"; }

template <class Body>
void on_each_pool(const Body& body) {
  for (const int size : pool_sizes) pool{size}.run(body);
}

// A graph whose nodes are letters, which they write down as they run. Capitals are conditions.
class lettered {
 public:
  // Each word of `edges` is a node and then its successors. A condition takes its choices from
  // its digits in `choices`, round and round.
  explicit lettered(std::string_view edges, std::map<char, std::string> choices = {})
      : script(std::move(choices)) {
    char from = ' ';
    for (const char letter : edges) {
      if (letter != ' ') add(letter);
      if (letter != ' ' && from != ' ') nodes[from].precede(nodes[letter]);
      if (letter == ' ' || from == ' ') from = letter;
    }
  }

  void add(char letter) {
    if (nodes.contains(letter)) return;
    const std::string name(1, letter);
    nodes[letter] = letter >= 'a' ? work.add(name, [this, letter] { note(letter); })
                                  : work.add_condition(name, [this, letter] {
                                      note(letter);
                                      std::string& next = script.at(letter);
                                      std::rotate(next.begin(), next.begin() + 1, next.end());
                                      return next.back() - '0';
                                    });
  }

  std::string run() { return log_.clear(), work.run(), log_; }

  std::string rerun(std::string_view changed = "") {
    for (const char letter : changed) nodes.at(letter).mark_changed();
    return log_.clear(), work.run_changed(), log_;
  }

  graph work;
  std::map<char, graph::node> nodes;
  std::map<char, std::string> script;
  char failing = ' ';

 private:
  void note(char letter) {
    if (letter == failing) throw failure{letter};
    const std::lock_guard lock(mutex_);
    log_ += letter;
  }

  std::mutex mutex_;
  std::string log_;
};

std::string sorted(std::string text) { return std::ranges::sort(text), text; }

// Nodes are added in a shuffled order. The counts are plain, so a missing order is also a race.
struct random_dag {
  random_dag(std::size_t size, unsigned seed) : nodes(size), before(size), runs(size), due(size) {
    std::mt19937 random(seed);
    std::vector<std::size_t> order(size);
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::shuffle(order.begin(), order.end(), random);
    for (const std::size_t i : order) {
      nodes[i] = work.add([this, i] {
        for (const std::size_t earlier : before[i]) EXPECT_EQ(runs[earlier], due[earlier]);
        ++runs[i];
      });
    }
    for (std::size_t i = 1; i < size; ++i) {
      for (auto edges = random() % 4; edges != 0; --edges) {
        nodes[i].succeed(nodes[before[i].emplace_back(random() % i)]);
      }
    }
  }

  void run() {
    for (int& each : due) ++each;
    work.run();
    EXPECT_EQ(runs, due);
  }

  void rerun(std::size_t one, std::size_t another) {
    std::vector<bool> is_due(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      is_due[i] = i == one || i == another ||
                  std::ranges::any_of(before[i], [&](std::size_t j) { return bool{is_due[j]}; });
      due[i] += is_due[i] ? 1 : 0;
    }
    nodes[one].mark_changed();
    nodes[another].mark_changed();
    work.run_changed();
    EXPECT_EQ(runs, due);
  }

  graph work;
  std::vector<graph::node> nodes;
  std::vector<std::vector<std::size_t>> before;
  std::vector<int> runs;
  std::vector<int> due;
};

TEST(Graph, RunsEachNodeOnceAfterItsPredecessors) {
  on_each_pool([] {
    for (unsigned seed = 0; seed < 20; ++seed) {
      random_dag dag(1 + seed * seed * 2, seed);
      dag.run();
      dag.rerun(seed, std::size_t{seed} * seed);
      dag.rerun(0, 0);
      dag.run();
    }
  });
}

TEST(Graph, MayBeEmptyMovedOrExtended) {
  graph first;
  first.run();
  EXPECT_TRUE(first.empty());
  std::string log;
  const graph::node a = first.add(std::string("a"), [&] { log += 'a'; });
  graph second = std::move(first);
  second.run();
  second.add([&] { log += 'b'; }).precede(a, a).precede(a);
  second.run();
  EXPECT_EQ(log, "aba");
  EXPECT_EQ(a.name(), "a");
  EXPECT_EQ(second.size(), 2U);
}

TEST(Graph, RefusesEdgesThatAreNotItsOwn) {
  graph one;
  graph other;
  const graph::node node = one.add(nothing);
  EXPECT_TRUE(throws<std::invalid_argument>([&] { node.precede(other.add(nothing)); }, "differ"));
  EXPECT_TRUE(throws<std::invalid_argument>([&] { node.precede(graph::node{}); }, "never given"));
  EXPECT_TRUE(throws<std::invalid_argument>([] { graph::node{}.mark_changed(); }, "never given"));
}

TEST(Graph, NamesACycleAndRunsNothing) {
  lettered cyclic("s ab bc cd dbe Qa");
  cyclic.work.add(forbidden);
  EXPECT_TRUE(
      throws<std::invalid_argument>([&] { cyclic.run(); }, R"(: "b" -> "c" -> "d" -> "b")"));
  EXPECT_EQ(cyclic.work.try_run_changed(), status::invalid_argument);

  graph outer;
  graph inner;
  const graph::node self = inner.add(forbidden);
  self.precede(self);
  outer.add(forbidden).precede(outer.add("in\x1b", inner));
  EXPECT_TRUE(throws<std::invalid_argument>([&] { outer.run(); }, R"(in "in?", the graph has)"));
  EXPECT_TRUE(throws<std::invalid_argument>([&] { inner.run(); }, R"("#0" -> "#0")"));
}

TEST(Graph, NeedsNoStackForALongChain) {
  const int length = scaled(1'000'000);
  pool small{pool_options{.threads = 1, .stack_size = 256 << 10}};
  const auto test = [&] {
    graph chain;
    int runs = 0;
    const graph::node last = chain.add([&] { ++runs; });
    graph::node first = last;
    for (int i = 1; i < length; ++i) first = chain.add([&] { ++runs; }).precede(first);
    chain.run();
    first.mark_changed();
    chain.run_changed();
    EXPECT_EQ(runs, 2 * length);
    last.precede(first);
    EXPECT_TRUE(throws<std::invalid_argument>([&] { chain.run(); }, "900 more"));
  };
  small.submit(test).get();
}

TEST(Graph, NeedsNoStackForALongLoop) {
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

TEST(Graph, SharesReadyNodesWhileOneIsLong) {
  pool workers{2};
  for (const int width : {2, 500}) {
    for (const int slow : {0, 1, width - 1}) {
      graph fan;
      countdown others(width - 1);
      const graph::node root = fan.add(nothing);
      for (int i = 0; i < width; ++i) {
        root.precede(fan.add([&, i] { i == slow ? others.wait() : others.arrive(); }));
      }
      EXPECT_EQ(workers.run([&] { return fan.try_run(); }), status::done);
    }
  }
}

TEST(Graph, RunsOnlyItsOwnWorkWhileItWaits) {
  pool workers{1};
  const busy_workers busy(workers);
  std::vector<future<void>> others;
  bool is_inside = true;
  graph work;
  const graph::node root = work.add(nothing);
  for (int i = 0; i < 100; ++i) {
    root.precede(work.add([&] { others.push_back(submit([&] { EXPECT_FALSE(is_inside); })); }));
  }
  workers.run([&] { work.run(); });
  is_inside = false;
  for (future<void>& each : others) each.get();
  EXPECT_EQ(others.size(), 100U);
}

TEST(Graph, NestsInItsNodesAndAcrossPools) {
  pool other{1};
  on_each_pool([&] {
    graph outer;
    std::mutex held;
    for (unsigned i = 0; i < 8; ++i) {
      outer.add([&, i] {
        const std::lock_guard lock(held);
        EXPECT_TRUE(loop_is_exact(1000));
        random_dag(50, i).run();
        other.run([i] { random_dag(50, i).run(); });
        other.submit([i] { random_dag(50, i).run(); }).get();
      });
    }
    outer.run();
  });
}

TEST(Graph, LeavesItsNodesToAPoolWithHooks) {
  thread_census census;
  pool hooked{census.options(1)};
  graph work;
  std::thread::id runner;
  work.add([&] { runner = std::this_thread::get_id(); });
  hooked.run([&] { work.run(); });
  EXPECT_EQ(runner, hooked.submit([] { return std::this_thread::get_id(); }).get());
}

TEST(Graph, RefusesToRunTwiceAtOnceOrToChangeMeanwhile) {
  graph work;
  graph::node node;
  node = work.add([&] {
    EXPECT_TRUE(throws<std::logic_error>([&] { work.run(); }, "already running"));
    on_threads(1, [&](auto) { EXPECT_TRUE(throws<std::logic_error>([&] { work.run(); })); });
    EXPECT_TRUE(throws<std::logic_error>([&] { work.add(nothing); }, "while it was running"));
    EXPECT_TRUE(throws<std::logic_error>([&] { node.precede(node); }));
    EXPECT_TRUE(throws<std::logic_error>([&] { node.mark_changed(); }));
  });
  work.run();
  work.run();
}

TEST(Graph, RethrowsOneErrorAfterWhatHadStarted) {
  pool workers{2};
  graph work;
  countdown both(2);
  std::atomic<int> ended{0};
  for (int i = 0; i < 2; ++i) {
    const auto fail = [&] { both.arrive_and_wait(), ++ended, throw failure{7}; };
    work.add(fail).precede(work.add(forbidden));
  }
  EXPECT_EQ(code_of([&] { workers.run([&] { work.run(); }); }), 7);
  EXPECT_EQ(ended, 2);
}

TEST(Graph, StopsThroughItsToken) {
  on_each_pool([] {
    std::stop_source source;
    graph inner;
    int later = 0;
    const auto stop = [&] {
      source.request_stop();
      EXPECT_TRUE(loop_is_exact(1000));
    };
    inner.add(stop).precede(inner.add([&] { ++later; }));
    graph work;
    work.add("inner", inner).precede(work.add([&] { later += 10; }));
    EXPECT_THROW(work.run({.stop = source.get_token()}), cancelled);
    EXPECT_EQ(work.try_run({.stop = source.get_token()}), status::cancelled);
    EXPECT_EQ(graph().try_run({.stop = source.get_token()}), status::cancelled);
    EXPECT_EQ(later, 0);
    work.run_changed();
    EXPECT_EQ(later, 11);
  });
}

TEST(Graph, KeepsEachCallableUntilItIsDestroyed) {
  struct alignas(256) wide {
    ledger::entry held;
  };
  struct brittle {
    brittle() = default;
    brittle(const brittle&) { throw failure{3}; }
    void operator()() const {}
  };
  ledger book;
  {
    graph work;
    int seen = 0;
    EXPECT_EQ(code_of([&] { work.add("never", brittle{}); }), 3);
    const graph::node node = work.add([&seen, calls = 0, own = wide{book.open()}]() mutable {
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&own) % 256, 0U);
      seen = ++calls;
    });
    work.add_condition([held = book.open()] { return schedule::fixed; });
    work.run();
    work.run();
    EXPECT_EQ(seen, 2);
    EXPECT_EQ(node.name(), "");
    EXPECT_EQ(book.alive(), 2);
  }
  EXPECT_EQ(book.alive(), 0);
}

TEST(Graph, RunsInItsCallersMode) {
  pool workers{2};
  graph work;
  countdown both(2);
  for (int i = 0; i < 2; ++i) {
    work.add([&] {
      both.arrive_and_wait();
      EXPECT_EQ(std::fegetround(), FE_UPWARD);
      EXPECT_EQ(current_priority(), priority::low);
    });
  }
  workers.try_start();
  std::fesetround(FE_UPWARD);
  workers.run([&] { with_priority(priority::low, [&] { work.run(); }); });
  std::fesetround(FE_TONEAREST);
}

TEST(Graph, RunsAnotherAsANode) {
  lettered inner("ab");
  std::string log;
  graph outer;
  {
    graph middle;
    middle.add("inner", inner.work).precede(middle.add([&] { log += 'm'; }));
    EXPECT_TRUE(throws<std::invalid_argument>([&] { inner.work.add("", middle); }, "of itself"));
    const graph::node once = outer.add("once", middle);
    once.precede(outer.add("twice", std::move(middle)));
  }
  int unrelated = 0;
  outer.add([&] { ++unrelated; });
  outer.run();
  outer.run_changed();
  EXPECT_EQ(log, "mm");
  inner.nodes['b'].mark_changed();
  outer.run_changed();
  EXPECT_EQ(log, "mmmm");
  EXPECT_EQ(unrelated, 1);
  inner.failing = 'b';
  EXPECT_EQ(code_of([&] { outer.run(); }), 'b');
  EXPECT_EQ(log, "mmmm");
}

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
      {"sAa Aab", {{'A', "1"}}, "sAb"},           // an edge that only orders
      {"sb bA Abz", {{'A', "001"}}, "sbAbAbAz"},  // do, while
      {"Abz bA", {{'A', "01"}}, "bAbAz"},
      {"sA Abz bA", {{'A', "001"}}, "sAbAbAz"},  // while
      {"sA Abz bA", {{'A', "1"}}, "sAz"},
      {"sAb Abz bA", {{'A', "1"}}, "sbAz"},  // entered at both: the plain edge holds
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

// With conditions alone, one node leads to the next, and a plain walk says what must run.
TEST(GraphCondition, FollowsAnyStateMachine) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const std::size_t states = 2 + random() % 12;
    std::vector<std::size_t> walk{0};
    std::vector<std::vector<std::size_t>> exits(states);
    for (std::size_t i = 0; i < states; ++i) {
      const std::size_t other = random() % states;
      exits[i] = {(i + 1) % states};
      if (other != exits[i][0]) exits[i].push_back(other);
    }
    std::vector<std::size_t> choices;
    while (walk.size() < 60) {
      const auto& ways = exits[walk.back()];
      walk.push_back(ways[choices.emplace_back(random() % ways.size())]);
    }
    choices.push_back(SIZE_MAX);

    graph machine;
    std::vector<graph::node> nodes(states);
    std::vector<std::size_t> seen;
    for (std::size_t i = 0; i < states; ++i) {
      nodes[i] =
          machine.add_condition([&, i] { return seen.push_back(i), choices.at(seen.size() - 1); });
    }
    for (std::size_t i = 0; i < states; ++i) {
      for (const std::size_t next : exits[i]) nodes[i].precede(nodes[next]);
    }
    machine.run();
    EXPECT_EQ(seen, walk) << seed;
  }
}

TEST(GraphCondition, RefusesLoopsNestedPastTheLimit) {
  graph ladder;
  graph::node last = ladder.add_condition([] { return forbidden(), 0; });
  for (int i = 0; i < 1001; ++i) {
    last = ladder.add_condition([] { return forbidden(), 0; }).precede(last).succeed(last);
  }
  EXPECT_TRUE(throws<std::invalid_argument>([&] { ladder.run(); }, "1,000 deep"));
}

TEST(GraphRerun, RunsWhatIsNewOrChanged) {
  lettered work("ab bd cd de");
  EXPECT_EQ(sorted(work.rerun()), "abcde");
  EXPECT_EQ(work.rerun(), "");
  EXPECT_EQ(work.rerun("cc"), "cde");
  work.nodes['a'].precede(work.nodes['b']);
  EXPECT_EQ(work.rerun(), "");
  work.nodes['a'].precede(work.nodes['e']);
  EXPECT_EQ(work.rerun(), "e");
  work.add('f');
  EXPECT_EQ(work.rerun(), "f");
  work.nodes['a'].mark_changed();
  work.run();
  EXPECT_EQ(work.rerun(), "");
}

TEST(GraphRerun, GoesOnFromAFailure) {
  pool{1}.run([] {
    lettered work("ab bcd ce de");
    work.run();
    work.failing = 'b';
    EXPECT_EQ(code_of([&] { work.run(); }), 'b');
    work.failing = 'e';
    EXPECT_EQ(code_of([&] { work.rerun(); }), 'e');
    work.failing = ' ';
    EXPECT_EQ(work.rerun(), "e");
    EXPECT_EQ(sorted(work.run()), "abcde");

    lettered loop("sa ab bA Aaz", {{'A', "01"}});
    loop.failing = 'b';
    EXPECT_EQ(code_of([&] { loop.run(); }), 'b');
    loop.failing = ' ';
    EXPECT_EQ(loop.rerun(), "abAabAz");
  });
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

TEST(GraphDot, ShowsEachEdgeOnceAndEscapesNames) {
  graph inner;
  inner.add(nothing);
  graph work;
  const graph::node odd = work.add("\"];\\N&lt;\n\x1b\xc3\xa9", nothing);
  work.add_condition("if", [] { return 0; }).precede(odd, odd, work.add("in", inner));
  EXPECT_EQ(work.to_dot(),
            "digraph {\n"
            "  n0 [label=\"\\\"];\\\\N&amp;lt;\\n?\xc3\xa9\"];\n"
            "  n1 [label=\"if\", shape=diamond];\n"
            "  subgraph cluster_2 {\n"
            "  n2 [label=\"in\", shape=box3d];\n"
            "  n3 [label=\"#0\"];\n"
            "  }\n"
            "  n1 -> n0 [label=0, style=dashed];\n"
            "  n1 -> n2 [label=1, style=dashed];\n"
            "}\n");
  EXPECT_EQ(graph().to_dot(), "digraph {\n}\n");
}

#ifdef FILCH_TEST_FAULTS

// A wide fan and a comb, either of which would fill a deque that took a node to an entry.
graph bushy(std::atomic<int>& runs) {
  graph work;
  const auto add = [&] { return work.add([&runs] { ++runs; }); };
  const graph::node root = add();
  graph::node spine = root;
  for (int i = 0; i < 333; ++i) {
    const graph::node next = add();
    std::exchange(spine, next).precede(next, add());
    root.precede(add());
  }
  return work;
}

TEST(GraphResources, ARerunAllocatesNothing) {
  pool workers{2};
  workers.try_start();
  wait_until_parked(workers);
  std::atomic<int> runs{0};
  graph work = bushy(runs);
  graph loop;
  int passes = 0;
  const graph::node body = loop.add([] {});
  loop.add_condition([&] { return passes++ % 2; }).succeed(body).precede(body);
  const graph::node nested = work.add("loop", loop);
  workers.run([&] {
    std::stop_source stopped;
    stopped.request_stop();
    EXPECT_EQ(work.try_run({.stop = stopped.get_token()}),
              status::cancelled);  // plans, and no more
    // A spare thread would be allocated for, if this one parked and lent its place.
    const busy_workers busy(workers);
    const std::uint64_t before = allocations.requests();
    for (int i = 0; i < 10; ++i) {
      work.run();
      nested.mark_changed();
      work.run_changed();
    }
    EXPECT_EQ(allocations.requests(), before);
  });
  EXPECT_EQ(runs, 10'000);
  EXPECT_EQ(passes, 40);
}

TEST(GraphResources, RunsWithNoThreads) {
  thread_starts.refuse_after(0);
  thread_census census;
  pool plain{4};
  pool hooked{census.options(4)};
  for (pool* each : {&plain, &hooked}) each->run([] { random_dag(300, 1).run(); });
  EXPECT_EQ(census.started, 0);
  thread_starts.grant_all();
}

TEST(GraphResources, SurvivesEachFailedAllocation) {
  pool workers{1};
  const busy_workers busy(workers);
  ledger book;
  for (std::uint64_t granted = 0, refusals = 1; refusals != 0; ++granted) {
    graph work;
    int calls = 0;
    std::array<graph::node, 3> nodes;
    const std::array<std::function<void()>, 5> steps{
        [&] { nodes[0] = work.add("start", [held = book.open()] {}); },
        [&] { nodes[1] = work.add([&] { ++calls; }); },
        [&] { nodes[2] = work.add_condition([&] { return calls / 3; }); },
        [&] { nodes[1].succeed(nodes[0], nodes[2]).precede(nodes[2], nodes[2], nodes[2]); },
        [&] { workers.run([&] { work.run(); }); }};
    refusals = allocations.refusals();
    allocations.refuse_after(granted, 1);
    for (const auto& step : steps) {
      try {
        step();
      } catch (const std::bad_alloc&) {
        step();
      }
    }
    allocations.grant_all();
    refusals = allocations.refusals() - refusals;
    EXPECT_EQ(calls, 3);
    EXPECT_EQ(work.size(), 3U);
    EXPECT_EQ(book.alive(), 1);
  }
}

#endif

}  // namespace
}  // namespace filch::test

// Graphs: order, reruns, nesting, errors and drawing.
#include "filch/graph.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <functional>
#include <numeric>
#include <random>
#include <stdexcept>

#include "filch/priority.hpp"
#include "lettered.hpp"
#include "support/faults.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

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
  });
}

TEST(GraphRerun, TellsARepeatedEdgeOfAHubFromANewOne) {
  graph work;
  std::atomic<int> runs{0};
  const graph::node hub = work.add(nothing);
  std::vector<graph::node> spokes(scaled(200'000));
  for (graph::node& each : spokes) each = work.add([&] { ++runs; });
  work.run();
  for (const int expected : {scaled(200'000), 0}) {
    runs = 0;
    for (const graph::node each : spokes) hub.precede(each);
    work.run_changed();
    EXPECT_EQ(runs, expected);
  }
}

TEST(GraphRerun, SeesAChangeInAnInnerGraphThatHasRunSince) {
  lettered inner("a");
  int runs = 0;
  graph outer;
  outer.add(inner.work).precede(outer.add([&] { ++runs; }));
  outer.run();
  EXPECT_EQ(inner.rerun("a"), "a");
  outer.run_changed();
  outer.run_changed();
  EXPECT_EQ(runs, 2);
}

TEST(GraphRerun, SeesAChangeThatARunOfAnotherGraphMadeAndUsed) {
  int runs = 0;
  graph shared;
  const graph::node leaf = shared.add([&] { ++runs; });
  for (int depth = 0; depth < 3; ++depth) {
    graph watcher;
    watcher.add(shared);
    watcher.run();
    graph editor;
    editor.add([&] { leaf.mark_changed(); }).precede(editor.add(shared));
    editor.run();

    runs = 0;
    editor.run_changed();
    EXPECT_EQ(runs, 0) << depth;
    watcher.run_changed();
    watcher.run_changed();
    EXPECT_EQ(runs, 1) << depth;
    shared = std::move(watcher);
  }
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

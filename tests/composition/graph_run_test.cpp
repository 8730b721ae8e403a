// Graphs that choose several successors, are run from several tasks, or are nested very deep.
#include <gtest/gtest.h>

#include <stdexcept>

#include "lettered.hpp"
#include "support/each_size.hpp"

namespace filch::test {
namespace {

class GraphRuns : public each_size {};
FILCH_ON_EACH_SIZE(GraphRuns);

TEST_P(GraphRuns, AConditionChoosesSeveralSuccessors) {
  std::vector<int> choices;
  std::array<int, 4> calls{};
  graph work;
  const graph::node choose = work.add_condition([&] { return choices; });
  const graph::node meet = work.add([&] { calls[3] += 1 + calls[0] + calls[1] + calls[2]; });
  for (std::size_t i = 0; i < 3; ++i) {
    work.add([&calls, i] { ++calls[i]; }).succeed(choose).precede(meet);
  }
  pool workers{size};
  const auto run = [&](std::vector<int> given) {
    choices = std::move(given);
    calls = {};
    workers.run([&] { work.run(); });
    return calls;
  };
  EXPECT_EQ(run({2, 0}), (std::array{1, 0, 1, 3}));
  EXPECT_EQ(run({1, 1, -1, 3}), (std::array{0, 1, 0, 2}));
  EXPECT_EQ(run({}), (std::array{0, 0, 0, 0}));
}

TEST_P(GraphRuns, ALoopChoosesSeveralOnEachPass) {
  int passes = 0;
  std::atomic<int> calls{0};
  graph work;
  const graph::node choose =
      work.add_condition([&] { return ++passes < 5 ? std::array{0, 1} : std::array{2, 2}; });
  for (int i = 0; i < 2; ++i) work.add([&] { ++calls; }).succeed(choose).precede(choose);
  choose.precede(work.add([&] { calls += 100; }));
  pool{size}.run([&] { work.run(); });
  EXPECT_EQ(calls, 108);
}

TEST_P(GraphRuns, TasksTakeTurns) {
  int runs = 0;
  graph work;
  work.add([] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }).precede(work.add([&] {
    ++runs;
  }));
  for (const bool bounded : {false, true}) {
    pool workers{{.threads = size, .bounded = bounded}};
    std::vector<future<void>> all(20);
    for (future<void>& each : all) each = workers.submit([&] { work.run(); });
    when_all(std::move(all)).get();
  }
  EXPECT_EQ(runs, 40);
}

TEST_P(GraphRuns, NoNodeWaitsForItsOwnGraph) {
  graph outer;
  graph inner;
  const auto run_outer = [&](int) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    EXPECT_TRUE(throws<std::logic_error>([&] { outer.run(); }, "already running"));
  };
  for (int i = 0; i < 8; ++i) inner.add([&] { parallel_for(0, 4, run_outer); });
  outer.add(inner);
  pool{size}.run([&] { outer.run(); });
}

graph nested_in(graph innermost, int depth) {
  for (int i = 0; i < depth; ++i) {
    graph outer;
    outer.add("level", innermost);
    innermost = std::move(outer);
  }
  return innermost;
}

TEST(GraphNesting, HasNoLimit) {
  int runs = 0;
  graph innermost;
  const graph::node leaf = innermost.add([&] { ++runs; });
  graph outermost = nested_in(std::move(innermost), scaled(50'000));
  // Small stacks, so that a sanitizer can follow their frames.
  pool workers{{.threads = 2, .stack_size = 1 << 20}};
  workers.run([&] { outermost.run(); });
  leaf.mark_changed();
  workers.run([&] { outermost.run_changed(); });
  EXPECT_EQ(runs, 2);
  EXPECT_TRUE(outermost.to_dot().ends_with("  }\n}\n"));
  leaf.precede(leaf);
  EXPECT_TRUE(throws<std::invalid_argument>([&] { outermost.run(); }, "has a cycle"));
}

TEST(GraphNesting, IsRefusedWhenABoundedPoolRunsOutOfStack) {
  graph outermost = nested_in({}, scaled(50'000));
  pool workers{{.threads = 1, .stack_size = 256 << 10, .bounded = true}};
  future<void> run = workers.submit([&] { outermost.run(); });
  EXPECT_TRUE(throws<std::invalid_argument>([&] { run.get(); }, "nested too deep"));
}

}  // namespace
}  // namespace filch::test

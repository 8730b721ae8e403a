// Graphs and pipelines: counting predecessors off, and the gates where items wait.
#include <array>
#include <optional>
#include <stdexcept>

#include "filch/graph.hpp"
#include "filch/pipeline.hpp"
#include "flow/gates.hpp"
#include "support.hpp"

namespace model {
namespace {

MODEL(composition, turn, usual) {
  filch::detail::turn gate;
  work item;
  work earlier_item;
  work stage;
  const auto go_on = [&] { item.check(), earlier_item.check(), stage.run(); };
  concurrently([&] { item.run(), gate.arrive() ? go_on() : void(); },
               [&] { earlier_item.run(), gate.make_way() ? go_on() : void(); });
  stage.check();
}

MODEL(composition, turnstile, usual) {
  struct item {
    item* behind = nullptr;
    work made;
  };
  filch::detail::turnstile<item> gate;
  std::array<item, 3> items;
  int passed = 0;
  const auto bring = [&](item& own) {
    own.made.run();
    for (item* inside = gate.enter(own) ? &own : nullptr; inside != nullptr;
         inside = gate.leave()) {
      inside->made.check();
      ++passed;
    }
  };
  concurrently([&] { bring(items[0]); }, [&] { bring(items[1]); }, [&] { bring(items[2]); });
  require(passed == 3, "an item was left at the turnstile");
}

MODEL(composition, permits, usual) {
  filch::detail::permits room(0);
  work last_pull;
  work last_stage;
  work next_pull;
  const auto go_on = [&] { last_pull.check(), last_stage.check(), next_pull.run(); };
  concurrently([&] { last_pull.run(), room.take() ? go_on() : void(); },
               [&] { last_stage.run(), room.give_back() ? go_on() : void(); });
  next_pull.check();
}

// Whoever has the source calls it and puts it back, until it ends. The invitation's queue is a
// flag.
MODEL(composition, shelf, usual) {
  filch::detail::shelf source;
  std::atomic<bool> is_queued{false};
  int calls = 0;
  int invitation = 0;
  const auto call = [&] {
    if (++calls == 4 || !source.put()) return;
    ++invitation;
    require(!is_queued.exchange(true, std::memory_order_release), "it was queued twice");
  };
  const auto answer = [&] {
    if (!is_queued.exchange(false, std::memory_order_acquire)) return false;
    ++invitation;
    if (source.answer()) call();
    return true;
  };
  const auto take = [&] { source.take() ? call() : void(); };
  concurrently([&] { call(), take(), take(); }, [&] { answer(), take(); }, answer);
  while (answer()) {
  }
  require(calls == 4, "the source was left with no invitation");
}

// Each item lasts until the next has begun, so every one needs the source to reach an idle thread.
MODEL(composition, pipeline_behind_long_items, few) {
  any_pool pool(2 + choose(2));
  std::array<event, 4> begun;
  std::size_t made = 0;
  pool.run([&] {
    filch::pipeline(
        2 + choose(2), [&] { return made < begun.size() ? std::optional(made++) : std::nullopt; },
        filch::parallel_stage([&](std::size_t item) {
          begun[item].set();
          if (item + 1 < begun.size()) begun[item + 1].wait();
        }));
  });
  require(made == begun.size(), "the source was not called to its end");
}

// The sink sees no gap, even if a stage throws.
MODEL(composition, pipeline, few) {
  any_pool pool(1 + choose(3));
  system::settings().has_stack_to_spare = maybe();
  const int limit = 1 + choose(3);
  const int failing = choose(8);
  int made = 0;
  int counted = 0;
  int sunk = 0;
  const auto run = [&] {
    filch::pipeline(
        limit, [&] { return made < 4 ? std::optional(made++) : std::nullopt; },
        filch::parallel_stage([&](int item) { return item != failing ? item : throw 1; }),
        filch::serial_stage([&](int) { ++counted; }),
        filch::ordered_stage([&](int item) { require(item == sunk++, "out of order"); }));
  };
  require(throws<int>([&] { pool.run(run); }) == (failing < 4), "the exception did not arrive");
  require(failing < 4 ? made <= failing + limit : sunk == 4 && counted == 4, "a wrong count");
}

MODEL(composition, graph_with_a_loop, few) {
  any_pool pool(2 + choose(2));
  system::settings().has_stack_to_spare = maybe();
  int passes = 0;
  std::array<int, 3> seen{};
  filch::graph graph;
  const auto head = graph.add([&] { ++passes; });
  const auto again = graph.add_condition([&] {
    require(seen == std::array{passes, passes, passes}, "a node ran before its predecessors");
    return passes - 1;
  });
  for (int& each : seen) graph.add([&] { each = passes; }).succeed(head).precede(again);
  work last;
  again.precede(head, graph.add([&] { last.run(); }));
  pool.run([&] { graph.run(); });
  last.check();
}

MODEL(composition, graph_resumed_after_an_error, few) {
  any_pool pool(2);
  std::array<work, 2> sides;
  bool fails = true;
  work last;
  filch::graph graph;
  graph.add([&] { check_all(sides), last.run(); })
      .succeed(graph.add([&] { sides[0].run(); }),
               graph.add([&] { std::exchange(fails, false) ? throw 1 : sides[1].run(); }));
  pool.run([&] {
    require(throws<int>([&] { graph.run(); }), "the exception did not arrive");
    graph.run_changed();
  });
  last.check();
}

MODEL(composition, graph_run_from_two_threads, few) {
  any_pool pool(1);
  int runs = 0;
  filch::graph graph;
  graph.add([&] { ++runs; });
  std::array<bool, 2> refused{};
  const auto run = [&] { pool.run([&] { graph.run(); }); };
  concurrently([&] { refused[0] = throws<std::logic_error>(run); },
               [&] { refused[1] = throws<std::logic_error>(run); });
  require(runs == (refused[0] || refused[1] ? 1 : 2), "a run was lost");
}

}  // namespace
}  // namespace model

// Every scenario, written once for any scheduler. on_filch.cpp shows what a `Scheduler` offers.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <filch/priority.hpp>
#include <numeric>
#include <vector>

#include "checker/chance.hpp"
#include "scenarios/census.hpp"
#include "scenarios/host.hpp"
#include "scenarios/scenarios.hpp"

namespace sim {

template <class Scheduler>
class programs {
 public:
  static std::span<const scenario> all() {
    constexpr std::string_view on = Scheduler::name;
    static constexpr std::array list{
        scenario{on, "ramp-join", figure::wake_latencies, &ramp_join},
        scenario{on, "ramp-group", figure::wake_latencies, &ramp_group},
        scenario{on, "ramp-graph", figure::wake_latencies, &ramp_graph},
        scenario{on, "tree-search", figure::share_of_ideal, &tree_search},
        scenario{on, "nested-loops", figure::share_of_ideal, &nested_loops},
        scenario{on, "wide-graph", figure::share_of_ideal, &wide_graph},
        scenario{on, "mixed-priority", figure::share_of_ideal, &mixed_priority},
        scenario{on, "empty-loop", figure::time, &empty_loop},
        scenario{on, "long-leaf", figure::loss, &long_leaf},
        scenario{on, "few-busy", figure::loss, &few_busy},
        scenario{on, "bare-forks", figure::time, &bare_forks}};
    return list;
  }

 private:
  using size = std::size_t;
  using group = typename Scheduler::group;
  using graph = typename Scheduler::graph;

  static constexpr double leaf_time = 2e3;
  static constexpr size leaves_per_core = 2'500;
  static constexpr double time_per_core = leaf_time * leaves_per_core;
  static constexpr double time_to_park = 20e6;

  // ---- Pieces of several scenarios.

  static void leaf() {
    census::attend();
    host::work(leaf_time);
  }

  // Keeps this thread busy until that many are, or until it is clear that they never will be.
  static void meet(size threads) {
    constexpr double patience = 50e6;
    census::attend();
    for (const double since = host::now();
         census::threads() < threads && host::now() - since < patience;) {
      host::work(leaf_time);
    }
  }

  // Calls `body` for each index of [first, first + count), at the leaves of an even tree of joins.
  static void fork_each(size first, size count, const auto& body) {
    if (count == 1) return body(first);
    Scheduler::join([&] { fork_each(first, count / 2, body); },
                    [&] { fork_each(first + count / 2, count - count / 2, body); });
  }

  static void make_all_busy(Scheduler& pool, size threads) {
    census::reset();
    pool.run([&] { fork_each(0, threads, [threads](size) { meet(threads); }); });
  }

  // Returns when it began.
  static double counted_run(Scheduler& pool, const auto& body) {
    census::reset();
    host::start_counting();
    const double start = host::now();
    pool.run(body);
    host::stop_counting();
    return start;
  }

  // Warms the pool, lets every worker park, and runs `body`. Returns when that began.
  static double run_from_idle(Scheduler& pool, const auto& body) {
    census::reset();
    if constexpr (Scheduler::needs_warming) pool.run(body);
    host::sleep(time_to_park);
    return counted_run(pool, body);
  }

  static double attendance() { return static_cast<double>(census::threads()); }

  // ---- From idle to all busy: the time until the last thread has begun a task.

  static outcome ramp(size threads, const auto& body) {
    Scheduler pool(threads);
    const double start = run_from_idle(pool, body);
    return {.time = census::last_arrival() - start, .threads = attendance()};
  }

  static outcome ramp_join(size threads) {
    return ramp(threads, [=] { fork_each(0, threads, [=](size) { meet(threads); }); });
  }

  static outcome ramp_group(size threads) {
    return ramp(threads, [=] {
      group tasks;
      for (size i = 0; i < threads; ++i) tasks.spawn([=] { meet(threads); });
      tasks.wait();
    });
  }

  static outcome ramp_graph(size threads) {
    graph fan;
    const auto source = fan.add([] {});
    for (size i = 0; i < threads; ++i) source.precede(fan.add([=] { meet(threads); }));
    return ramp(threads, [&] { fan.run(); });
  }

  // ---- Throughput: `leaves_per_core` leaves for each thread, starting from idle.

  static outcome throughput(size threads, const auto& body) {
    Scheduler pool(threads);
    const double start = run_from_idle(pool, body);
    return {host::now() - start, time_per_core, attendance()};
  }

  // Each node gives between an eighth and seven eighths of its leaves to its first child.
  static void search(std::uint64_t node, size leaves) {
    if (leaves == 1) return leaf();
    const std::uint64_t bits = model::chance::mix(node);
    const size first = std::max<size>(leaves * (1 + bits % 7) / 8, 1);
    Scheduler::join([=] { search(bits + 1, first); }, [=] { search(bits + 2, leaves - first); });
  }

  static outcome tree_search(size threads) {
    return throughput(threads, [=] { search(1, threads * leaves_per_core); });
  }

  static outcome nested_loops(size threads) {
    constexpr size rows = 100;
    const size columns = threads * leaves_per_core / rows;
    return throughput(threads, [=] {
      Scheduler::loop(rows, [=](size) { Scheduler::loop(columns, [](size) { leaf(); }); });
    });
  }

  // Each node follows two of the layer before: the one above it, and one at random.
  static outcome wide_graph(size threads) {
    constexpr size layers = 50;
    const size width = threads * leaves_per_core / layers;
    graph layered;
    std::vector<typename graph::node> nodes;
    for (size i = 0; i < layers * width; ++i) {
      nodes.push_back(layered.add([] { leaf(); }));
      if (i < width) continue;
      const size layer_before = (i / width - 1) * width;
      nodes[i - width].precede(nodes[i]);
      nodes[layer_before + model::chance::mix(i) % width].precede(nodes[i]);
    }
    return throughput(threads, [&] { layered.run(); });
  }

  // Jobs of the three priorities in turn. Each spawns its leaves as tasks, and waits for them.
  static outcome mixed_priority(size threads) {
    constexpr size jobs_per_core = 4;
    const auto job = [] {
      group tasks;
      for (size i = 0; i < leaves_per_core / jobs_per_core; ++i) tasks.spawn([] { leaf(); });
      tasks.wait();
    };
    return throughput(threads, [=] {
      constexpr std::array levels{filch::priority::low, filch::priority::normal,
                                  filch::priority::high};
      group jobs;
      for (size i = 0; i < threads * jobs_per_core; ++i) {
        Scheduler::with_priority(levels[i % levels.size()], [&] { jobs.spawn(job); });
      }
      jobs.wait();
    });
  }

  // ---- Overheads.

  // The mean time of a loop with one empty item for each thread, called back to back.
  static outcome empty_loop(size threads) {
    constexpr int calls = 50;
    Scheduler pool(threads);
    double attended = 0;
    const auto loops = [&] {
      attended = 0;
      for (int call = 0; call < calls; ++call) {
        census::reset();
        Scheduler::fixed_loop(threads, [](size) { census::attend(); });
        attended += attendance();
      }
    };
    make_all_busy(pool, threads);
    pool.run(loops);
    const double start = counted_run(pool, loops);
    return {.time = (host::now() - start) / calls, .threads = attended / calls};
  }

  // It begins just as all the others run out of work, with one empty fork left for them to find.
  static outcome long_leaf(size threads) {
    Scheduler pool(threads);
    make_all_busy(pool, threads);
    const double start =
        counted_run(pool, [] { Scheduler::join([] { host::work(time_per_core); }, [] {}); });
    return {host::now() - start, time_per_core, 1};
  }

  // One thread in 16 makes a long chain of joins, each too small to be worth stealing. The ideal is
  // their mean time in a pool that has no other threads.
  static outcome few_busy(size threads) {
    constexpr double tiny_leaf = 100;
    constexpr auto joins = static_cast<size>(time_per_core / (2 * tiny_leaf));
    const size busy = std::max<size>(threads / 16, 1);
    std::vector<double> times(busy);
    const auto chain = [&](size index) {
      meet(busy);
      const double start = host::now();
      for (size i = 0; i < joins; ++i) {
        Scheduler::join([] { host::work(tiny_leaf); }, [] { host::work(tiny_leaf); });
      }
      times[index] = host::now() - start;
    };
    const auto chains = [&] { fork_each(0, busy, chain); };
    const auto mean_time = [&] {
      return std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(busy);
    };
    census::reset();
    Scheduler(busy).run(chains);
    const double ideal = mean_time();

    Scheduler pool(threads);
    make_all_busy(pool, threads);
    counted_run(pool, chains);
    return {mean_time(), ideal, attendance()};
  }

  // The time of a join with nothing in it. On one thread it calibrates the cost of an access.
  static outcome bare_forks(size threads) {
    constexpr size forks = size{1} << 17;
    Scheduler pool(threads);
    const double start = run_from_idle(pool, [] { fork_each(0, forks, [](size) {}); });
    return {.time = (host::now() - start) / forks};
  }
};

}  // namespace sim

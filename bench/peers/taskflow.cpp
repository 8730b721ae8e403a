// Taskflow. The session runs on a worker, so that waits take part in the work (`corun`) as they
// do in the other peers. That is much faster than waiting from outside the executor.

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <numeric>
#include <taskflow/algorithm/for_each.hpp>
#include <taskflow/algorithm/pipeline.hpp>
#include <taskflow/algorithm/reduce.hpp>
#include <taskflow/algorithm/scan.hpp>
#include <taskflow/algorithm/sort.hpp>
#include <taskflow/taskflow.hpp>

#include "workloads/algorithms.hpp"
#include "workloads/flows.hpp"
#include "workloads/forks.hpp"
#include "workloads/loops.hpp"
#include "workloads/tasks.hpp"

namespace bench {
namespace {

tf::Executor* executor = nullptr;

using range = tf::IndexRange<std::size_t>;

// A graph of one loop, which reads its range and body afresh at each run.
template <class Body>
struct loop_graph {
  tf::Taskflow flow;
  range items{0, 0, 1};
  const Body* body = nullptr;
  float total = 0;
};

// Taskflow advises building a graph once and running it often. Each call site keeps a stack of
// them, because a thread that waits for an inner loop may come to the same site again.
template <class Body>
float run_graph(std::size_t n, const Body& body, auto build) {
  thread_local std::vector<std::unique_ptr<loop_graph<Body>>> graphs;
  thread_local std::size_t depth = 0;
  if (depth == graphs.size()) build(*graphs.emplace_back(std::make_unique<loop_graph<Body>>()));
  loop_graph<Body>& graph = *graphs[depth++];
  graph.items.reset(0, n, 1);
  graph.body = &body;
  graph.total = 0;
  executor->corun(graph.flow);
  --depth;
  return graph.total;
}

template <plan how>
auto partitioner() {
  if constexpr (how == plan::fixed) {
    return tf::StaticPartitioner<>();
  } else if constexpr (how == plan::dynamic) {
    return tf::DynamicPartitioner<>(1);
  } else {
    return tf::DefaultPartitioner();
  }
}

void run_once(auto build) {
  tf::Taskflow flow;
  build(flow);
  executor->corun(flow);
}

struct peer : no_region {
  static constexpr bool nests = true;

  class group {
   public:
    void spawn(auto task) { tasks_.silent_async(std::move(task)); }
    void wait() { tasks_.corun(); }

   private:
    tf::TaskGroup tasks_ = executor->task_group();
  };

  static u64 join(auto left, auto right) {
    u64 forked = 0;
    group tasks;
    tasks.spawn([&] { forked = right(); });
    const u64 own = left();
    tasks.wait();
    return own + forked;
  }

  template <plan how>
  static void for_slices(std::size_t n, auto body) {
    run_graph(n, body, [](auto& graph) {
      graph.flow.for_each_by_index(
          std::ref(graph.items), [&graph](range part) { (*graph.body)(part.begin(), part.end()); },
          partitioner<how>());
    });
  }

  static float reduce(std::size_t n, auto body) {
    return run_graph(n, body, [](auto& graph) {
      graph.flow.reduce_by_index(
          std::ref(graph.items), graph.total,
          [&graph](range part, std::optional<float> before) {
            return before.value_or(0.F) + (*graph.body)(part.begin(), part.end());
          },
          std::plus<>{});
    });
  }

  static auto submit(auto task) { return executor->async(std::move(task)); }

  static u64 get(std::future<u64>& result) {
    executor->corun_until(
        [&] { return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
    return result.get();
  }
};

struct algorithms {
  static void sort(keys all) {
    run_once([&](tf::Taskflow& flow) { flow.sort(all.begin(), all.end()); });
  }

  static void scan(auto in, auto out) {
    run_once([&](tf::Taskflow& flow) {
      flow.inclusive_scan(in.begin(), in.end(), out.begin(), std::plus<u64>{});
    });
  }

  // std::transform_reduce may regroup the additions, as Taskflow's transform_reduce does not.
  static double transform_reduce(auto values, auto map) {
    const auto add = [at = values.data(), map](range part, std::optional<double> sum) {
      return std::transform_reduce(at + part.begin(), at + part.end(), sum.value_or(0),
                                   std::plus<>{}, map);
    };
    double total = 0;
    run_once([&](tf::Taskflow& flow) {
      flow.reduce_by_index(range(0, values.size(), 1), total, add, std::plus<>{});
    });
    return total;
  }
};

struct flows {
  class graph {
   public:
    graph(const shape& edges, auto body) {
      std::vector<tf::Task> nodes;
      nodes.reserve(edges.size());
      for (std::size_t i = 0; i < edges.size(); ++i) {
        nodes.push_back(flow_.emplace([body, i] { body(i); }));
        for (const std::size_t earlier : edges.before(i)) nodes[earlier].precede(nodes[i]);
      }
    }

    void run() { executor->corun(flow_); }

   private:
    tf::Taskflow flow_;
  };

  // The untyped pipeline, which leaves the items to its user.
  static void pipeline(std::size_t tokens, u64 count, auto middle, auto last) {
    std::vector<padded<u64>> items(tokens);
    const auto item = [&](const tf::Pipeflow& at) -> u64& { return items[at.line()].value; };
    auto source = [&](tf::Pipeflow& at) {
      item(at) = at.token();
      if (at.token() == count) at.stop();
    };
    tf::Pipeline stages(
        tokens, tf::Pipe{tf::PipeType::SERIAL, std::move(source)},
        tf::Pipe{tf::PipeType::PARALLEL, [&](tf::Pipeflow& at) { item(at) = middle(item(at)); }},
        tf::Pipe{tf::PipeType::SERIAL, [&](tf::Pipeflow& at) { last(item(at)); }});
    run_once([&](tf::Taskflow& flow) { flow.composed_of(stages); });
  }

  // The form with no futures, whose links pass the value through a variable.
  static u64 chain(u64 links, auto step) {
    padded<u64> state;
    tf::TaskGroup tasks = executor->task_group();
    tf::AsyncTask last = tasks.silent_dependent_async([] {});
    for (u64 i = 0; i < links; ++i) {
      last = tasks.silent_dependent_async([&] { state.value = step(state.value); }, last);
    }
    tasks.corun();
    return state.value;
  }
};

void enter(std::size_t threads, const session& body) {
  tf::Executor workers(threads);
  executor = &workers;
  workers.async(body).get();
  executor = nullptr;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  catalog workloads;
  add_forks<recursions<peer>>(workloads);
  add_loops<peer>(workloads);
  add_group<peer>(workloads);
  add_futures<peer>(workloads);
  add_algorithms<algorithms>(workloads);
  add_flows<flows>(workloads);
  return drive(argc, argv, workloads, enter);
}

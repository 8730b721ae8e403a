// oneTBB, inside an arena of the wanted size. With BENCH_LIGHTWEIGHT a graph's nodes are no tasks:
// each runs inside its last predecessor, so one thread runs them all, on a stack as deep as the
// graph.

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/parallel_scan.h>
#include <oneapi/tbb/parallel_sort.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <execution>
#include <functional>
#include <numeric>
#include <type_traits>
#include <vector>

#include "workloads/algorithms.hpp"
#include "workloads/flows.hpp"
#include "workloads/forks.hpp"
#include "workloads/loops.hpp"
#include "workloads/tasks.hpp"
#include "workloads/urgency.hpp"

namespace bench {
namespace {

using range = tbb::blocked_range<std::size_t>;

struct peer : no_region {
  static constexpr bool nests = true;

  static u64 join(auto left, auto right) {
    u64 a = 0;
    u64 b = 0;
    tbb::parallel_invoke([&] { a = left(); }, [&] { b = right(); });
    return a + b;
  }

  template <plan how>
  static void for_slices(std::size_t n, auto body) {
    const auto slice = [body](const range& part) { body(part.begin(), part.end()); };
    if constexpr (how == plan::fixed) {
      tbb::parallel_for(range(0, n), slice, tbb::static_partitioner{});
    } else if constexpr (how == plan::dynamic) {
      tbb::parallel_for(range(0, n), slice, tbb::simple_partitioner{});
    } else {
      tbb::parallel_for(range(0, n), slice);
    }
  }

  static float reduce(std::size_t n, auto body) {
    return tbb::parallel_reduce(
        range(0, n), 0.F,
        [body](const range& part, float before) { return before + body(part.begin(), part.end()); },
        std::plus<>{});
  }

  // The form with a body, which is split only when its work is stolen.
  static constexpr bool folds = true;
  template <class Make, class Add, class Merge>
  static auto fold(std::size_t n, Make make, Add add, Merge merge) {
    struct body {
      body(Make m, Add a, Merge j) : make(m), add(a), merge(j) {}
      body(body& other, tbb::split /*tag*/) : body(other.make, other.add, other.merge) {}
      void operator()(const range& part) { add(total, part.begin(), part.end()); }
      void join(body& next) { merge(total, next.total); }

      Make make;
      Add add;
      Merge merge;
      std::invoke_result_t<Make> total = make();
    } whole(make, add, merge);
    tbb::parallel_reduce(range(0, n), whole);
    return std::move(whole.total);
  }

  struct group : tbb::task_group {
    void spawn(auto task) { run(std::move(task)); }
  };
};

struct algorithms {
  static void sort(keys all) { tbb::parallel_sort(all.begin(), all.end()); }

  // oneTBB has no stable sort of its own, but libstdc++ runs its parallel one on oneTBB.
  static void stable_sort(keys all, auto less) {
    std::stable_sort(std::execution::par, all.begin(), all.end(), less);
  }

  static void scan(auto in, auto out) {
    const auto pass = [in = in.data(), out = out.data()](range part, u64 sum, bool is_final) {
      if (!is_final) return std::accumulate(in + part.begin(), in + part.end(), sum);
      for (std::size_t i = part.begin(); i < part.end(); ++i) out[i] = sum += in[i];
      return sum;
    };
    tbb::parallel_scan(range(0, in.size()), u64{0}, pass, std::plus<>{});
  }

  // std::transform_reduce may regroup the additions, as a plain loop may not.
  static double transform_reduce(auto values, auto map) {
    const auto add = [at = values.data(), map](const range& part, double sum) {
      return std::transform_reduce(at + part.begin(), at + part.end(), sum, std::plus<>{}, map);
    };
    return tbb::parallel_reduce(range(0, values.size()), 0.0, add, std::plus<>{});
  }
};

struct flows {
  class graph {
   public:
    graph(const shape& edges, auto body) {
      nodes_.reserve(edges.size());
      for (std::size_t i = 0; i < edges.size(); ++i) {
        nodes_.emplace_back(whole_,
                            [body, i](const message&) noexcept { return body(i), message{}; });
        for (const std::size_t earlier : edges.before(i)) {
          tbb::flow::make_edge(nodes_[earlier], nodes_[i]);
        }
      }
    }

    void run() {
      nodes_.front().try_put(message{});
      whole_.wait_for_all();
    }

   private:
    using message = tbb::flow::continue_msg;
    using node = std::conditional_t<BENCH_LIGHTWEIGHT,
                                    tbb::flow::continue_node<message, tbb::flow::lightweight>,
                                    tbb::flow::continue_node<message>>;

    tbb::flow::graph whole_;
    std::vector<node> nodes_;
  };

  static void pipeline(std::size_t tokens, u64 count, auto middle, auto last) {
    using enum tbb::filter_mode;
    padded<u64> next;
    const auto source = [&](tbb::flow_control& control) {
      if (next.value == count) control.stop();
      return next.value++;
    };
    tbb::parallel_pipeline(tokens, tbb::make_filter<void, u64>(serial_in_order, source) &
                                       tbb::make_filter<u64, u64>(parallel, middle) &
                                       tbb::make_filter<u64, void>(serial_in_order, last));
  }
};

// Priorities belong to arenas. A worker moves between tasks, so the loop's are cut to the length
// of filch's longest chunk.
class urgency {
 public:
  explicit urgency(std::size_t threads)
      : low_(static_cast<int>(threads), 1, tbb::task_arena::priority::low),
        high_(static_cast<int>(threads), 1, tbb::task_arena::priority::high) {}

  void low_loop(std::size_t n, auto body) {
    const auto slice = [&](const range& part) { each_item(body)(part.begin(), part.end()); };
    low_.execute([&] { tbb::parallel_for(range(0, n, 4), slice, tbb::simple_partitioner{}); });
  }
  void start_high(auto task) { high_.enqueue(tasks_.defer(task)); }
  void finish_high() {
    high_.execute([this] { tasks_.wait(); });
  }

 private:
  tbb::task_arena low_, high_;
  tbb::task_group tasks_;
};

void enter(std::size_t threads, const session& body) {
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(static_cast<int>(threads)).execute(body);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  catalog workloads;
  add_forks<recursions<peer>>(workloads);
  add_loops<peer>(workloads);
  add_group<peer>(workloads);
  add_algorithms<algorithms>(workloads);
  add_flows<flows>(workloads);
  add_urgency<urgency>(workloads);
  return drive(argc, argv, workloads, enter);
}

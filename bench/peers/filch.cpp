// filch, through its public interface and with default settings.

#include <filch/filch.hpp>
#include <functional>
#include <optional>
#include <vector>

#include "workloads/algorithms.hpp"
#include "workloads/flows.hpp"
#include "workloads/forks.hpp"
#include "workloads/loops.hpp"
#include "workloads/tasks.hpp"
#include "workloads/urgency.hpp"

namespace bench {
namespace {

struct peer : no_region {
  static constexpr bool nests = true;

  static u64 join(auto left, auto right) {
    const auto [a, b] = filch::join(std::move(left), std::move(right));
    return a + b;
  }

  template <plan how>
  static void for_slices(std::size_t n, auto body) {
    if constexpr (how == plan::fixed) {
      filch::parallel_for_slices(0, n, body, {.schedule = filch::schedule::fixed});
    } else if constexpr (how == plan::dynamic) {
      filch::parallel_for_slices(0, n, body, {.schedule = filch::schedule::dynamic, .grain = 1});
    } else {
      filch::parallel_for_slices(0, n, body);
    }
  }

  static float reduce(std::size_t n, auto body) {
    return filch::parallel_reduce_slices(0, n, 0.F, body, std::plus<>{});
  }

  static constexpr bool folds = true;
  static auto fold(std::size_t n, auto make, auto add, auto merge) {
    return filch::parallel_fold(0, n, make, add, merge);
  }

  static void each_thread(auto body) {
    filch::for_each_thread([body](std::size_t index, std::size_t /*count*/) { body(index); });
  }

  using group = filch::task_group;

  static auto submit(auto task) { return filch::submit(std::move(task)); }
  static u64 get(filch::future<u64>& result) { return result.get(); }
};

struct algorithms {
  static void sort(keys all) { filch::parallel_sort(all); }
  static void stable_sort(keys all, auto less) { filch::parallel_stable_sort(all, less); }
  static void scan(auto in, auto out) { filch::parallel_inclusive_scan(in, out.begin()); }

  static double transform_reduce(auto values, auto map) {
    return filch::parallel_transform_reduce(values, 0.0, std::plus<>{}, map);
  }
};

struct flows {
  struct graph : filch::graph {
    graph(const shape& edges, auto body) {
      std::vector<node> nodes;
      nodes.reserve(edges.size());
      for (std::size_t i = 0; i < edges.size(); ++i) {
        nodes.push_back(add([body, i] { body(i); }));
        for (const std::size_t earlier : edges.before(i)) nodes[earlier].precede(nodes[i]);
      }
    }
  };

  static void pipeline(std::size_t tokens, u64 count, auto middle, auto last) {
    padded<u64> next;
    const auto source = [&] {
      return next.value < count ? std::optional(next.value++) : std::nullopt;
    };
    filch::pipeline(tokens, source, filch::parallel_stage(middle), filch::ordered_stage(last));
  }

  static u64 chain(u64 links, auto step) {
    filch::future<u64> last = filch::submit([] { return u64{0}; });
    for (u64 i = 0; i < links; ++i) last = std::move(last).then(step);
    return last.get();
  }

  static filch::task<u64> identity(u64 i) { co_return i; }

  static filch::task<u64> sum_below(u64 count) {
    u64 total = 0;
    for (u64 i = 0; i < count; ++i) total += co_await identity(i);
    co_return total;
  }

  static u64 awaits(u64 count) { return filch::sync_wait(sum_below(count)); }
};

class urgency {
 public:
  explicit urgency(std::size_t /*threads*/) {}

  static void low_loop(std::size_t n, auto body) {
    filch::with_priority(filch::priority::low, [&] { filch::parallel_for(0, n, body); });
  }
  void start_high(auto task) { high_ = filch::submit(task, {.priority = filch::priority::high}); }
  void finish_high() { high_.get(); }

 private:
  filch::future<void> high_;
};

void enter(std::size_t threads, const session& body) {
  filch::pool pool{threads};
  pool.run(body);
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
  add_urgency<urgency>(workloads);
  return drive(argc, argv, workloads, enter);
}

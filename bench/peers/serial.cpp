// No scheduler at all. The compiler is free to inline and reshape the recursions.

#include <algorithm>
#include <functional>
#include <numeric>

#include "workloads/algorithms.hpp"
#include "workloads/flows.hpp"
#include "workloads/forks.hpp"
#include "workloads/loops.hpp"
#include "workloads/tasks.hpp"

namespace bench {
namespace {

struct peer : no_region {
  static constexpr bool nests = true;

  static u64 join(auto left, auto right) {
    // Without a side effect, the compiler shares calls between branches and skips most of fib.
    asm volatile("");
    return left() + right();
  }

  template <plan>
  static void for_slices(std::size_t n, auto body) {
    body(std::size_t{0}, n);
  }
  static float reduce(std::size_t n, auto body) { return body(std::size_t{0}, n); }

  static constexpr bool folds = true;
  static auto fold(std::size_t n, auto make, auto add, auto /*merge*/) {
    auto total = make();
    add(total, std::size_t{0}, n);
    return total;
  }

  struct group {
    void spawn(auto task) { task(); }
    void wait() {}
  };

  static u64 submit(auto task) { return task(); }
  static u64 get(u64 result) { return result; }
};

struct algorithms {
  static void sort(keys all) { std::sort(all.begin(), all.end()); }
  static void stable_sort(keys all, auto less) { std::stable_sort(all.begin(), all.end(), less); }
  static void scan(auto in, auto out) { std::inclusive_scan(in.begin(), in.end(), out.begin()); }

  static double transform_reduce(auto values, auto map) {
    return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus<>{}, map);
  }
};

struct flows {
  // A graph's numbers are already an order to run it in.
  struct graph {
    graph(const shape& edges, auto body)
        : run([size = edges.size(), body] {
            for (std::size_t i = 0; i < size; ++i) body(i);
          }) {}

    std::function<void()> run;
  };

  static void pipeline(std::size_t /*tokens*/, u64 count, auto middle, auto last) {
    for (u64 i = 0; i < count; ++i) last(middle(i));
  }

  static u64 chain(u64 links, auto step) {
    u64 value = 0;
    for (u64 i = 0; i < links; ++i) value = step(value);
    return value;
  }

  // A real call in place of each await.
  static u64 awaits(u64 count) {
    u64 (*const volatile identity)(u64) = [](u64 i) { return i; };
    u64 total = 0;
    for (u64 i = 0; i < count; ++i) total += identity(i);
    return total;
  }
};

void enter(std::size_t /*threads*/, const session& body) { body(); }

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

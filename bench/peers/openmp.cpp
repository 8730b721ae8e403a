// OpenMP. One object file is linked to the GNU runtime and to LLVM's.

#include <omp.h>

#include <optional>

#include "workloads/forks.hpp"
#include "workloads/loops.hpp"
#include "workloads/tasks.hpp"

namespace bench {
namespace {

std::size_t thread_index() { return static_cast<std::size_t>(omp_get_thread_num()); }

// This thread's share under `schedule(static)`, the default of both runtimes, as one slice.
auto on_my_band(std::size_t n, const auto& body) {
  return on_band(n, thread_index(), static_cast<std::size_t>(omp_get_num_threads()), body);
}

struct peer {
  static constexpr bool nests = true;

  static u64 root(auto body) {
    u64 result = 0;
#pragma omp parallel shared(result)
#pragma omp single
    result = body();
    return result;
  }

  static u64 join(auto left, auto right) {
    u64 forked = 0;
#pragma omp task shared(forked) firstprivate(right)
    forked = right();
    const u64 own = left();
#pragma omp taskwait
    return own + forked;
  }

  template <plan how>
  static void for_slices(std::size_t n, auto body) {
    if constexpr (how == plan::standard || how == plan::fixed) {
#pragma omp parallel firstprivate(n, body)
      on_my_band(n, body);
    } else {
#pragma omp parallel for schedule(dynamic) firstprivate(body)
      for (std::size_t i = 0; i < n; ++i) body(i, i + 1);
    }
  }

  static float reduce(std::size_t n, auto body) {
    float total = 0;
#pragma omp parallel reduction(+ : total) firstprivate(n, body)
    total += on_my_band(n, body);
    return total;
  }

  // As `reduction` does for an array: a total for each thread, merged one at a time.
  static constexpr bool folds = true;
  static auto fold(std::size_t n, auto make, auto add, auto merge) {
    std::optional<decltype(make())> whole;
#pragma omp parallel shared(whole) firstprivate(n, make, add, merge)
    {
      auto own = make();
      on_my_band(n, [&](std::size_t begin, std::size_t end) { add(own, begin, end); });
#pragma omp critical
      whole ? merge(*whole, own) : static_cast<void>(whole = std::move(own));
    }
    return std::move(whole).value();
  }

  static void each_thread(auto body) {
#pragma omp parallel firstprivate(body)
    body(thread_index());
  }

  struct group {
    void spawn(auto task) {
#pragma omp task firstprivate(task)
      task();
    }
    void wait() {
#pragma omp taskwait
    }
  };
};

void enter(std::size_t threads, const session& body) {
  omp_set_num_threads(static_cast<int>(threads));
  body();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  catalog workloads;
  add_forks<recursions<peer>>(workloads);
  add_loops<peer>(workloads);
  add_group<peer>(workloads);
  return drive(argc, argv, workloads, enter);
}

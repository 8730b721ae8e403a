// Measures what recording costs: each workload with and without, in turns. Not a test.
//
//     trace_cost FILE    prints median ratios, and leaves the last trace in FILE
//     trace_cost fib N   only runs fib(N), for counting instructions
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "filch/join.hpp"
#include "filch/parallel_for.hpp"
#include "filch/pool.hpp"
#include "filch/task_group.hpp"
#include "filch/trace.hpp"

namespace {

constexpr int levels = 16;
constexpr int tasks = 1 << levels;

template <class Body>
double microseconds_of(const Body& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

int steps = 1'000'000;
void task() {
  static thread_local volatile std::uint64_t state = 1;
  std::uint64_t bits = state;
  for (int step = 0; step < steps; ++step) bits = (bits ^ bits >> 7) * 3;
  state = bits;
}

std::uint64_t fib(int n) {
  if (n < 2) return static_cast<std::uint64_t>(n);
  const auto [a, b] = filch::join([=] { return fib(n - 1); }, [=] { return fib(n - 2); });
  return a + b;
}

void tree(int depth) {
  if (depth == 0) return task();
  filch::join([=] { tree(depth - 1); }, [=] { tree(depth - 1); });
}

void group() {
  filch::task_group all;
  for (int i = 0; i < tasks; ++i) all.spawn(task);
  all.wait();
}

void compare(const char* name, const std::string& path, void (*workload)()) {
  for (const int threads : {1, 2}) {
    filch::pool workers{threads};
    const auto run = [&] { workers.run(workload); };
    std::vector<double> running;
    std::vector<double> saving;
    for (int round = 0; round < 11; ++round) {
      const double plain = microseconds_of(run);
      std::remove(path.c_str());
      filch::recording region{path};
      running.push_back(microseconds_of(run) / plain - 1);
      saving.push_back(microseconds_of([&] { region.stop(); }) / plain);
    }
    std::printf("%-6s %d threads: %+5.1f%% while running, %4.1f%% more to save\n", name, threads,
                100 * median(running), 100 * median(saving));
  }
}

}  // namespace

int main(int count, char** arguments) {
  if (count == 3) return fib(std::stoi(arguments[2])) == 0 ? 1 : 0;
  if (count != 2) return std::fputs("usage: trace_cost FILE | trace_cost fib N\n", stderr), 2;

  std::vector<double> trials(21);
  for (double& each : trials) each = microseconds_of(task);
  steps = static_cast<int>(steps * 10 / median(trials));
  for (double& each : trials) each = microseconds_of(task);
  std::printf("a task takes %.1f us\n", median(trials));

  compare("loop", arguments[1], [] { filch::parallel_for(0, tasks, [](int) { task(); }); });
  compare("join", arguments[1], [] { tree(levels); });
  compare("spawn", arguments[1], group);
  compare("fib", arguments[1], [] { fib(38); });
}

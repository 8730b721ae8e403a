// What must not make the scheduler slower. Virtual time is a weighted count of accesses, so it
// repeats exactly. A process holds one simulation, so it runs the one test that its argument names.
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <filch/filch.hpp>
#include <string_view>
#include <vector>

#include "machine/threads.hpp"
#include "platform/platform.hpp"
#include "scenarios/host.hpp"

namespace {

namespace host = sim::host;
namespace platform = filch::detail::platform;
using filch::pool;
using filch::priority;

constexpr int cores = 16;
constexpr std::array<std::size_t, 4> pool_sizes{1, 2, 4, 16};
constexpr double millisecond = 1e6;

bool has_failed = false;

void expect_no_growth(const char* what, const pool& workers, double before, double after) {
  const bool has_grown = after > 1.25 * before;
  std::printf("%s on %zu threads: %.0f ns, then %.0f%s\n", what, workers.size(), before, after,
              has_grown ? ", which is too much" : "");
  has_failed = has_failed || has_grown;
}

double time_of(const auto& action) {
  const double start = host::now();
  action();
  return host::now() - start;
}

// Sleeps in a way that filch does not see, until `arrivals` has reached that many.
void meet(std::atomic<std::size_t>& arrivals, std::size_t threads) {
  for (++arrivals; arrivals < threads;) host::sleep(10 * millisecond);
}

// ---- Threads that have gone.

struct operation {
  const char* name;
  void (*run)(pool&);
};

void get_low_task(pool& workers) {
  workers.submit([] {}, {.priority = priority::low}).get();
}

constexpr std::array operations{
    operation{"a low task", &get_low_task},
    operation{
        "a low task on a worker",
        [](pool& workers) {
          workers.submit([] {}, {.priority = priority::low}).wait_for(std::chrono::seconds(1));
        }},
    operation{"a stream of low tasks",
              [](pool& workers) {
                for (int i = 0; i < 100; ++i) workers.submit([] {}, {.priority = priority::low});
                workers.wait_idle();
              }},
    operation{"wait_idle", [](pool& workers) { workers.wait_idle(); }},
    operation{"a task and wait_idle",
              [](pool& workers) { workers.submit([] {}), workers.wait_idle(); }},
    operation{"a low loop", [](pool& workers) {
                const auto loop = [] { filch::parallel_for(0, 64, [](int) { host::work(2e3); }); };
                workers.run([&] { filch::with_priority(priority::low, loop); });
              }}};

// Each call finds the workers parked, so that no mean depends on who happened to be spinning.
std::array<double, operations.size()> mean_times(pool& workers) {
  constexpr int calls = 20;
  std::array<double, operations.size()> times{};
  for (std::size_t index = 0; index < operations.size(); ++index) {
    for (int call = -calls; call < calls; ++call) {
      host::sleep(millisecond);
      const double time = time_of([&] { operations[index].run(workers); });
      if (call >= 0) times[index] += time / calls;
    }
  }
  return times;
}

void expect_no_trace_of(void (*crowd)(pool&)) {
  for (const std::size_t size : pool_sizes) {
    pool workers{size};
    workers.try_start();
    const auto before = mean_times(workers);
    crowd(workers);
    const auto after = mean_times(workers);
    for (std::size_t index = 0; index < operations.size(); ++index) {
      expect_no_growth(operations[index].name, workers, before[index], after[index]);
    }
  }
}

constexpr std::size_t crowd_size = 400;

void call_in_and_exit(pool& workers) {
  struct meeting {
    pool& workers;
    std::atomic<std::size_t> arrivals{0};
  } all{workers};
  const auto call = [](void* argument) noexcept {
    meeting& at = *static_cast<meeting*>(argument);
    at.workers.run([&] {
      get_low_task(at.workers);
      at.workers.submit([] {}, {.priority = priority::high});
      meet(at.arrivals, crowd_size);
    });
  };
  std::vector<platform::thread_handle> threads(crowd_size);
  for (auto& each : threads) each = platform::start_thread({call, &all}, 0).value();
  for (const auto each : threads) platform::join_thread(each);
  workers.wait_idle();
}

void block_and_retire(pool& workers) {
  std::atomic<std::size_t> arrivals{0};
  for (std::size_t i = 0; i < crowd_size; ++i) {
    workers.submit([&] {
      get_low_task(workers);
      filch::blocking([&] { meet(arrivals, crowd_size); });
    });
  }
  workers.wait_idle();
  host::sleep(1000 * millisecond);
}

// ---- Long queues.

// Visits [0, count) in a scattered order. `count` is a power of two.
std::size_t scattered(std::size_t step, std::size_t count) { return step * 40'503 % count; }

// `run` handles that many tasks, on a caller, while every worker is held.
void expect_linear(const char* what, void (*run)(std::size_t tasks)) {
  constexpr std::size_t few = 512;
  constexpr std::size_t many = 16 * few;
  for (const std::size_t size : pool_sizes) {
    pool workers{size};
    std::atomic<std::size_t> arrivals{0};
    for (std::size_t i = 0; i < size; ++i) workers.submit([&] { meet(arrivals, size + 1); });
    while (arrivals < size) host::sleep(millisecond);
    const auto time_for_each = [&](std::size_t tasks) {
      workers.run([&] { run(tasks); });
      return time_of([&] { workers.run([&] { run(tasks); }); }) / static_cast<double>(tasks);
    };
    const double before = time_for_each(few);
    expect_no_growth(what, workers, before, time_for_each(many));
    ++arrivals;
    workers.wait_idle();
  }
}

void await_groups(std::size_t tasks, std::size_t count, bool is_interleaved) {
  std::deque<filch::task_group> groups(count);
  for (std::size_t i = 0; i < tasks; ++i) {
    groups[is_interleaved ? i % count : i * count / tasks].spawn([] {});
  }
  for (std::size_t i = 0; i < count; ++i) groups[scattered(i, count)].wait();
}

void end_futures(std::size_t tasks, void (*end)(filch::future<void>&)) {
  std::vector<filch::future<void>> results(tasks);
  for (auto& each : results) each = filch::submit([] {});
  for (std::size_t i = 0; i < tasks; ++i) end(results[scattered(i, tasks)]);
}

void buried_tasks_cost_constant_time() {
  expect_linear("four groups", [](std::size_t tasks) { await_groups(tasks, 4, false); });
  expect_linear("interleaved groups", [](std::size_t tasks) { await_groups(tasks, 4, true); });
  expect_linear("many groups", [](std::size_t tasks) { await_groups(tasks, tasks / 2, false); });
  expect_linear("futures", [](std::size_t tasks) {
    end_futures(tasks, [](filch::future<void>& each) { each.get(); });
  });
}

void cancelled_tasks_cost_constant_time() {
  expect_linear("cancelling", [](std::size_t tasks) {
    end_futures(tasks, [](filch::future<void>& each) { each.cancel(); });
  });
}

struct test {
  std::string_view name;
  void (*run)();
};

constexpr std::array tests{
    test{"CostIgnoresCallersThatHaveLeft", [] { expect_no_trace_of(&call_in_and_exit); }},
    test{"CostIgnoresSparesThatHaveRetired", [] { expect_no_trace_of(&block_and_retire); }},
    test{"BuriedTasksCostConstantTime", &buried_tasks_cost_constant_time},
    test{"CancelledTasksCostConstantTime", &cancelled_tasks_cost_constant_time}};

}  // namespace

int main(int argc, char** argv) {
  sim::read_costs(FILCH_DEFAULT_COSTS);
  for (test each : tests) {
    if (argc != 2 || each.name != argv[1]) continue;
    sim::simulate(cores, 1, [](void* chosen) { static_cast<test*>(chosen)->run(); }, &each);
    std::fflush(stdout);
    std::_Exit(has_failed ? 1
                          : 0);  // filch's static destructors must not run outside the simulation
  }
  std::puts("there is no such test");
  return 2;
}

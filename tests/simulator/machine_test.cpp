// Checks the simulated machine on programs whose times can be worked out by hand. A process holds
// one simulation, so it runs the one test that its argument names.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <vector>

#include "machine/profile.hpp"
#include "machine/threads.hpp"
#include "platform/platform.hpp"
#include "scenarios/host.hpp"

namespace {

namespace detail = filch::detail;
namespace host = sim::host;
using sim::costs;
using sim::profile::event;

constexpr int cores = 16;

alignas(128) std::atomic<std::uint32_t> word{0};

void expect_between(const char* what, double value, double least, double most) {
  if (value >= least && value <= most) return;
  std::printf("%s is %g, and should be from %g to %g\n", what, value, least, most);
  std::fflush(stdout);
  std::_Exit(1);
}

void expect_count(const char* what, event kind, double count) {
  expect_between(what, static_cast<double>(sim::profile::count(kind)), count, count);
}

// Calls `body(index)` on that many threads at one moment. Returns how long the slowest took.
template <class Body>
double time_on_threads(int count, Body body) {
  struct alignas(128) member {
    Body body;
    int index;
    double start;
    double end = 0;
  };
  const auto run = [](void* argument) noexcept {
    member& self = *static_cast<member*>(argument);
    Body own_body = self.body;
    const int index = self.index;
    host::sleep(self.start - host::now());
    own_body(index);
    self.end = host::now();
  };
  const double start = host::now() + 1e6;
  std::vector<member> members;
  members.reserve(static_cast<std::size_t>(count));
  std::vector<detail::platform::thread_handle> threads;
  for (int index = 0; index < count; ++index) {
    members.push_back({body, index, start});
    threads.push_back(detail::platform::start_thread({run, &members.back()}, 0).value());
  }
  for (const auto thread : threads) detail::platform::join_thread(thread);
  double end = start;
  for (const member& each : members) end = std::max(end, each.end);
  return end - start;
}

void writers_queue_on_a_line() {
  word = 0;
  const double time = time_on_threads(cores, [](int) { ++word; });
  expect_between("the transfers", time / costs.transfer, 0.75 * (cores - 1), 1.25 * cores);
  expect_between("the sum", word, cores, cores);
}

void readers_share_a_line() {
  word = 0;
  const double time = time_on_threads(cores, [](int) {
    for (int i = 0; i < 100; ++i) static_cast<void>(word.load());
  });
  expect_between("the transfers", time / costs.transfer, 0.75, 3);
}

void a_wake_arrives_late() {
  const double time = time_on_threads(2, [](int index) {
    if (index == 0) return detail::futex_wait(word, 0, detail::no_limit);
    host::work(100e3);
    detail::futex_wake_all(word);
  });
  expect_between("the latencies", (time - 100e3) / costs.wake_latency, 0.75, 1.3);
  expect_count("the parks", event::park, 1);
  expect_count("the wakes", event::wake, 1);
}

void a_wait_times_out() {
  const double time = time_on_threads(1, [](int) { detail::futex_wait(word, 0, 1'000'000); });
  expect_between("the time", time, 1e6, 1.01e6);
}

void a_heavy_fence_interrupts_every_running_core() {
  const double time = time_on_threads(cores, [](int index) {
    host::work(index == 0 ? 100e3 : 1e6);
    if (index != 0) return;
    const double start = host::now();
    static_cast<void>(detail::heavy_fence());
    const double wait = costs.heavy_fence + (cores - 2) * costs.fence_per_core;
    expect_between("the caller's wait", host::now() - start, wait, wait + 1);
  });
  expect_between("the others' loss", time - 1e6, costs.interrupt, costs.interrupt + 1);
}

void threads_take_turns_on_cores() {
  const double time = time_on_threads(3 * cores, [](int) {
    const double start = host::now();
    host::work(10e6);
    expect_between("a preempted thread's time", host::now() - start, 20e6, 31e6);
  });
  expect_between("the time", time, 30e6, 31e6);
}

void a_mutex_admits_one_thread() {
  static std::mutex mutex;
  const double time = time_on_threads(cores, [](int) {
    const std::lock_guard lock(mutex);
    host::work(1e6);
  });
  expect_between("the time", time, cores * 1e6, cores * (1e6 + 2 * costs.wake_latency));
}

struct test {
  std::string_view name;
  void (*run)();
};

constexpr std::array tests{
    test{"WritersQueueOnALine", &writers_queue_on_a_line},
    test{"ReadersShareALine", &readers_share_a_line},
    test{"AWakeArrivesLate", &a_wake_arrives_late},
    test{"AWaitTimesOut", &a_wait_times_out},
    test{"AHeavyFenceInterruptsEveryRunningCore", &a_heavy_fence_interrupts_every_running_core},
    test{"ThreadsTakeTurnsOnCores", &threads_take_turns_on_cores},
    test{"AMutexAdmitsOneThread", &a_mutex_admits_one_thread}};

}  // namespace

int main(int argc, char** argv) {
  costs = {.transfer = 100,
           .shared_read = 5,
           .wake = 5e3,
           .wake_latency = 50e3,
           .heavy_fence = 4e3,
           .fence_per_core = 100,
           .interrupt = 2e3,
           .time_slice = 1e6};
  for (test each : tests) {
    if (argc != 2 || each.name != argv[1]) continue;
    sim::profile::start();
    sim::simulate(cores, 1, [](void* chosen) { static_cast<test*>(chosen)->run(); }, &each);
    std::_Exit(0);  // filch's static destructors must not run outside the simulation
  }
  std::puts("there is no such test");
  return 2;
}

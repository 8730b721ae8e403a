#include "driver/driver.hpp"

#include <sys/prctl.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <csignal>
#include <ctime>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

namespace bench {
namespace {

using clock = std::chrono::steady_clock;

seconds process_cpu() {
  timespec now{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

struct tally {
  std::uint64_t calls = 0;
  std::uint64_t total = 0;
  seconds wall{};
  seconds cpu{};
};

// What comes before each call. It counts as CPU time but not as wall time.
struct gap {
  void pass() const {
    if (!is_busy) return std::this_thread::sleep_for(length);
    for (const auto until = clock::now() + length; clock::now() < until;) {
    }
  }

  seconds length;
  bool is_busy;
};

// Calls `work` for about `length`, and at least once unless that is zero. Batches double, so the
// clocks cost little beside even the shortest call.
tally repeat(job& work, seconds length, gap before) {
  const bool paced = before.length > seconds::zero();
  tally sum;
  std::uint64_t batch = 1;
  for (seconds spent{}; spent < length;) {
    const seconds cpu_before = process_cpu();
    const auto before_gap = clock::now();
    if (paced) before.pass();
    const auto start = clock::now();
    for (std::uint64_t i = 0; i < batch; ++i) work.call();
    const auto end = clock::now();
    sum.cpu += process_cpu() - cpu_before;
    sum.wall += work.own_time().value_or(end - start);
    sum.calls += batch;
    sum.total += work.collect(batch);
    spent += end - before_gap;
    if (!paced) {
      const double fits = (length - spent) / sum.wall * static_cast<double>(sum.calls);
      const auto wanted = static_cast<std::uint64_t>(std::max(fits, 0.0)) + 1;
      batch = std::min({2 * batch, wanted, work.calls_per_collect()});
    }
  }
  return sum;
}

void sample(job& work, seconds warm, seconds length, gap before) {
  const tally warming = repeat(work, warm, before);
  const tally timed = repeat(work, length, before);
  const double to_ns_a_call = 1e9 / static_cast<double>(timed.calls);
  std::cout << nlohmann::json{{"wall_ns", timed.wall.count() * to_ns_a_call},
                              {"cpu_ns", timed.cpu.count() * to_ns_a_call},
                              {"calls", warming.calls + timed.calls},
                              {"total", warming.total + timed.total}}
            << '\n'
            << std::flush;
}

}  // namespace

int drive(int argc, char** argv, const catalog& workloads, entry enter) {
  std::string name;
  setup wanted;
  double warm = 0.2;
  double length = 1;
  double gap_length = 0;
  bool is_gap_busy = false;
  bool serve = false;

  CLI::App app{"Times one workload and prints the mean of a call as JSON."};
  app.option_defaults()->always_capture_default();
  app.add_option("workload", name)->required()->check(CLI::IsMember(workloads));
  app.add_option("size", wanted.size, "See docs/internals/benchmark.md")
      ->required()
      ->check(CLI::PositiveNumber);
  app.add_option("--threads", wanted.threads, "Threads in all")->check(CLI::Range(1, 4096));
  app.add_option("--warm", warm, "Seconds to run before timing")->check(CLI::NonNegativeNumber);
  app.add_option("--seconds", length, "Seconds to time")->check(CLI::PositiveNumber);
  app.add_option("--gap", gap_length, "Seconds to sleep before each call")
      ->check(CLI::NonNegativeNumber);
  app.add_flag("--busy-gap", is_gap_busy, "Spend that gap in serial code");
  app.add_flag("--serve", serve, "Take a sample for each input line of the form WARM SECONDS");
  CLI11_PARSE(app, argc, argv);

  // The harness stops us between samples, and a stopped process would never see its input close.
  if (serve) prctl(PR_SET_PDEATHSIG, SIGKILL);

  const std::unique_ptr<job> work = workloads.at(name)(wanted);
  enter(wanted.threads, [&] {
    const gap before{seconds(gap_length), is_gap_busy};
    const auto take = [&] { sample(*work, seconds(warm), seconds(length), before); };
    if (!serve) take();
    while (serve && std::cin >> warm >> length) take();
  });
  return 0;
}

}  // namespace bench

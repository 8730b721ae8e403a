// Measures the machine as it is just now, on the first two CPUs that the process may use.
// `probe busy` instead burns one CPU until its parent ends, and `probe bursty` does so for 4 ms in
// every 40.

#include <sched.h>
#include <sys/prctl.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string_view>
#include <thread>
#include <vector>

#include "workloads/kernels.hpp"

namespace {

constexpr int trips = 4'000;
constexpr std::size_t control_steps = 2'000'000;

std::vector<std::size_t> allowed_cpus() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<std::size_t> cpus;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

void pin(std::size_t cpu) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(cpu, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

template <class F>
double nanoseconds(F body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

void compute() {
  static std::atomic<std::uint64_t> sink;
  sink += bench::churn(1, control_steps);
}

// A counter that two threads raise in turn: the main thread to odd values, the other to even.
class rally {
 public:
  void hit(int value) { count_.store(value, std::memory_order_release); }
  void await(int value) const {
    while (count_.load(std::memory_order_acquire) != value) {
    }
  }

 private:
  alignas(128) std::atomic<int> count_{-1};
};

[[noreturn]] void be_a_neighbour(bool is_bursty) {
  using namespace std::chrono_literals;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (;;) {
    const auto start = std::chrono::steady_clock::now();
    while (std::chrono::steady_clock::now() < start + 4ms) {
    }
    if (is_bursty) std::this_thread::sleep_until(start + 40ms);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) be_a_neighbour(std::string_view(argv[1]) == "bursty");
  const std::vector<std::size_t> cpus = allowed_cpus();
  if (cpus.size() < 2) {
    std::cerr << "probe: needs two CPUs\n";
    return 1;
  }

  // The new thread inherits the second CPU, so it never has to wait for this one's.
  rally ball;
  pin(cpus[1]);
  const std::jthread other([&] {
    ball.hit(0);
    for (int trip = 0; trip <= trips; ++trip) {
      ball.await(2 * trip + 1);
      if (trip == trips) compute();
      ball.hit(2 * trip + 2);
    }
  });
  pin(cpus[0]);
  ball.await(0);

  const double travel = nanoseconds([&] {
    for (int trip = 0; trip < trips; ++trip) {
      ball.hit(2 * trip + 1);
      ball.await(2 * trip + 2);
    }
  });
  const double together = nanoseconds([&] {
    ball.hit(2 * trips + 1);
    compute();
    ball.await(2 * trips + 2);
  });
  const double alone = nanoseconds(compute);
  std::cout << nlohmann::json{{"trip_ns", travel / trips}, {"control", 2 * alone / together}}
            << '\n';
}

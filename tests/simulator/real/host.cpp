// A scenario's view of the real machine.
#include "scenarios/host.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <thread>

namespace sim::host {
namespace {

// A chain of multiplications. Unlike a spin on the clock, it takes longer if it is interrupted.
[[gnu::noinline]] void churn(std::uint64_t steps) noexcept {
  for (std::uint64_t value = 3; steps != 0; --steps) {
    value *= value;
    asm volatile("" : "+r"(value));
  }
}

// The median of many short runs, few of which are interrupted.
double measure_steps_per_nanosecond() noexcept {
  constexpr int steps = 50'000;
  std::array<double, 201> rates{};
  for (double& rate : rates) {
    const double start = now();
    churn(steps);
    rate = steps / (now() - start);
  }
  std::ranges::sort(rates);
  return rates[rates.size() / 2];
}

const double steps_per_nanosecond = measure_steps_per_nanosecond();

}  // namespace

double now() noexcept {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::nano>(time).count();
}

void work(double time) noexcept { churn(static_cast<std::uint64_t>(time * steps_per_nanosecond)); }

void sleep(double time) noexcept {
  std::this_thread::sleep_for(std::chrono::duration<double, std::nano>(time));
}

void start_counting() noexcept {}
void stop_counting() noexcept {}

}  // namespace sim::host

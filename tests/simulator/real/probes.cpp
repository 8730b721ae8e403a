#include "real/probes.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <ctime>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "platform/platform.hpp"
#include "scenarios/host.hpp"

namespace sim::probes {
namespace {

namespace detail = filch::detail;
namespace platform = detail::platform;
using host::now;

// 0 is this thread's CPU, and 1 the other's.
std::size_t cpu(std::size_t index) {
  static const std::vector<std::size_t> allowed = platform::allowed_cpus();
  if (allowed.size() < 2) throw std::runtime_error("calibration needs two CPUs");
  return allowed[index];
}

void pin(std::size_t index) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(cpu(index), &mask);
  sched_setaffinity(0, sizeof(mask), &mask);
}

// Runs `own` here while `other` runs on the CPU with that index.
void together(const auto& own, const auto& other, std::size_t other_cpu = 1) {
  std::atomic<bool> is_ready{false};
  const std::jthread thread([&] {
    pin(other_cpu);
    is_ready = true;
    other();
  });
  while (!is_ready) platform::yield();
  own();
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples.at(samples.size() / 2);
}

constexpr int batches = 21;
constexpr int batch_size = 200;

// The median over short batches, so that a preemption spoils only one.
double time_of(const auto& step) {
  std::vector<double> times(batches);
  for (double& time : times) {
    const double start = now();
    for (int i = 0; i < batch_size; ++i) step();
    time = (now() - start) / batch_size;
  }
  return median(times);
}

void print(const char* name, double time) { std::printf("%s %.2f\n", name, time); }

void print_single_steps() {
  detail::atomic<std::uint32_t> word{0};
  print("locked", time_of([&] { ++word; }));
  print("clock", time_of([] { static_cast<void>(platform::now()); }));
  print("pause", time_of(platform::relax));
  print("system_call", time_of([&] { detail::futex_wake_all(word); }));
  const auto allocate_and_free = [] {
    void* volatile const block = ::operator new(64);
    ::operator delete(block);
  };
  print("allocation", time_of(allocate_and_free) / 2);
}

// With a second thread on the CPU, a yield goes there and back.
void print_yield() {
  const double alone = time_of(platform::yield);
  std::atomic<bool> is_done{false};
  together(
      [&] {
        print("context_switch", time_of(platform::yield) / 2 - alone);
        is_done = true;
      },
      [&] {
        while (!is_done) platform::yield();
      },
      0);
  print("yield", alone);
}

double cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

void print_wake() {
  constexpr std::uint32_t wakes = 40;
  constexpr double time_asleep = 2e6;
  detail::atomic<std::uint32_t> sent{0};
  std::vector<double> sent_at(wakes);
  std::vector<double> waker_times(wakes);
  std::vector<double> latencies(wakes);
  std::vector<double> sleeper_times(wakes);
  together(
      [&] {
        for (std::uint32_t i = 0; i < wakes; ++i) {
          host::work(time_asleep);
          sent_at[i] = now();
          ++sent;
          detail::futex_wake_all(sent);
          waker_times[i] = now() - sent_at[i];
        }
      },
      [&] {
        for (std::uint32_t i = 0; i < wakes; ++i) {
          const double before = cpu_time();
          while (sent == i) detail::futex_wait(sent, i, detail::no_limit);
          latencies[i] = now() - sent_at[i];
          sleeper_times[i] = cpu_time() - before;
        }
      });
  print("wake", median(waker_times));
  print("wake_latency", median(latencies));
  print("park", median(sleeper_times));
}

// As filch starts one: it is then moved off its creator's CPU.
void print_thread_start() {
  const auto note_arrival = [](void* arrival) noexcept {
    while (platform::current_cpu() != static_cast<int>(cpu(1))) platform::yield();
    *static_cast<double*>(arrival) = now();
  };
  std::vector<double> creator_times;
  std::vector<double> latencies;
  for (int i = 0; i < batches; ++i) {
    double arrival = 0;
    const double start = now();
    const auto thread = platform::start_thread({note_arrival, &arrival}, 0).value();
    if (!platform::confine_thread(thread, std::array{cpu(1)})) {
      throw std::runtime_error("calibration needs to pin threads");
    }
    creator_times.push_back(now() - start);
    platform::join_thread(thread);
    latencies.push_back(arrival - start);
  }
  print("thread_start", median(creator_times));
  print("start_latency", median(latencies));
}

// The other thread watches the clock, and sees each interrupt as a gap.
void print_heavy_fence() {
  constexpr double shortest_gap = 300;
  constexpr double time_between = 20e3;
  if (!platform::enable_heavy_fence()) throw std::runtime_error("the system has no heavy fence");
  std::atomic<bool> is_done{false};
  std::vector<double> caller_times(batch_size);
  std::vector<double> gaps{shortest_gap};
  together(
      [&] {
        for (double& time : caller_times) {
          host::work(time_between);
          const double start = now();
          static_cast<void>(detail::heavy_fence());
          time = now() - start;
        }
        is_done = true;
      },
      [&] {
        for (double last = now(); !is_done;) {
          const double before = std::exchange(last, now());
          if (last - before > shortest_gap) gaps.push_back(last - before);
        }
      });
  print("heavy_fence", median(caller_times));
  print("interrupt", median(gaps));
}

}  // namespace

// Two threads raise a counter in turn. There and back the line moves four times: to each thread
// for its store, and to the other for its load.
void print_transfer() {
  pin(0);
  alignas(detail::line_pair) static std::atomic<int> counter;
  counter = 0;
  const auto raise_from = [](int value) {
    while (counter.load(std::memory_order_acquire) != value) {
    }
    counter.store(value + 1, std::memory_order_release);
  };
  double trip = 0;
  together(
      [&] {
        int next = 0;
        trip = time_of([&] { raise_from(2 * next++); });
      },
      [&] {
        for (int i = 0; i < batches * batch_size; ++i) raise_from(2 * i + 1);
      });
  print("transfer", trip / 4);
}

void print_all() {
  platform::calibrate_clock();
  print_transfer();
  print_single_steps();
  print_yield();
  print_wake();
  print_thread_start();
  print_heavy_fence();
}

}  // namespace sim::probes

// Programs with one known fault each, or none, and with known work and span. expected.py says what
// a report on each should find.
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <filch/filch.hpp>
#include <filch/mutex.hpp>
#include <filch/zone.hpp>
#include <future>
#include <mutex>
#include <string_view>
#include <utility>

namespace {

using namespace std::chrono_literals;

std::chrono::nanoseconds thread_time() {
  timespec now{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds{now.tv_sec} + std::chrono::nanoseconds{now.tv_nsec};
}

// By the thread's own clock, so that the work is the same on any machine and under any load.
void burn(std::chrono::nanoseconds time) {
  const auto end = thread_time() + time;
  while (thread_time() < end) {
  }
}

void even_loop() {
  filch::parallel_for(0, 12, [](int) { burn(8ms); }, {.name = "even"});
}

void tree(int depth) {
  if (depth == 0) return burn(12ms);
  filch::join([=] { tree(depth - 1); }, [=] { tree(depth - 1); });
}

void even_tasks() {
  filch::task_group group;
  for (int i = 0; i < 8; ++i) group.spawn([] { burn(12ms); });
  group.wait();
}

void behind_std_future() {
  std::future<void> done = filch::submit(even_loop);
  done.get();
}

void serial_stretch() {
  {
    const filch::zone parsing{"parse"};
    burn(60ms);
  }
  even_loop();
}

void uneven_slices() {
  filch::parallel_for(0, 48, [](int i) { burn(i < 24 ? 4ms : 500us); },
                      {.schedule = filch::schedule::fixed, .name = "rows"});
}

void one_long_task() {
  filch::task_group group;
  for (int i = 0; i < 8; ++i) group.spawn([i] { burn(i == 0 ? 70ms : 4ms); });
  group.wait();
}

long fib(int n) {
  if (n < 2) return n;
  const auto [a, b] = filch::join([=] { return fib(n - 1); }, [=] { return fib(n - 2); });
  return a + b;
}

void tiny_joins() { std::printf("%ld\n", fib(33)); }

void tiny_tasks() {
  std::atomic<int> ran{0};
  filch::task_group group;
  for (int i = 0; i < 50'000; ++i)
    group.spawn([&] { ran.fetch_add(1, std::memory_order_relaxed); });
  group.wait();
}

void hot_lock() {
  filch::mutex cache{"cache"};
  filch::parallel_for(0, 48, [&](int) {
    burn(200us);
    const std::scoped_lock held{cache};
    burn(1800us);
  });
}

void cool_lock() {
  filch::mutex log{"log"};
  filch::parallel_for(0, 48, [&](int) {
    burn(1960us);
    const std::scoped_lock held{log};
    burn(40us);
  });
}

void crowd() {
  filch::pool large{4 * filch::default_pool().size()};
  large.run([] { filch::for_each_thread([](auto, auto) { burn(12ms); }); });
}

constexpr auto programs = std::to_array<std::pair<std::string_view, void (*)()>>({
    {"even-loop", even_loop},
    {"even-joins", [] { tree(3); }},
    {"even-tasks", even_tasks},
    {"std-future", behind_std_future},
    {"cool-lock", cool_lock},
    {"serial", serial_stretch},
    {"uneven-slices", uneven_slices},
    {"long-task", one_long_task},
    {"tiny-joins", tiny_joins},
    {"tiny-tasks", tiny_tasks},
    {"hot-lock", hot_lock},
    {"crowd", crowd},
});

}  // namespace

int main(int argc, char** argv) {
  for (const auto& [name, program] : programs) {
    if (argc == 2 && name == argv[1]) {
      program();
      return 0;
    }
  }
  std::fputs("usage: planted PROGRAM\n", stderr);
  return 2;
}

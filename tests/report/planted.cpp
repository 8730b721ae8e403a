// Programs with one known fault each, or none, and with known work and span. expected.py says what
// a report on each should find.
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filch/filch.hpp>
#include <filch/mutex.hpp>
#include <filch/zone.hpp>
#include <future>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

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

// As when it writes a file.
void writing() {
  uneven_slices();
  std::this_thread::sleep_for(1ms);
  burn(60ms);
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

// ---- Locks that are not filch's.

template <class Guard, class Mutex>
void loop_under(Mutex& lock) {
  filch::parallel_for(0, 48, [&](int) {
    const Guard held{lock};  // the guard
    burn(2ms);
  });
}

void std_mutex() {
  std::mutex lock;
  loop_under<std::scoped_lock<std::mutex>>(lock);
}

template <template <class> class Guard>
void shared_mutex() {
  std::shared_mutex lock;
  loop_under<Guard<std::shared_mutex>>(lock);
}

// Items take turns, though the mutex is hardly ever held.
void condition() {
  std::mutex lock;
  std::condition_variable freed;
  bool is_busy = false;
  filch::parallel_for(0, 48, [&](int) {
    std::unique_lock held{lock};
    freed.wait(held, [&] { return !is_busy; });  // the condition
    is_busy = true;
    held.unlock();
    burn(2ms);
    held.lock();
    is_busy = false;
    freed.notify_one();
  });
}

void lines(int cap, std::chrono::nanoseconds cost, std::mutex* lock) {
  int left = static_cast<int>(100ms / cost);
  const auto parse = [&](int line) {
    const auto held = lock != nullptr ? std::unique_lock{*lock} : std::unique_lock<std::mutex>{};
    burn(cost);
    return line;
  };
  filch::pipeline(
      cap, [&] { return left-- > 0 ? std::optional{left} : std::nullopt; },
      filch::parallel_stage("parse", parse), filch::ordered_stage([](int) {}));
}

void locked_stage() {
  std::mutex lock;
  lines(16, 200us, &lock);
}

template <class Mutex, std::size_t count>
void buckets() {
  std::vector<Mutex> locks(count);
  filch::parallel_for(0, count, [&](std::size_t i) { const std::scoped_lock held{locks[i]}; });
}

void sleeping_items() {
  filch::parallel_for(0, 24, [](int) { std::this_thread::sleep_for(4ms); });
}

// ---- Work that costs more on more threads.

// By decree, so that it is so on any machine.
void dearer_with_threads() {
  const auto cost = 2ms * filch::default_pool().size();
  filch::parallel_for(0, 48, [&](int) { burn(cost); }, {.name = "dearer"});
  even_loop();
}

void memory_bound() {
  std::vector<float> x(40'000'000, 1), y(x.size(), 2);
  for (int pass = 0; pass < 30; ++pass) {
    filch::parallel_for_slices(0, x.size(),
                               [&](std::size_t begin, std::size_t end) {
                                 for (std::size_t i = begin; i < end; ++i) x[i] += 3 * y[i];
                               },
                               {.name = "axpy"});
  }
}

void shared_line() {
  std::atomic<long> total{0};
  filch::parallel_for(0, 8'000'000, [&](int) { total.fetch_add(1, std::memory_order_relaxed); },
                      {.name = "count"});
}

// ---- Long runs. Each takes the seconds in PLANTED_SECONDS, or one.

void repeat(void (*step)()) {
  const char* const given = std::getenv("PLANTED_SECONDS");
  const std::chrono::duration<double> length{given != nullptr ? std::strtod(given, nullptr) : 1};
  const auto start = std::chrono::steady_clock::now();
  while (std::chrono::steady_clock::now() - start < length) step();
}

long build(int depth) {
  const long here = filch::parallel_reduce(0, 64, 0L, [](int i) { return long{i}; }, std::plus<>{},
                                           {.name = "bounds"});
  if (depth == 0) return here;
  const auto [a, b] =
      filch::join([=] { return build(depth - 1); }, [=] { return build(depth - 1); });
  return here + a + b;
}

void brief_steps() {
  filch::parallel_for(0, 8, [](int i) { burn(i < 4 ? 80us : 5us); },
                      {.schedule = filch::schedule::fixed, .name = "rows"});
}

void brief_serial_steps() {
  burn(300us);
  filch::parallel_for(0, 16, [](int) { burn(20us); }, {.name = "even"});
}

void brief_tasks() {
  filch::task_group group;
  for (int i = 0; i < 500; ++i) group.spawn([] { burn(20us); });
  group.wait();
}

void brief_locked_steps() {
  static std::mutex lock;
  filch::parallel_for(0, 16, [](int) {
    const std::scoped_lock held{lock};
    burn(40us);
  });
}

// ---- Endings.

[[noreturn]] void until_stopped() {
  even_loop();
  std::puts("ready");
  std::fflush(stdout);
  for (;;) even_loop();
}

// As Python does.
void raise_again() {
  std::signal(SIGINT, [](int signal) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  });
  until_stopped();
}

void exit_in_handler() {
  std::signal(SIGINT, [](int) { ::_exit(3); });
  until_stopped();
}

void forking() {
  even_loop();
  if (const pid_t child = ::fork(); child != 0)
    return static_cast<void>(::waitpid(child, nullptr, 0));
  even_tasks();
  ::_exit(0);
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
    {"writing", writing},
    {"std-mutex", std_mutex},
    {"writers", shared_mutex<std::unique_lock>},
    {"readers", shared_mutex<std::shared_lock>},
    {"condition", condition},
    {"locked-stage", locked_stage},
    {"capped-stage", [] { lines(4, 1ms, nullptr); }},
    {"buckets", buckets<filch::mutex, 30'000>},
    {"too-many-buckets", buckets<std::mutex, 70'000>},
    {"sleeping-items", sleeping_items},
    {"dearer", dearer_with_threads},
    {"memory-bound", memory_bound},
    {"shared-line", shared_line},
    {"long-tree", [] { repeat([] { build(16); }); }},
    {"long-uneven", [] { repeat(brief_steps); }},
    {"long-serial", [] { repeat(brief_serial_steps); }},
    {"long-even", [] { repeat(brief_tasks); }},
    {"long-lock", [] { repeat(brief_locked_steps); }},
    {"until-stopped", until_stopped},
    {"raise-again", raise_again},
    {"exit-in-handler", exit_in_handler},
    {"forking", forking},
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

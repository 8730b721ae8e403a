// What the tests use to force an interleaving and to watch objects.
//
// No wait here has a time limit: a broken promise shows as a hang, which CTest ends.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "filch/filch.hpp"

namespace filch::test {

inline constexpr bool sanitized = FILCH_THREAD_SANITIZER + FILCH_ADDRESS_SANITIZER != 0;

// A repeat count, cut for sanitized builds, in which everything is many times slower.
constexpr int scaled(int count) { return sanitized ? count / 10 : count; }

inline constexpr std::array pool_sizes{1, 2, 3, 8};
inline constexpr std::array schedules{schedule::adaptive, schedule::fixed, schedule::dynamic};

// A latch that filch knows nothing about. Not std::latch, which loses wake-ups in some releases.
class countdown {
 public:
  explicit countdown(count arrivals = 1) : left_(arrivals.value()) {}

  void arrive() {
    const std::lock_guard lock(mutex_);
    if (left_ != 0) --left_;
    if (left_ == 0) opened_.notify_all();
  }

  void wait() {
    std::unique_lock lock(mutex_);
    opened_.wait(lock, [this] { return left_ == 0; });
  }

  void arrive_and_wait() {
    arrive();
    wait();
  }

 private:
  std::mutex mutex_;
  std::condition_variable opened_;
  std::uint64_t left_;
};

// For a state that signals nobody, such as a count of threads.
template <class Condition>
void wait_until(const Condition& condition) {
  while (!condition()) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

// For a pool whose threads all came from `try_start`. Each start counts as a wake, and each wake
// then ends in one park.
inline void wait_until_parked(const pool& workers) {
  wait_until([&] {
    const pool_stats stats = workers.stats();
    std::uint64_t parks = 0;
    for (std::size_t i = 0; i < workers.size(); ++i) parks += stats.workers[i].parks;
    return parks >= stats.wakes;
  });
}

// Keeps workers inside tasks, so that whatever is queued meanwhile stays queued.
class busy_workers {
 public:
  explicit busy_workers(pool& owner) : busy_workers(owner, owner.size()) {}

  busy_workers(pool& owner, std::size_t workers) : started_(workers) {
    tasks_.reserve(workers);
    for (std::size_t i = 0; i < workers; ++i) {
      tasks_.push_back(owner.submit([this] {
        started_.arrive();
        released_.wait();
      }));
    }
    started_.wait();
  }

  ~busy_workers() {
    release();
    for (const auto& task : tasks_) task.wait();
  }

  void release() { released_.arrive(); }

 private:
  countdown started_;
  countdown released_;
  std::vector<future<void>> tasks_;
};

// Counts the threads of a pool through its hooks. Waiters from outside run none of its tasks.
struct thread_census {
  pool_options options(count threads) {
    return {.threads = threads,
            .on_start = [this](std::size_t) { ++started; },
            .on_stop = [this](std::size_t) { ++stopped; }};
  }

  [[nodiscard]] int alive() const { return started - stopped; }

  std::atomic<int> started{0};
  std::atomic<int> stopped{0};
};

// The most threads that were in some stretch of code at once.
class high_water {
 public:
  void enter() { record(++inside_); }
  void leave() { --inside_; }

  void record(int level) {
    int seen = most_;
    while (seen < level && !most_.compare_exchange_weak(seen, level)) {
    }
  }

  [[nodiscard]] int most() const { return most_; }

 private:
  std::atomic<int> inside_{0};
  std::atomic<int> most_{0};
};

// Makes move-only objects and counts those that have not been destroyed.
class ledger {
  struct closer {
    void operator()(ledger* book) const { --book->alive_; }
  };

 public:
  using entry = std::unique_ptr<ledger, closer>;

  entry open() {
    ++alive_;
    return entry(this);
  }

  [[nodiscard]] int alive() const { return alive_; }

 private:
  std::atomic<int> alive_{0};
};

// What test bodies throw.
struct failure {
  int code = 0;
};

// The code of the `failure` that `action` throws, or -1.
template <class Action>
int code_of(const Action& action) {
  try {
    action();
  } catch (const failure& error) {
    return error.code;
  }
  return -1;
}

// Whether `action` throws an `Error` whose message contains `words`.
template <class Error, class Action>
bool throws(const Action& action, const char* words = "") {
  try {
    action();
  } catch (const Error& error) {
    return std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}

// Calls `body(i)` on `threads` new threads, and joins them.
template <class Body>
void on_threads(std::size_t threads, const Body& body) {
  std::vector<std::thread> all;
  all.reserve(threads);
  for (std::size_t i = 0; i < threads; ++i) all.emplace_back([&body, i] { body(i); });
  for (std::thread& each : all) each.join();
}

// Runs `there` on a worker of the current pool while this thread runs `here`.
template <class Here, class There>
void join_apart(const Here& here, const There& there) {
  countdown stolen;
  join(
      [&] {
        stolen.wait();
        here();
      },
      [&] {
        stolen.arrive();
        there();
      });
}

inline int fibonacci(int n) {
  if (n < 2) return n;
  const auto [a, b] = join([n] { return fibonacci(n - 1); }, [n] { return fibonacci(n - 2); });
  return a + b;
}

// Whether a loop in the current pool runs each of `items` indices once.
inline bool loop_is_exact(std::size_t items, const loop_options& options = {}) {
  std::vector<int> visits(items);
  parallel_for(0, items, [&](std::size_t i) { ++visits[i]; }, options);
  return visits == std::vector<int>(items, 1);
}

}  // namespace filch::test

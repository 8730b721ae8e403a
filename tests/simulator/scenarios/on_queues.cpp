// The scenarios on the queues of bench/baselines. As in the benchmark, the caller is thread 0 and
// runs tasks while it waits, and the others poll during a call and sleep between calls.
#include <atomic>
#include <deque>

#include "baselines/queues.hpp"
#include "platform/platform.hpp"
#include "scenarios/programs.hpp"

// The build gives each baseline's `make_queues` a name of its own.
namespace bench {
std::unique_ptr<queues> make_one_queue(std::size_t threads);
std::unique_ptr<queues> make_steal_half(std::size_t threads);
}  // namespace bench

namespace sim {
namespace {

namespace platform = filch::detail::platform;

constinit thread_local bench::queues* own_queues = nullptr;
constinit thread_local std::size_t own_index = 0;

void help_until(const auto& done) {
  while (!done()) {
    if (const bench::task work = own_queues->take(own_index)) {
      work();
    } else {
      platform::yield();
    }
  }
}

class plain_group {
 public:
  void spawn(auto work) {
    ++pending_;
    own_queues->push(own_index, [this, work] {
      work();
      --pending_;
    });
  }
  void wait() {
    help_until([this] { return pending_ == 0; });
  }

 private:
  std::atomic<std::size_t> pending_{0};
};

// Whoever finishes a vertex's last predecessor spawns it.
class plain_graph {
  struct vertex {
    bench::task work;
    std::vector<vertex*> successors;
    std::size_t predecessors = 0;
    std::atomic<std::size_t> finished_predecessors{0};
  };

 public:
  struct node {
    void precede(node later) const {
      target->successors.push_back(later.target);
      ++later.target->predecessors;
    }
    vertex* target;
  };

  node add(bench::task work) {
    vertices_.emplace_back().work = std::move(work);
    return {&vertices_.back()};
  }

  void run() {
    if (sources_.empty()) {
      for (vertex& each : vertices_) {
        if (each.predecessors == 0) sources_.push_back(&each);
      }
    }
    for (vertex* const source : sources_) spawn(*source);
    tasks_.wait();
  }

 private:
  void spawn(vertex& ready) {
    tasks_.spawn([this, &ready] {
      ready.finished_predecessors.store(0, std::memory_order_relaxed);
      ready.work();
      for (vertex* const next : ready.successors) {
        if (++next->finished_predecessors == next->predecessors) spawn(*next);
      }
    });
  }

  std::deque<vertex> vertices_;
  std::vector<vertex*> sources_;
  alignas(128) plain_group tasks_;
};

class plain_pool {
 public:
  static constexpr bool needs_warming = false;
  using group = plain_group;
  using graph = plain_graph;

  plain_pool(std::size_t threads, std::unique_ptr<bench::queues> queues)
      : queues_(std::move(queues)) {
    const auto serve = [](void* pool) noexcept { static_cast<plain_pool*>(pool)->serve(); };
    for (std::size_t i = 1; i < threads; ++i) {
      threads_.push_back(platform::start_thread({serve, this}, 0).value());
    }
  }

  ~plain_pool() {
    announce(ending);
    for (const platform::thread_handle each : threads_) platform::join_thread(each);
  }

  void run(const auto& body) {
    own_queues = queues_.get();
    announce(in_call);
    body();
    state_ = between_calls;
  }

  static void join(const auto& first, const auto& second) {
    group forked;
    forked.spawn([&second] { second(); });
    first();
    forked.wait();
  }

  static void loop(std::size_t items, const auto& body) { halve(0, items, body); }

  static void fixed_loop(std::size_t items, const auto& body) {
    group tasks;
    for (std::size_t i = 0; i < items; ++i) tasks.spawn([&body, i] { body(i); });
    tasks.wait();
  }

  // These queues know no priorities.
  static void with_priority(filch::priority, const auto& body) { body(); }

 private:
  enum : std::uint32_t { between_calls, in_call, ending };

  static void halve(std::size_t first, std::size_t count, const auto& body) {
    if (count == 1) return body(first);
    join([&] { halve(first, count / 2, body); },
         [&] { halve(first + count / 2, count - count / 2, body); });
  }

  void announce(std::uint32_t state) {
    state_ = state;
    filch::detail::futex_wake_all(state_);
  }

  void serve() {
    own_queues = queues_.get();
    own_index = ++started_;
    while (state_ != ending) {
      filch::detail::futex_wait(state_, between_calls, filch::detail::no_limit);
      help_until([this] { return state_ != in_call; });
    }
  }

  std::unique_ptr<bench::queues> queues_;
  std::vector<platform::thread_handle> threads_;
  std::atomic<std::size_t> started_{0};
  alignas(128) std::atomic<std::uint32_t> state_{between_calls};
};

struct one_queue : plain_pool {
  static constexpr std::string_view name = "one-queue";
  explicit one_queue(std::size_t threads) : plain_pool(threads, bench::make_one_queue(threads)) {}
};

struct mutex_deques : plain_pool {
  static constexpr std::string_view name = "mutex-deques";
  explicit mutex_deques(std::size_t threads)
      : plain_pool(threads, bench::make_steal_half(threads)) {}
};

}  // namespace

std::span<const scenario> scenarios_on_one_queue() { return programs<one_queue>::all(); }
std::span<const scenario> scenarios_on_mutex_deques() { return programs<mutex_deques>::all(); }

}  // namespace sim

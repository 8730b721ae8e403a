// The threads that everything runs on.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "filch/count.hpp"
#include "filch/detail/function_ref.hpp"
#include "filch/future.hpp"
#include "filch/placement.hpp"

namespace filch {

/// The largest size of a pool, and the most threads that one starts, spares included.
inline constexpr std::size_t max_pool_size = 4096;

struct FILCH_HAS_STD_MEMBERS pool_options {
  /// How many threads run at once. 0 takes `FILCH_THREADS`, else what the process may use.
  count threads{};
  /// Threads are called `name-index`, with the name cut to fit the system's limit.
  std::string name = "filch";
  /// Bytes of stack for each thread, raised to the system's minimum. 0 takes the system's default
  /// or the main thread's limit, whichever is larger.
  count stack_size{};
  /// Called on each of the pool's threads, with its `current_worker()`, before its first work and
  /// after its last. A hook must not throw or wait for work in this pool.
  std::function<void(std::size_t)> on_start{};
  std::function<void(std::size_t)> on_stop{};
  /// Which CPUs the threads run on. With 0 `threads`, the pool is no larger than their number.
  filch::placement placement{};
  /// No spares: `current_worker()` is below the size, stays the same across a nested wait and is
  /// held by one thread at a time, so it can index an array. A waiter keeps its index, so a wait
  /// that cannot run its own work may deadlock. docs/how-to/pools.md lists those.
  bool bounded = false;
};

struct worker_stats {
  std::uint64_t tasks = 0;           ///< Tasks started, and forks and loop shares taken over.
  std::uint64_t steals = 0;          ///< Times that it took work from another; a batch is one.
  std::uint64_t parks = 0;           ///< Times that it went to sleep, idle or in a wait.
  std::uint64_t steal_attempts = 0;  ///< Steals that it tried, having seen work.
  std::uint64_t offers = 0;          ///< Loop shares that it handed straight to an idle worker.
  std::uint64_t wakes = 0;           ///< Workers that it woke or started.
  /// Not a total: the tasks and forks waiting in it now. It may include some that were cancelled or
  /// run by their waiter.
  std::uint64_t queued = 0;
};

/// The totals since the pool was made, and the same for each worker, by `current_worker()`. The
/// total of `wakes` also has those that were made from outside the pool.
struct FILCH_HAS_STD_MEMBERS pool_stats : worker_stats {
  std::vector<worker_stats> workers;
};

namespace detail {

// `pool_options`, in a layout that no compiler flag changes.
struct pool_options_view {
  explicit pool_options_view(pool_options& viewed) noexcept
      : threads(viewed.threads),
        name(viewed.name),
        stack_size(viewed.stack_size),
        on_start(viewed.on_start),
        on_stop(viewed.on_stop),
        pin(viewed.placement.pin),
        node(viewed.placement.node),
        cores(viewed.placement.cores),
        cpus(viewed.placement.cpus),
        bounded(viewed.bounded) {}

  // It moves the hooks.
  [[nodiscard]] pool_options take() const {
    return {threads,
            std::string(name),
            stack_size,
            std::move(on_start),
            std::move(on_stop),
            {pin, node, cores, {cpus.begin(), cpus.end()}},
            bounded};
  }

  count threads;
  std::string_view name;
  count stack_size;
  std::function<void(std::size_t)>& on_start;
  std::function<void(std::size_t)>& on_stop;
  bool pin;
  std::optional<count> node;
  core_kind cores;
  std::span<const std::size_t> cpus;
  bool bounded;
};

}  // namespace detail

class FILCH_API pool {
 public:
  pool();
  explicit pool(count threads);
  explicit pool(pool_options options) : pool(detail::pool_options_view(options)) {}

  /// Runs every task that was submitted, and those they submit, then ends the threads.
  ~pool();

  pool(const pool&) = delete;
  pool& operator=(const pool&) = delete;

  /// Starts the workers now, not on demand. False if the system refused any.
  bool try_start() noexcept;

  /// Calls `body` on this thread and returns its result. Calls to filch inside it use this pool.
  /// In a bounded pool it first borrows a worker's index, and waits its turn if all are held.
  template <std::invocable F>
  detail::result_of<F> run(F&& body) {
    return detail::call_inside([this](detail::function_ref<> inner) { enter(inner); },
                               std::forward<F>(body));
  }

  template <detail::task_callable F>
  future<detail::task_result<F>> submit(F&& callable, submit_options options = {},
                                        detail::source_line where = detail::source_line::here()) {
    return detail::submit_to(&core(), std::forward<F>(callable), std::move(options), where);
  }

  /// Starts a coroutine in this pool.
  template <class T>
  future<T> submit(task<T> work, submit_options options = {},
                   detail::source_line where = detail::source_line::here()) {
    return detail::call_inside(
        [this](detail::function_ref<> inner) { visit(inner); },
        [&] { return filch::submit(std::move(work), std::move(options), where); });
  }

  template <int = 0>
  detail::any_result submit(detail::wrong_task, const submit_options& = {});
  template <int = 0>
  detail::any_result submit(detail::wrong_task, detail::any_argument, detail::any_argument = {},
                            detail::any_argument = {});
  template <int = 0>
  detail::any_result run(detail::wrong_callable);

  /// How many threads run at once. Unless the pool is bounded, it is a target: a caller never waits
  /// for a slot.
  [[nodiscard]] std::size_t size() const noexcept;

  /// Changes the size, also under load. Surplus workers park when their current task ends. A
  /// bounded pool refuses any other size, with `std::logic_error`.
  void resize(count threads);

  /// Waits until no submitted or spawned task is queued or running. Inside this pool's own work
  /// it could never return, and throws `std::logic_error`. So it does inside `run` on a bounded
  /// pool.
  void wait_idle();

  [[nodiscard]] pool_stats stats() const {
    pool_stats all;
    read_stats([&](const worker_stats& total, std::span<const worker_stats> each) {
      all = {total, {each.begin(), each.end()}};
    });
    return all;
  }

  /// Whether this thread is one of the pool's own, or inside a call that uses it. If so it must not
  /// destroy the pool.
  [[nodiscard]] bool contains_this_thread() const noexcept;

 private:
  friend class detail::scheduler;
  friend class task_group;

  explicit pool(const detail::pool_options_view& given);

  void read_stats(
      detail::function_ref<const worker_stats&, std::span<const worker_stats>> receive) const;
  [[nodiscard]] detail::scheduler& core() const;
  void enter(detail::function_ref<> body);
  // As `enter`, for a body that runs none of the pool's work.
  void visit(detail::function_ref<> body);

  mutable detail::atomic<detail::scheduler*> core_;  // replaced in a forked child
};

namespace detail {
[[nodiscard]] FILCH_API pool_id id_of(const pool& owner);
}

enum class size_source { affinity, quota, environment };

/// The size that a pool takes when it is given none, and why.
struct pool_sizing {
  std::size_t threads = 1;
  size_source decided_by = size_source::affinity;
  std::size_t affinity = 1;                  ///< The CPUs that the process may run on.
  std::optional<std::size_t> quota{};        ///< Its cgroup's or job's CPU quota, rounded up.
  std::optional<std::size_t> environment{};  ///< `FILCH_THREADS`, if it is set and valid.
};

/// Asks the system afresh, and makes no pool.
[[nodiscard]] FILCH_API pool_sizing default_size();

/// The pool that calls use outside any other. It is never drained or destroyed.
FILCH_API pool& default_pool();

/// This thread's index in the current pool, unique among the threads now in it, or nothing
/// outside every pool. Callers and spare threads have one too, so it may exceed the pool's size,
/// unless the pool is bounded.
[[nodiscard]] FILCH_API std::optional<std::size_t> current_worker() noexcept;

namespace detail {
// It does not make the default pool.
[[nodiscard]] bool is_default_pool(const pool& candidate) noexcept;
}  // namespace detail

}  // namespace filch

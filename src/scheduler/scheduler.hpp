// One pool: its options, its workers, and the life of its threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "filch/pool.hpp"
#include "platform/thread_traits.hpp"
#include "queues/inbox.hpp"
#include "queues/scoped_latches.hpp"
#include "scheduler/idleness.hpp"
#include "scheduler/process.hpp"
#include "scheduler/registry.hpp"
#include "sleep/coordinator.hpp"
#include "topology/layout.hpp"

namespace filch::detail {

// What a pool keeps if it is hosted: see hosted.hpp.
struct hosting {
  hosting(const void* its_host, bool it_supplies_threads, std::size_t threads)
      : host(its_host), supplies_threads(it_supplies_threads), inboxes(threads), latches(threads) {}

  const void* const host;  // the pool never reads it
  const bool supplies_threads;
  std::vector<inbox> inboxes;  // by rank
  scoped_latches latches;
  const scope calls_from_other_pools{.goal = &calls_from_other_pools};
};

class scheduler final : membership {
 public:
  // `settings.threads` is from 1 to `max_pool_size`.
  scheduler(pool& public_face, pool_options settings, layout cpus);

  // For a bounded pool that has not been used yet.
  void set_host(const void* host, bool supplies_threads) {
    hosted.emplace(host, supplies_threads, sleep.size());
  }
  // For a thread that the host supplies: serves as this rank until `shut_down`.
  void run_supplied_thread(std::size_t rank) noexcept;

  // Drains, ends the threads, and returns once no other thread can touch this object.
  void shut_down() noexcept;
  [[nodiscard]] pool_stats stats() const;

  // Lends a worker to a thread from outside, which closes its mailbox when it leaves.
  [[nodiscard]] worker& admit_caller();

  // The pool's thread of this rank, which may not be running. Null if memory has run out.
  [[nodiscard]] worker* thread_at(std::size_t rank) noexcept;
  [[nodiscard]] bool ensure_started(worker& thread) noexcept;
  bool try_start() noexcept;
  // If true, the pool has a thread other than `me` until the tasks that are now queued have run.
  [[nodiscard]] bool secure_thread(const worker& me) noexcept;
  [[nodiscard]] worker* dedicate_thread(platform::thread_entry entry,
                                        std::size_t stack_size) noexcept;
  [[nodiscard]] bool is_stopping() const noexcept { return stopping_.load(seq_cst); }

  [[nodiscard]] const scope* origin_of(const latch* goal) const noexcept override {
    return hosted ? hosted->latches.origin_of(goal) : nullptr;
  }

  // Whether its tasks may count on a stack, hooks or CPUs that only its own threads have.
  [[nodiscard]] bool has_special_threads() const noexcept {
    return options.stack_size != 0 || options.on_start || options.on_stop || where.is_placed();
  }

  // True in a forked child, where this object is a frozen copy and `successor` has replaced it.
  [[nodiscard]] bool is_inherited() const noexcept { return generation_ != process->forks_so_far; }
  [[nodiscard]] scheduler& successor() const { return owner_.core(); }
  [[nodiscard]] static scheduler& of(const pool& public_face) { return public_face.core(); }

  const pool_options options;
  layout where;
  const pool_id id = new_pool_id();
  bool is_immortal = false;  // nobody will join the default pool's threads
  std::optional<hosting> hosted;
  registry workers;
  coordinator sleep;
  idleness tasks{workers};

 private:
  [[nodiscard]] member& at(std::size_t key) const noexcept override { return *workers.find(key); }
  [[nodiscard]] bool add_thread() noexcept override;
  [[nodiscard]] bool start_thread(member& vacant) noexcept override;

  worker* add_worker(std::size_t key);
  [[nodiscard]] bool start_thread(worker& claimed, std::size_t stack_size) noexcept;
  [[nodiscard]] bool has_supplied_threads() const noexcept {
    return hosted && hosted->supplies_threads;
  }
  void thread_main(worker& me) noexcept;
  void work(worker& me, bool is_fit) noexcept;
  void serve_until_retired(worker& me, bool is_fit) noexcept;
  [[nodiscard]] bool park_idle(worker& me, nanoseconds lifetime) noexcept;
  [[nodiscard]] bool try_to_retire(worker& me) noexcept;
  void retire(worker& me) noexcept;
  void end_threads() noexcept;

  pool& owner_;
  // Threads run the code of the copy of filch that made the pool, since another may be unloaded.
  decltype(&platform::start_thread) const launch_;
  void (*const thread_entry_)(void* its_worker) noexcept;
  const platform::thread_traits traits_ = platform::thread_traits::of_process();
  const std::uint32_t generation_ = process->forks_so_far;
  atomic<bool> stopping_{false};
  alignas(line_pair) latch live_threads_{0};
  std::mutex retired_mutex_;
  std::optional<platform::thread_handle> last_retired_;
  listed_pool listing_{*this};  // last: other threads may use the pool as soon as it is listed
};

}  // namespace filch::detail

// What all pools of a process share.
#pragma once

#include <cstdint>

#include "filch/detail/fork_stack.hpp"
#include "filch/detail/function_ref.hpp"
#include "filch/detail/task.hpp"

namespace filch::detail {

// Called before any pool is made.
void prepare_process() noexcept;

// Changes only in a forked child, before it can have a second thread.
extern constinit std::uint32_t forks_so_far;
[[nodiscard]] inline std::uint32_t process_generation() noexcept { return forks_so_far; }

// A future or a group may be waited for while another thread destroys its pool. The waiter pins,
// finds its work unfinished, which proves that the pool is alive, and enters the pool. The
// destructor finishes all work and then waits for the pins.
class pool_pin {
 public:
  pool_pin() noexcept;
  ~pool_pin();
  pool_pin(const pool_pin&) = delete;
  pool_pin& operator=(const pool_pin&) = delete;

  static void wait_for_all() noexcept;

 private:
  atomic<std::uint32_t>& pins_;
};

[[nodiscard]] pool_id new_pool_id() noexcept;

// A pool's entry in the list of those that take new work. Work that is queued long after it was
// made names its pool by id, since that pool may be gone by then.
class listed_pool {
 public:
  listed_pool(scheduler& pool, pool_id id) noexcept;
  ~listed_pool() { withdraw(); }
  listed_pool(const listed_pool&) = delete;
  listed_pool& operator=(const listed_pool&) = delete;

  // Whoever found the pool before this holds a pin still, or is done with it.
  void withdraw() noexcept;

  // The pool, which lives as long as the pin, or null.
  [[nodiscard]] static scheduler* find(pool_id id, const pool_pin& pin) noexcept;
  // `visit` must not make or destroy a pool.
  static void each(function_ref<scheduler&> visit) noexcept;
  // For a forked child, which never destroys its parent's pools.
  static void forget_all() noexcept;

 private:
  scheduler& pool_;
  const pool_id id_;
  listed_pool* next_;
  listed_pool** back_;  // what points here
};

}  // namespace filch::detail

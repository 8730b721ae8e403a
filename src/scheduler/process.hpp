// What all pools of a process share.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "common/process_wide.hpp"
#include "filch/detail/seam.hpp"
#include "filch/detail/task.hpp"
#include "memory/stripes.hpp"
#include "platform/static_mutex.hpp"

namespace filch {
class pool;
}

namespace filch::detail {

// Called before any pool is made.
void prepare_process() noexcept;

class listed_pool;

struct process_state {
  struct alignas(line_pair) stripe {
    atomic<std::uint32_t> pins{0};
  };

  std::uint32_t forks_so_far = 0;  // changes only in a forked child, while it has one thread
  std::array<stripe, thread_stripes> stripes{};

  platform::static_mutex pools_mutex;  // taken only to make or destroy a pool
  std::uint64_t pools_so_far = 0;
  atomic<listed_pool*> first_pool{nullptr};
  std::atomic<pool*> default_pool{nullptr};
  alignas(line_pair) std::atomic<std::uint64_t> numbers_given{0};
};

extern constinit process_wide<process_state> process;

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
// made names its pool by id, since that pool may be gone by then. Readers take no lock: they hold a
// pin, and an entry that has left the list stays intact until every pin has been dropped.
class listed_pool {
 public:
  explicit listed_pool(scheduler& pool) noexcept;
  ~listed_pool() { withdraw(); }
  listed_pool(const listed_pool&) = delete;
  listed_pool& operator=(const listed_pool&) = delete;

  // Returns once whoever had found the pool is done with it.
  void withdraw() noexcept;

  // The first pool that `accepts`, or null. It lives as long as the pin.
  template <class Accepts>
  [[nodiscard]] static scheduler* find(const pool_pin&, const Accepts& accepts) noexcept {
    // Acquires each entry from whoever linked it.
    const listed_pool* entry = process->first_pool.load(acquire);
    while (entry != nullptr && !accepts(entry->pool_)) entry = entry->next_.load(acquire);
    return entry != nullptr ? &entry->pool_ : nullptr;
  }
  // For a forked child, which never destroys its parent's pools.
  static void forget_all() noexcept;

 private:
  scheduler& pool_;
  atomic<listed_pool*> next_{nullptr};
  atomic<listed_pool*>* back_ = &process->first_pool;  // what points here
};

}  // namespace filch::detail

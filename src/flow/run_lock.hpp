// Lets one run at a time have a graph.
#pragma once

#include <mutex>
#include <thread>

#include "filch/detail/latch.hpp"

namespace filch::detail {

// The scheduler decides when a task starts, so its author cannot keep two runs apart: a task waits
// its turn. Any other second run is a mistake, and throws `std::logic_error`. So does one that is
// seen to come from inside the first, which could never end.
class run_lock {
 public:
  // Lists the flow of the graph, or of one inside it, while that runs.
  class part {
   public:
    part(run_lock& whole, const latch& goal) noexcept;
    ~part();
    part(const part&) = delete;
    part& operator=(const part&) = delete;

   private:
    friend class run_lock;

    run_lock& whole_;
    const latch& goal_;
    part* next_ = nullptr;
    part** back_;  // what points here
  };

  void lock();
  // For a graph that is a node of another. It never waits, and nobody waits for it.
  void lock_as_node();
  void unlock() noexcept;

  [[nodiscard]] bool is_held() const noexcept { return is_held_.load(relaxed); }

 private:
  struct waiting_run {
    std::thread::id thread = std::this_thread::get_id();
    latch turn{1};
    waiting_run* next = nullptr;
  };

  [[nodiscard]] bool may_wait() const noexcept;

  std::mutex mutex_;  // guards the rest, but for reading `is_held_`
  atomic<bool> is_held_{false};
  std::thread::id holder_;  // none if it is held as a node
  part* parts_ = nullptr;
  waiting_run* first_waiting_ = nullptr;
};

}  // namespace filch::detail

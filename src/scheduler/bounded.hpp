// How a caller gets an index in a bounded pool. An index is the rank of one of the pool's threads,
// and that thread runs nothing while a caller has it.
#pragma once

#include <optional>

#include "scheduler/scheduler.hpp"

namespace filch::detail {

// It does nothing in another pool, or for a worker that has an index already.
class borrowed_index {
 public:
  explicit borrowed_index(worker& me) noexcept : me_(me) {}
  ~borrowed_index();
  borrowed_index(const borrowed_index&) = delete;
  borrowed_index& operator=(const borrowed_index&) = delete;

  // Takes that of a thread which is parked or not started. False if there is none.
  [[nodiscard]] bool try_take() noexcept;

  // If there is none, it queues a task, and takes the index of the worker that runs that.
  void take();

 private:
  class request;

  worker& me_;
  std::optional<slot> slot_;
  member* parked_lender_ = nullptr;
  latch* running_lender_ = nullptr;  // which that worker waits on
};

}  // namespace filch::detail

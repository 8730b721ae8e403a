// Tasks that only one thread may run, oldest first.
#pragma once

#include <deque>
#include <mutex>

#include "queues/task_queue.hpp"

namespace filch::detail {

class alignas(line_pair) inbox {
 public:
  // Relaxed: the lock orders the tasks, and a reader that must not miss one has fenced.
  [[nodiscard]] bool empty() const noexcept { return is_empty_.load(relaxed); }

  void push(queued_task entry) {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(entry);
    is_empty_.store(false, relaxed);
  }

  // For the one thread, given that it is not empty.
  [[nodiscard]] queued_task pop() noexcept {
    const std::lock_guard lock(mutex_);
    const queued_task oldest = tasks_.front();
    tasks_.pop_front();
    is_empty_.store(tasks_.empty(), relaxed);
    return oldest;
  }

 private:
  atomic<bool> is_empty_{true};
  std::mutex mutex_;
  std::deque<queued_task> tasks_;
};

}  // namespace filch::detail

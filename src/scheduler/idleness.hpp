// Whether a pool has any task queued or running, with no word that every task writes.
//
// Each worker counts the tasks that it has queued and those that it has retired. A task is counted
// as queued before it can be retired, and before its parent is. So if the two sums are equal when
// the retired are read first, there was a moment between them with no task alive.
#pragma once

#include <cstdint>
#include <mutex>

#include "scheduler/registry.hpp"

namespace filch::detail {

class idleness {
 public:
  // Its latch opens when the pool is next idle. It must not be destroyed before that.
  struct watcher {
    latch idle{1};
    watcher* next = nullptr;
  };

  explicit idleness(const registry& workers) noexcept : workers_(workers) {}

  void reserve(std::size_t key) { tracked_.reserve(key); }

  // For a thread that has taken up a worker, before it counts anything.
  void track(worker& me) noexcept {
    if (!std::exchange(me.is_tracked, true)) tracked_.insert(me.key);
  }
  // For one of the pool's threads, as it ends.
  void untrack(worker& me) noexcept;

  // To be called after retiring tasks, before the thread turns to anything else.
  void notice() noexcept {
    full_fence();  // partners: this fence on other threads, and the one in `settle`
    if (watchers_.load(relaxed) != nullptr && sums_are_equal()) static_cast<void>(is_idle());
  }

  void watch(watcher& waiter) noexcept;
  [[nodiscard]] bool is_idle() noexcept;

 private:
  [[nodiscard]] bool sums_are_equal() const noexcept;
  void fold(worker& departed) noexcept;
  bool settle() noexcept;

  const registry& workers_;
  atomic<watcher*> watchers_{nullptr};
  std::mutex mutex_;  // for changes to `watchers_`, and for `fold`
  atomic<std::uint64_t> folded_balance_{0};
  index_set tracked_;  // the workers whose counts are not folded
};

}  // namespace filch::detail

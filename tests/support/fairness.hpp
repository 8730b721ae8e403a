// Tells a queued task that is merely late from one that is starved, by counting those that pass it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

namespace filch::test {

class overtaking {
 public:
  explicit overtaking(std::uint64_t allowed) : allowed_(allowed) {}

  // Call this once a watched task is in its queue, and `note_started` from that task, in any order.
  void note_queued() { ++waiting_; }
  void note_started() {
    passed_ = 0;
    --waiting_;
  }

  // For each other piece of work. False once too many in a row have passed a watched task.
  bool note_other() {
    if (waiting_ <= 0) return !is_starved_;
    const std::uint64_t passed = ++passed_;
    // A thread may have taken the task and then lost its core, so the last few go slowly.
    if (passed > allowed_) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    if (passed > allowed_ + slow_ones) is_starved_ = true;
    return !is_starved_;
  }

  [[nodiscard]] bool is_starved() const { return is_starved_; }

 private:
  static constexpr std::uint64_t slow_ones = 10'000;

  const std::uint64_t allowed_;
  std::atomic<int> waiting_{0};
  std::atomic<std::uint64_t> passed_{0};
  std::atomic<bool> is_starved_{false};
};

}  // namespace filch::test

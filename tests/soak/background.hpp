// Tasks that resubmit themselves and so never leave a worker idle, and probes that must get
// through.
#pragma once

#include <atomic>
#include <thread>

#include "filch/filch.hpp"
#include "support/fairness.hpp"
#include "support/support.hpp"

namespace filch::test {

class background {
 public:
  // `programs` counts the callers that are still running theirs in the same pool.
  background(pool& home, priority level, const std::atomic<std::size_t>& programs)
      : home_(home), level_(level), programs_(programs), ended_(home.size()) {
    for (std::size_t i = 0; i < home.size(); ++i) {
      home.submit([this] { go_on(); }, {.priority = level});
    }
  }

  ~background() {
    is_over_ = true;
    ended_.wait();
  }

  // Queues a task, from here or beneath one of the endless ones. False if it was starved.
  [[nodiscard]] bool probe(priority level, bool is_buried) {
    countdown done(2);
    is_outranked_ = level < level_;
    const auto queue = [&] {
      home_.submit([&] { watch_.note_started(), done.arrive(); }, {.priority = level});
      watch_.note_queued();
      done.arrive();
    };
    const detail::function_ref<> errand = queue;
    is_buried ? errand_.store(&errand) : errand();
    done.wait();
    return !watch_.is_starved();
  }

 private:
  void go_on() {
    if (const auto* const errand = errand_.exchange(nullptr)) detail::function_ref<>{*errand}();
    // An outranked probe may have to wait for a program's paused work to free a thread. That work
    // must end too, or the round hangs.
    const bool counts = !is_outranked_ || programs_ == 0;
    if (is_over_ || (counts && !watch_.note_other())) return ended_.arrive();
    std::this_thread::yield();
    submit([this] { go_on(); });
  }

  pool& home_;
  const priority level_;
  const std::atomic<std::size_t>& programs_;
  std::atomic<bool> is_outranked_{false};
  // A fair turn comes every 64 tasks, and takes callers, workers and priorities in rotation.
  overtaking watch_{100'000};
  std::atomic<const detail::function_ref<>*> errand_{nullptr};
  std::atomic<bool> is_over_{false};
  countdown ended_;
};

}  // namespace filch::test

// How long an urgent task waits while a background loop fills the pool. An adapter is a type made
// from the number of threads, with:
//
//   low_loop(n, body)  calls body(i) for each i below n, at low priority
//   start_high(task)   queues a task at high priority, from inside that loop
//   finish_high()      waits for it
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "driver/driver.hpp"
#include "workloads/kernels.hpp"

namespace bench {

/// A loop of `size` items of about 5 µs. One of them, a quarter of the way in, starts the task.
template <class Peer>
class urgent_job final : public job {
 public:
  explicit urgent_job(setup wanted) : items_(wanted.size), threads_(wanted.threads) {}

  void call() override {
    if (!peer_) peer_ = std::make_unique<Peer>(threads_);
    // A different item each time, so that the delay is a mean over places in a chunk.
    const std::size_t trigger = items_ / 4 + ++calls_ % (items_ / 16 + 1);
    peer_->low_loop(items_, [&](std::size_t i) {
      if (i == trigger) {
        peer_->start_high([this, queued = clock::now()] {
          delay_ = clock::now() - queued;
          ++started_;
        });
      }
      churn(i, steps);
    });
    peer_->finish_high();
  }

  std::optional<seconds> own_time() const override { return delay_; }
  std::uint64_t collect(std::uint64_t /*calls*/) override { return std::exchange(started_, 0); }
  std::uint64_t calls_per_collect() const override { return 1; }

 private:
  using clock = std::chrono::steady_clock;
  static constexpr std::size_t steps = 3'100;

  const std::size_t items_, threads_;
  std::unique_ptr<Peer> peer_;
  std::size_t calls_ = 0;
  std::uint64_t started_ = 0;
  seconds delay_{};
};

template <class Peer>
void add_urgency(catalog& workloads) {
  workloads["high-start"] = maker<urgent_job<Peer>>();
}

}  // namespace bench

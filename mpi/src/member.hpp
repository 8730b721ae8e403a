// One rank's part in one loop.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <exception>
#include <future>
#include <optional>
#include <stop_token>

#include "channel.hpp"
#include "filch/pool.hpp"

namespace filch::mpi::detail {

/// The pool runs the chunks. The calling thread only passes messages, so that rank 0 answers at
/// once however long its own chunks take, and a stop reaches chunks that are running.
class member {
 public:
  member(const loop& work, channel& post, int rank, filch::pool& threads);

  /// Does what can be done now. False if that was nothing.
  bool poll();

  /// Sleeps for that long, or until a chunk is finished.
  void rest(std::chrono::microseconds time);

  /// The end of the loop, once the dealer has sent it.
  [[nodiscard]] std::optional<message>& verdict() { return verdict_; }

  /// What this rank's own work threw.
  [[nodiscard]] std::exception_ptr error() const { return error_; }

 private:
  struct outcome {
    message report;
    std::chrono::steady_clock::duration time;
  };

  void handle(message note);
  void start(std::uint64_t begin, std::uint64_t end);
  void finish(std::future<outcome> chunk);
  void fail(std::exception_ptr error);
  void ask_or_leave();
  [[nodiscard]] std::uint64_t unfinished_leaves() const;

  const loop& work_;
  channel& post_;
  const int rank_;
  filch::pool& threads_;

  std::deque<std::future<outcome>> running_;
  std::uint64_t items_granted_ = 0;
  std::atomic<std::uint64_t> items_finished_{0};
  std::stop_source stop_;
  std::uint64_t wanted_ = 1;  // leaves in the next chunk
  std::uint64_t unfinished_when_asked_ = 0;
  bool asking_ = false;
  bool put_off_ = false;
  bool refused_ = false;
  bool left_ = false;
  std::exception_ptr error_;
  std::optional<message> verdict_;
};

}  // namespace filch::mpi::detail

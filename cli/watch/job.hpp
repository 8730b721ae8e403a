// The job to watch: the Mandelbrot set, one task a tile. Each worker starts with an equal band of
// tiles in its own queue, and the bands differ widely in cost.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <filch/pool.hpp>
#include <filch/task_group.hpp>
#include <mutex>
#include <vector>

#include "common/text.hpp"
#include "mandelbrot/view.hpp"
#include "watch/snapshot.hpp"

namespace cli::watch {

class job {
 public:
  /// Starts the job, with as many samples in a tile as make it last about `length`.
  job(std::size_t threads, mandelbrot::image_size tiles, seconds length);
  /// Abandons the tiles that are not done.
  ~job();
  job(const job&) = delete;
  job& operator=(const job&) = delete;

  /// Returns true as soon as every tile is done, or false after `time`.
  bool wait_for(std::chrono::milliseconds time);

  snapshot look() const;

 private:
  std::size_t take_seat();
  void queue_band(std::size_t band);
  void run_tile(std::size_t index, std::size_t band);

  const std::size_t threads_;
  const mandelbrot::image_size tiles_;
  const std::size_t samples_;  // Along each side of a tile.
  std::atomic<bool> abandoned_{false};

  mutable std::mutex mutex_;  // Guards the next five.
  std::condition_variable changed_;
  snapshot state_;
  std::vector<std::size_t> pool_indices_;  // Each seated worker's `current_worker()`.
  filch::pool_stats at_start_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();

  filch::pool pool_;
  filch::task_group group_{pool_};
};

}  // namespace cli::watch

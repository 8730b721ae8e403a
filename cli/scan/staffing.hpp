// How many threads a scan uses: one for each core, and more while its jobs sleep on the disk.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filch/pool.hpp>
#include <utility>

namespace cli::scan {

struct staffing {
  static staffing exactly(std::size_t threads) { return {threads, threads, threads}; }

  /// The most keeps a disk's queue full even while every core is at work.
  static staffing for_cores(std::size_t cores) {
    constexpr std::size_t disk_queue = 14;
    return {cores, std::min(cores + disk_queue, filch::max_pool_size), cores};
  }

  void limit(std::size_t threads) {
    *this = {std::min(least, threads), threads, std::min(now, threads)};
  }

  /// For a job that was watched. Returns whether `now` has changed.
  bool adjust(bool has_slept) {
    const std::size_t next = std::clamp(has_slept ? 2 * now : now - 1, least, most);
    return std::exchange(now, next) != next;
  }

  std::size_t least;
  std::size_t most;
  std::size_t now;
};

}  // namespace cli::scan

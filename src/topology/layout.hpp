// A pool's placement, worked out for this machine.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "filch/placement.hpp"
#include "platform/platform.hpp"
#include "topology/neighbours.hpp"

namespace filch::detail {

class layout {
 public:
  // Refuses what cannot be had. `threads` is as in `pool_options`.
  layout(const placement& wanted, count threads, std::size_t quota);

  // Whether any placement was asked for.
  [[nodiscard]] bool is_placed() const noexcept { return is_placed_; }

  // How many of the pool's threads can run at once.
  [[nodiscard]] std::size_t cpus() const noexcept { return cpus_; }

  // `threads`, or if that is 0 the default.
  [[nodiscard]] std::size_t size_for(count threads) const;

  // Gives a new thread its CPUs, in place of those that it inherited from whoever started it.
  void confine(platform::thread_handle thread, std::size_t rank) const noexcept;

  [[nodiscard]] bool knows_neighbours() const noexcept { return !neighbours_.empty(); }

  // For one of the pool's threads, which may have moved.
  void settle(std::size_t rank) noexcept;

  // Given `knows_neighbours`.
  [[nodiscard]] neighbours::walk walk_from(std::size_t rank, std::size_t turn) noexcept;

 private:
  const bool is_placed_;
  bool is_foreign_ = false;
  std::vector<std::size_t> allowed_;  // for a thread that is not pinned
  std::vector<std::size_t> pins_;     // by rank
  std::size_t cpus_ = 1;
  std::size_t default_size_ = 1;   // but for the environment
  std::size_t chosen_ = SIZE_MAX;  // how many CPUs the placement left
  neighbours neighbours_;
};

}  // namespace filch::detail

// Which of a pool's threads are near which.
//
// The CPUs stand in a row, as the leaves of the machine's tree, so those that share a core, a cache
// or a node are a run of it. Each thread notes itself at the CPU where it finds itself. The notes
// are hints: one thread may overwrite another's, so thieves do not rely on them alone.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "filch/detail/seam.hpp"
#include "filch/pool.hpp"
#include "platform/topology.hpp"

namespace filch::detail {

class neighbours {
 public:
  static constexpr std::uint32_t nobody = UINT32_MAX;

  neighbours() = default;

  // It stays empty if no CPU is nearer than another.
  explicit neighbours(std::span<const platform::processor> row) {
    const auto differs = [&](const auto& cpu) { return cpu.kinship != row.back().kinship; };
    if (row.size() < 2 || std::ranges::none_of(row.subspan(1), differs)) return;
    occupants_ = std::vector<atomic<std::uint32_t>>(row.size());
    for (auto& each : occupants_) each.store(nobody, relaxed);
    spot_of_rank_.resize(max_pool_size, nowhere);
    for (const platform::processor& cpu : row) {
      if (cpu.id >= spot_of_cpu_.size()) spot_of_cpu_.resize(cpu.id + 1, nowhere);
      spot_of_cpu_[cpu.id] = static_cast<spot>(kinship_.size());
      kinship_.push_back(cpu.kinship);
    }
    kinship_.push_back(0);
  }

  [[nodiscard]] bool empty() const noexcept { return occupants_.empty(); }

  // For the thread of this rank alone. It writes only if it has moved or was overwritten.
  void settle(std::size_t rank, std::size_t cpu) noexcept {
    const auto me = static_cast<std::uint32_t>(rank);
    const spot now = cpu < spot_of_cpu_.size() ? spot_of_cpu_[cpu] : nowhere;
    if (spot& last = spot_of_rank_[rank]; last != now) {
      std::uint32_t expected = me;
      if (last != nowhere) occupants_[last].compare_exchange_strong(expected, nobody, relaxed);
      last = now;
    }
    if (now != nowhere && occupants_[now].load(relaxed) != me) occupants_[now].store(me, relaxed);
  }

  // Visits the other threads ring by ring, outwards. A ring is what the next larger subtree adds.
  class walk {
   public:
    // Each ring starts at a point that `turn` chooses, so that thieves do not queue at one victim.
    walk(const neighbours& map, std::size_t rank, std::size_t turn) noexcept
        : map_(map.spot_of_rank_[rank] != nowhere ? &map : nullptr),
          turn_(static_cast<spot>(turn)),
          begin_(map.spot_of_rank_[rank]),
          end_(begin_ + 1) {}

    // A rank, or `nobody` once it is over.
    [[nodiscard]] std::uint32_t next() noexcept {
      while (map_ != nullptr && (left_ != 0 || widen())) {
        --left_;
        if (at_ == inner_begin_) at_ = inner_end_;
        if (at_ == end_) at_ = begin_ != inner_begin_ ? begin_ : inner_end_;
        if (const auto rank = map_->occupants_[at_++].load(relaxed); rank != nobody) return rank;
      }
      map_ = nullptr;
      return nobody;
    }

   private:
    bool widen() noexcept {
      const auto& kinship = map_->kinship_;
      const std::uint8_t depth = std::max(kinship[begin_], kinship[end_]);
      if (depth == 0) return false;
      inner_begin_ = begin_;
      inner_end_ = end_;
      while (kinship[begin_] >= depth) --begin_;
      while (kinship[end_] >= depth) ++end_;
      left_ = (end_ - begin_) - (inner_end_ - inner_begin_);
      at_ = begin_ + turn_ % left_;
      if (at_ >= inner_begin_) at_ += inner_end_ - inner_begin_;
      return true;
    }

    const neighbours* map_ = nullptr;
    std::uint32_t turn_ = 0;
    std::uint32_t begin_ = 0, end_ = 0;              // the subtree reached
    std::uint32_t inner_begin_ = 0, inner_end_ = 0;  // the one before, which is done
    std::uint32_t at_ = 0, left_ = 0;
  };

 private:
  using spot = std::uint32_t;  // an index in the row
  static constexpr spot nowhere = UINT32_MAX;

  std::vector<std::uint8_t> kinship_;  // across the gap before each spot, and 0 at both ends
  std::vector<spot> spot_of_cpu_;
  std::vector<spot> spot_of_rank_;
  std::vector<atomic<std::uint32_t>> occupants_;  // ranks
};

}  // namespace filch::detail

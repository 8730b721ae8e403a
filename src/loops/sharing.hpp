// When a brief loop is worth sharing, or waking a thread for: learned from the last ones.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "common/tuning.hpp"
#include "platform/platform.hpp"

namespace filch::detail {

// Loops too short to be worth a wake add up while they follow each other closely, since one wake
// then serves them all.
class wake_demand {
 public:
  // For a loop that starts now.
  [[nodiscard]] bool justifies_wake(nanoseconds cost) noexcept {
    const nanoseconds now = platform::now();
    const nanoseconds gap = std::max<nanoseconds>(now - std::exchange(busy_until_, now + cost), 0);
    level_ = std::clamp<nanoseconds>(level_ - gap, 0, tuning::worth_waking) + cost;
    return level_ >= tuning::worth_waking;
  }

 private:
  nanoseconds level_ = 0;
  nanoseconds busy_until_ = 0;
};

// What sharing brief loops has lately saved or lost. It loses when cores are far apart for the size
// of the loop, or when other processes take workers off their cores in mid-share.
class sharing_ledger {
 public:
  class account {
   public:
    // If not, the loop runs alone and pays off a little of the debt.
    [[nodiscard]] bool allows(nanoseconds cost) noexcept {
      if (balance_ > 0) return true;
      balance_ += cost / tuning::retry_ratio;
      if (balance_ > 0) balance_ = trial;
      return false;
    }

    // One preemption can lose a whole time slice, and says little about the next loop. So most of a
    // first debt is forgiven, and less of each that follows before the savings have filled again.
    void record(nanoseconds saved) noexcept {
      balance_ = std::clamp(balance_ + saved, -most_debt_, tuning::most_savings);
      if (balance_ == tuning::most_savings) most_debt_ = trial;
      if (balance_ > 0) return;
      balance_ -= trial;
      most_debt_ = std::min(4 * most_debt_, tuning::most_savings);
    }

    // For a loop that ran alone and still lost this much time. Where the caller is preempted too,
    // stalls are no argument against sharing, which may then lose as much before it stops again.
    void record_stall_alone(nanoseconds lost) noexcept {
      if (balance_ <= 0) balance_ = std::min(lost, tuning::most_savings);
    }

   private:
    static constexpr nanoseconds trial = tuning::worth_waking;  // enough to see a sleeper arrive
    nanoseconds balance_ = trial;
    nanoseconds most_debt_ = trial;
  };

  // One for each power of four, so that longer loops do not pay for shorter ones.
  [[nodiscard]] account& for_cost(nanoseconds cost) noexcept {
    const auto multiple = static_cast<std::uint64_t>(cost / tuning::least_share);
    const auto power = static_cast<std::size_t>(std::bit_width(multiple) + 1) / 2;
    return accounts_[std::min(power, accounts_.size() - 1)];
  }

 private:
  std::array<account, 5> accounts_{};
};

inline constinit thread_local wake_demand loop_demand;
inline constinit thread_local sharing_ledger loop_ledger;

}  // namespace filch::detail

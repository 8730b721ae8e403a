// How long to spin, how often to look, and when to wake or share: learned from what happened last.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/tuning.hpp"
#include "platform/platform.hpp"

namespace filch::detail {

// Spins for long only while recent waits were short enough for spinning to have paid.
class spin_budget {
 public:
  [[nodiscard]] nanoseconds get() const noexcept { return budget_; }

  // After a spin that ran out. `gap` is the whole wait, the wake's delay included.
  void learn(nanoseconds gap) noexcept {
    budget_ = std::clamp(gap < 2 * tuning::longest_spin ? 2 * gap : budget_ / 2,
                         tuning::shortest_spin, tuning::longest_spin);
  }

 private:
  nanoseconds budget_ = tuning::longest_spin / 2;
};

// The pause between a thief's looks.
class patience {
 public:
  [[nodiscard]] nanoseconds get() const noexcept { return pause_; }

  // Whether the thief's steals have long been losses, so that it should take only a sample.
  [[nodiscard]] bool is_exhausted() const noexcept { return pause_ == tuning::longest_patience; }

  // For loot whose victim was left with nothing to do: this much of its time was no gain.
  void discount(nanoseconds time) noexcept { no_gain_ += time; }

  // It keeps a balance, since in an uneven tree a few large steals pay for many small ones.
  void learn(nanoseconds loot_took, std::size_t tasks_moved) noexcept {
    loot_took -= std::min(loot_took, std::exchange(no_gain_, 0));
    const nanoseconds cost =
        tuning::steal_cost + tuning::task_move_cost * static_cast<nanoseconds>(tasks_moved);
    profit_ = std::clamp<nanoseconds>(profit_ + loot_took - cost, 0, tuning::most_steal_profit);
    pause_ =
        profit_ > 0 ? tuning::shortest_patience : std::min(2 * pause_, tuning::longest_patience);
  }

 private:
  nanoseconds pause_ = tuning::shortest_patience;
  nanoseconds profit_ = 0;
  nanoseconds no_gain_ = 0;
};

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

    void record(nanoseconds saved) noexcept {
      balance_ = std::clamp(balance_ + saved, -tuning::most_savings, tuning::most_savings);
      if (balance_ <= 0) balance_ -= trial;
    }

   private:
    static constexpr nanoseconds trial = tuning::worth_waking;  // enough to see a sleeper arrive
    nanoseconds balance_ = trial;
  };

  // One for each power of four, so that longer loops do not pay for shorter ones.
  [[nodiscard]] account& for_cost(nanoseconds cost) noexcept {
    const auto multiple = static_cast<std::uint64_t>(cost / (2 * tuning::worth_sharing));
    const auto power = static_cast<std::size_t>(std::bit_width(multiple) + 1) / 2;
    return accounts_[std::min(power, accounts_.size() - 1)];
  }

 private:
  std::array<account, 5> accounts_{};
};

}  // namespace filch::detail

// How long to spin and how often to look: learned from what happened last.
#pragma once

#include <algorithm>
#include <utility>

#include "common/tuning.hpp"

namespace filch::detail {

// Spins for long only while recent waits were short enough for spinning to have paid.
class spin_budget {
 public:
  spin_budget() = default;
  explicit constexpr spin_budget(nanoseconds ceiling) noexcept : ceiling_(ceiling) {}

  [[nodiscard]] nanoseconds get() const noexcept { return std::min(budget_, ceiling_); }

  // A loop is held up by a thread that must be woken. So the share of one that the thread has just
  // run, if any, earns it a longer spin.
  void note_share(nanoseconds took) noexcept {
    ceiling_ =
        std::clamp(tuning::spin_per_share * took, tuning::longest_spin, tuning::longest_team_spin);
  }

  // After a spin that ran out. `gap` is the whole wait, the wake's delay included.
  void learn(nanoseconds gap) noexcept {
    const bool was_near = gap < ceiling_ + tuning::longest_spin;
    budget_ = std::max(was_near ? 2 * gap : get() / 2, tuning::wake_cost);
  }

 private:
  nanoseconds ceiling_ = tuning::longest_spin;
  nanoseconds budget_ = ceiling_ / 2;
};

// The pause between a thief's looks.
class patience {
 public:
  [[nodiscard]] nanoseconds get() const noexcept { return pause_; }

  [[nodiscard]] bool is_losing() const noexcept { return pause_ != tuning::shortest_patience; }
  // Whether the thief's steals have long been losses, so that it should take only a sample.
  [[nodiscard]] bool is_exhausted() const noexcept { return pause_ == tuning::longest_patience; }

  // For stolen work whose victim was left with nothing to do: this much of its time was no gain.
  void discount(nanoseconds time) noexcept { no_gain_ += time; }

  // It keeps a balance, since in an uneven tree a few large steals pay for many small ones.
  void learn(nanoseconds work_took, std::size_t tasks_moved) noexcept {
    work_took -= std::min(work_took, std::exchange(no_gain_, 0));
    const nanoseconds cost =
        tuning::steal_cost + tuning::round_trip * static_cast<nanoseconds>(tasks_moved);
    profit_ = std::clamp<nanoseconds>(profit_ + work_took - cost, 0, tuning::most_steal_profit);
    pause_ =
        profit_ > 0 ? tuning::shortest_patience : std::min(2 * pause_, tuning::longest_patience);
  }

 private:
  nanoseconds pause_ = tuning::shortest_patience;
  nanoseconds profit_ = 0;
  nanoseconds no_gain_ = 0;
};

// When idle thieves last asked one worker for its private forks. A request costs that worker a few
// cache misses, so the pause between them doubles until one leads to a steal by a thief whose
// steals pay. Races only blur the times.
class request_log {
 public:
  [[nodiscard]] bool allows_request(nanoseconds now) const noexcept {
    return now - asked_at_.load(relaxed) >= pause_.load(relaxed);
  }

  void note_raised() noexcept { hidden_since_.store(0, relaxed); }

  void note_request(nanoseconds now) noexcept {
    asked_at_.store(now, relaxed);
    note_raised();
    pause_.store(std::clamp(2 * pause_.load(relaxed), tuning::shortest_patience,
                            tuning::longest_request_pause),
                 relaxed);
  }

  void note_steal() noexcept {
    if (pause_.load(relaxed) != 0) pause_.store(0, relaxed);
  }

  // For a thief that sees a private fork although a request stands: how long that has been so.
  [[nodiscard]] nanoseconds unanswered_for(nanoseconds now) noexcept {
    if (hidden_since_.load(relaxed) == 0) hidden_since_.store(now, relaxed);
    return now - hidden_since_.load(relaxed);
  }

 private:
  atomic<nanoseconds> asked_at_{0};
  atomic<nanoseconds> pause_{0};
  atomic<nanoseconds> hidden_since_{0};
};

}  // namespace filch::detail

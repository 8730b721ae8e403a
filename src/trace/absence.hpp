// The time that a thread spends off its core, and whether it chose to.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "platform/usage.hpp"
#include "trace/limits.hpp"

namespace filch::detail::trace {

struct absence {
  nanoseconds asleep = 0;
  nanoseconds preempted = 0;
};

// Belongs to the thread that started it.
class absence_meter {
 public:
  // The three counts must be of one moment, so it takes them again if it lost the core among them.
  void start() noexcept {
    for (int tries = 0; tries < 3; ++tries) {
      const clock::time_point before = clock::now();
      queued_ = platform::time_queued_for_a_core();
      first_ = last_ = platform::usage_of_this_thread();
      read_at_ = clock::now();
      if (read_at_ - before < std::chrono::nanoseconds(limits::usage_period / 10)) return;
    }
  }

  // Since the start, as of the last reading.
  [[nodiscard]] platform::thread_usage used() const noexcept {
    return {last_.cpu - first_.cpu, last_.voluntary_switches - first_.voluntary_switches,
            last_.forced_switches - first_.forced_switches};
  }

  // `lock_wait` is the time since the last reading that is accounted for already.
  void read(nanoseconds lock_wait) noexcept {
    // The system often preempts on the calls that follow, and that belongs to the next reading.
    const clock::time_point now = clock::now();
    const platform::thread_usage before = std::exchange(last_, platform::usage_of_this_thread());
    const std::chrono::nanoseconds passed = now - std::exchange(read_at_, now);
    const nanoseconds absent = passed.count() - (last_.cpu - before.cpu);
    if (last_.cpu == before.cpu || absent < limits::least_absence) return;

    const auto queued_before = std::exchange(queued_, platform::time_queued_for_a_core());
    const bool is_told = queued_ && queued_before;
    const nanoseconds fresh = is_told ? std::max<nanoseconds>(*queued_ - *queued_before, 0) : 0;
    const nanoseconds queued = fresh + queued_early_;
    queued_early_ = std::clamp<nanoseconds>(queued - absent, 0, fresh);

    const nanoseconds unexplained = std::max<nanoseconds>(absent - lock_wait, 0);
    nanoseconds preempted = unexplained;
    if (last_.voluntary_switches != before.voluntary_switches) {
      const bool was_forced = last_.forced_switches != before.forced_switches;
      if (is_told) {
        preempted = std::min(queued, unexplained);
      } else if (!was_forced || lock_wait == 0) {
        preempted = 0;
      }
    }
    owed_.preempted += preempted;
    owed_.asleep += unexplained - preempted;
  }

  // What to charge to a stretch of this length. A long absence lies in the stretch that ends with
  // its reading. Brief ones lie in earlier stretches, so later ones are charged in their place.
  [[nodiscard]] absence take(nanoseconds length) noexcept {
    absence part;
    owed_.preempted -= part.preempted = std::min(owed_.preempted, length);
    owed_.asleep -= part.asleep = std::min(owed_.asleep, length - part.preempted);
    return part;
  }

  void forget() noexcept { owed_ = {}; }

 private:
  using clock = std::chrono::steady_clock;

  std::optional<nanoseconds> queued_;
  platform::thread_usage first_;
  platform::thread_usage last_;
  clock::time_point read_at_;
  nanoseconds queued_early_ = 0;  // during the last reading
  absence owed_;
};

}  // namespace filch::detail::trace

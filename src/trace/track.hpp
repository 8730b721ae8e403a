// One thread of a profile: what it is in the middle of, and the strands and slices that it leaves.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "trace/profile.hpp"

namespace filch::detail::trace {

// Strands that some point of the program follows.
using strand_set = std::vector<row>;

struct frame {
  profile::shows what;
  bool is_working = false;  // its time is the program's, not the scheduler's
  row site = none;
  row detail = none;  // its loop or its chunk
  strand_set after{};
  row ended_loop = none;  // one whose `next` is this frame's next strand
  row slice = none;
  std::size_t outer_zones = 0;
};

class track {
 public:
  track(profile& out, row thread, nanoseconds start, bool is_working,
        const std::vector<lock_span>& locks);

  [[nodiscard]] frame& top() noexcept { return frames_.back(); }
  [[nodiscard]] bool is_in(profile::shows what) const noexcept {
    return frames_.back().what == what;
  }
  [[nodiscard]] profile::point here() const noexcept { return {thread_, since_}; }

  // Ends the strand under way, so that `top().after` stands for the present.
  void cut(nanoseconds time);

  // These happen at the last cut.
  void push(frame next);
  frame pop();
  void turn_into_share() noexcept;
  void open_zone(profile::shows what, std::uint64_t key, row site);
  void close_zone(std::uint64_t key);
  // Replaces the set by one strand that follows it all.
  void gather(strand_set& set);

  // These describe the strand under way.
  void add_tally(const event& tally) noexcept;
  void add_hold(row site, nanoseconds length);
  void add_usage(const event& usage) noexcept;

 private:
  struct zone {
    std::uint64_t key;
    row site;
    row slice;
  };

  struct open_hold {
    lock_span span;
    std::size_t depth;  // of the frame that took it
  };

  struct totals {
    std::uint64_t forks = 0;
    row fork_site = none;
    nanoseconds saved = 0;
    nanoseconds lock_wait = 0;
    nanoseconds asleep = 0;
    nanoseconds preempted = 0;
  };

  void add_listed_holds(nanoseconds end);
  void add_strand(nanoseconds end);
  row add_strand(profile::strand next, strand_set& after);
  void close_zones(std::size_t kept);

  profile& out_;
  const row thread_;
  nanoseconds since_;
  std::vector<frame> frames_;
  std::vector<zone> zones_;
  totals pending_;
  std::map<row, nanoseconds> pending_holds_;  // by site
  std::vector<lock_span> coming_holds_;       // the earliest last
  std::vector<open_hold> open_holds_;
  event last_usage_{step::usage};
  nanoseconds lock_wait_since_usage_ = 0;
};

}  // namespace filch::detail::trace

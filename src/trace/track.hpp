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
  row whole_loop = none;  // of a chunk: the loop that ends after it
  row ended_loop = none;  // one whose `next` is this frame's next strand
  row slice = none;
  std::size_t outer_zones = 0;
  bool has_sums = false;  // and so `after` has moved on, though it is not working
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
  void add_tally(const tally& sums) noexcept { pending_ = sums; }
  [[nodiscard]] row summed_spawns() const noexcept {
    return pending_.sums != 0 ? pending_.spawn_site : none;
  }
  void set_longest_grain(nanoseconds length) noexcept { longest_grain_ = length; }

 private:
  struct zone {
    std::uint64_t key;
    row site;
    row slice;
    bool is_blocking;
  };

  struct open_hold {
    lock_span span;
    std::size_t depth;  // of the frame that took it
  };

  void add_listed_holds(nanoseconds end);
  [[nodiscard]] bool has_work() const noexcept;  // if only interrupted
  void add_stretch(nanoseconds length);
  void add_own_code(profile::strand next);
  void add_sums(profile::strand next);
  [[nodiscard]] nanoseconds span_in_frame(nanoseconds span) noexcept;
  row add_strand(profile::strand next, strand_set& after);
  void close_zones(std::size_t kept);

  profile& out_;
  const row thread_;
  nanoseconds since_;
  std::vector<frame> frames_;
  std::vector<zone> zones_;
  tally pending_;
  nanoseconds longest_grain_ = 0;
  std::map<row, nanoseconds> pending_holds_;  // by lock
  std::vector<lock_span> coming_holds_;       // the earliest last
  std::vector<open_hold> open_holds_;
};

}  // namespace filch::detail::trace

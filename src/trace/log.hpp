// What threads record, as they record it. Times are those of `platform::now`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "filch/detail/seam.hpp"
#include "filch/detail/trace.hpp"
#include "platform/usage.hpp"
#include "scheduler/hooks.hpp"

namespace filch::detail::trace {

// A row of a table, or none.
using row = std::int32_t;
inline constexpr row none = -1;

struct site {
  friend auto operator<=>(const site&, const site&) = default;

  trace::kind kind;
  std::string name;
  std::string file;
  std::uint32_t line;
};

//   step          subject   first         second
//   fork          the job   its latch
//   begin_loop    the loop  items         grain
//   begin_chunk   the loop  first item    items
//   tally         joins     time saved    lock wait     (since the last tally)
//   brief_holds   their sum                             (likewise; those too brief to list)
//   usage         CPU time  voluntary     forced        (since the first usage)
// Any other step has at most a key, as its subject.
struct event {
  step what;
  loop_kind schedule = loop_kind::adaptive;
  std::uint16_t max_threads = 0;
  row site = none;
  nanoseconds time = 0;
  std::uint64_t subject = 0;
  std::uint64_t first = 0;
  std::uint64_t second = 0;
};

struct lock_span {
  row site;
  bool is_wait;
  nanoseconds start;
  nanoseconds end;
};

// One thread's use of one mutex, or of several if `address` is 0.
struct lock_use {
  row site = none;
  std::uint64_t address = 0;
  std::uint64_t acquisitions = 0;
  std::uint64_t contended = 0;
  nanoseconds wait = 0;
  nanoseconds hold = 0;
};

struct losses {
  void add(nanoseconds time) noexcept {
    ++count;
    first = std::min(first, time);
  }

  std::uint64_t count = 0;
  nanoseconds first = forever;  // when an event was first dropped
};

struct thread_log {
  std::string name;
  bool is_worker = false;
  bool has_ended = false;
  std::size_t pool_size = 1;
  platform::thread_usage usage;
  losses dropped;

  std::deque<event> events;  // in order of time
  std::deque<site> sites;
  std::vector<lock_span> lock_spans;
  std::vector<lock_use> locks;
};

// A finished recording.
struct logs {
  nanoseconds start = 0;
  nanoseconds end = 0;
  double clock_rate = 1;  // true nanoseconds in one of `platform::now`
  losses dropped;         // by threads that have no log
  std::deque<thread_log> threads;
};

}  // namespace filch::detail::trace

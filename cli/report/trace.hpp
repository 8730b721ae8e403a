// A recording in memory. The tables are those of docs/reference/trace-format.md.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "report/analysis.hpp"

namespace cli::report {

/// An index into one of the tables.
using row = std::uint32_t;
inline constexpr row none = ~row{0};

struct site {
  std::string kind;
  std::string name;
  std::string file;
  std::uint64_t line = 0;
  std::string function{};
  std::string module{};
  std::string api = "c++";
  double limit = 0;
  double summed_calls = 0;
  double summed_work = 0;
};

struct traced_thread {
  std::string name;
  nanoseconds spin = 0;
  nanoseconds cpu = 0;
  std::uint64_t voluntary_switches = 0;
  std::uint64_t forced_switches = 0;
  std::uint64_t steals = 0;
  std::vector<bar> bars;  // in no order, and without their depth
};

struct traced_lock {
  row site = none;
  std::uint64_t acquisitions = 0;
  std::uint64_t contended = 0;
  nanoseconds wait = 0;
  nanoseconds hold = 0;
  nanoseconds busiest_hold = 0;
  std::string kind = "mutex";

  bool has_holds() const {
    return kind != "futex" && kind != "condition variable" && !is_guessed();
  }
  /// The report's stand-in for whatever threads slept on, in a run whose locks were not watched.
  bool is_guessed() const { return kind == "unseen"; }
};

struct traced_loop {
  row site = none;
  std::string schedule;
  double items = 0;  // These three may be as large as 2^64, and are used only in proportions.
  double grain = 1;
  double max_threads = 0;
  row before = none;
  row next = none;

  /// Whether each thread gets one slice, whatever that costs.
  bool is_static() const { return schedule == "fixed" || schedule == "region"; }
};

struct chunk {
  row loop = none;
  double first = 0;
  double items = 0;
};

enum class role : std::uint8_t { plain, blocking, summed, helping };

/// A stretch of the program's own code on one thread.
struct strand {
  row thread = 0;
  row site = none;
  row zone = none;
  row chunk = none;
  row fork_site = none;
  row lock = none;
  std::uint32_t after_begin = 0;  // its part of `trace::edges`
  std::uint32_t after_count = 0;
  nanoseconds start = 0;
  nanoseconds length = 0;
  nanoseconds work = 0;
  nanoseconds span = 0;
  nanoseconds lock_wait = 0;
  nanoseconds lock_hold = 0;
  nanoseconds asleep = 0;
  nanoseconds idle = 0;
  std::uint64_t forks = 0;
  std::uint64_t calls = 0;
  report::role role = role::plain;

  nanoseconds end() const { return start + length; }
  nanoseconds preempted() const { return length - lock_wait - work - idle; }
  bool is_sum() const { return role >= role::summed; }
};

/// Every `row` in it is valid or `none`, and a strand follows only earlier ones.
struct trace {
  std::string program;
  int version = 1;
  nanoseconds duration = 0;
  nanoseconds complete = 0;  // nothing was dropped before this
  std::uint64_t dropped = 0;
  unsigned workers = 1;
  unsigned cpus = 1;
  int signal = 0;
  bool has_every_lock = false;
  double summed_elsewhere = 0;
  std::vector<std::string> ran_out_of;

  std::vector<site> sites;
  std::vector<traced_thread> threads;
  std::vector<traced_lock> locks;
  std::vector<traced_loop> loops;
  std::vector<chunk> chunks;
  std::vector<strand> strands;
  std::vector<row> edges;
  bool has_timeline = false;  // bars, and the three below
  std::vector<steal> steals;
  std::vector<label> labels;     // of the bars
  std::vector<row> label_sites;  // the site of each

  std::span<const row> after(const strand& s) const {
    return std::span{edges}.subspan(s.after_begin, s.after_count);
  }

  /// The loop that a strand is directly part of, or `none`.
  row loop_of(const strand& s) const { return s.chunk == none ? none : chunks[s.chunk].loop; }
};

}  // namespace cli::report

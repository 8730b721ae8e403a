// A recording as docs/reference/trace-format.md describes it. Times are nanoseconds from its start.
#pragma once

#include <cstdint>
#include <cstdio>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "trace/log.hpp"

namespace filch::detail::trace {

struct profile {
  struct site {
    trace::kind kind = kind::task;
    std::string name{};
    std::string file{};
    std::uint32_t line = 0;
    std::string function{};
    std::string module{};
    std::string_view api = "c++";

    std::uint64_t limit = 0;
    std::uint64_t summed_calls = 0;
    nanoseconds summed_work = 0;
  };

  enum class role : std::uint8_t { plain, blocking, summed, helping };

  struct strand {
    row thread = none;
    row site = none;
    row zone = none;
    row chunk = none;
    row fork_site = none;
    row lock = none;
    std::uint32_t after_count = 0;  // its share of `after`, which lists them strand by strand
    nanoseconds start = 0;
    nanoseconds length = 0;
    nanoseconds work = 0;
    nanoseconds span = 0;
    std::uint64_t forks = 0;
    nanoseconds lock_wait = 0;
    nanoseconds asleep = 0;
    nanoseconds lock_hold = 0;
    nanoseconds idle = 0;
    std::uint64_t calls = 0;
    profile::role role = role::plain;
  };

  struct loop {
    row site;
    loop_kind schedule;
    std::uint64_t items;
    std::uint64_t grain;
    std::uint64_t max_threads;
    row before = none;
    row next = none;
  };

  struct chunk {
    row loop;
    std::uint64_t first;
    std::uint64_t items;
  };

  struct thread {
    std::string name;
    bool is_worker = false;
    platform::thread_usage usage{};
    nanoseconds start = 0;
    nanoseconds end = 0;
    nanoseconds busy = 0;
    nanoseconds lock_wait = 0;
    nanoseconds parked = 0;
  };

  struct lock {
    row site = none;
    lock_kind kind = lock_kind::mutex;
    std::uint64_t acquisitions = 0;
    std::uint64_t contended = 0;
    nanoseconds wait = 0;
    nanoseconds hold = 0;
    std::uint64_t mutexes = 0;
    nanoseconds busiest_hold = 0;
  };

  enum class shows : std::uint8_t {
    track,
    piece,
    share,
    loop,
    chunk,
    zone,
    wait,
    spin,
    park,
    blocking,
    lock_wait,
    lock_hold,
    summed
  };

  struct slice {
    shows what;
    row thread;
    row site = none;
    row detail = none;  // its loop, its chunk or its summed strand
    nanoseconds start = 0;
    nanoseconds end = 0;
  };

  struct point {
    row thread = none;
    nanoseconds time = 0;
  };

  struct steal {
    point made;
    point begun;
  };

  nanoseconds duration = 0;
  nanoseconds complete = 0;
  losses dropped;
  nanoseconds summed_elsewhere = 0;
  bool has_sums = false;
  bool has_every_lock = false;
  int signal = 0;
  std::size_t workers = 1;
  std::size_t cpus = 1;

  std::vector<site> sites;
  std::vector<thread> threads;
  std::vector<lock> locks;
  std::deque<loop> loops;
  std::deque<chunk> chunks;
  std::deque<strand> strands;
  std::deque<row> after;
  std::deque<slice> slices;  // each before those inside it
  std::deque<steal> steals;
};

// profile.cpp
[[nodiscard]] profile make_profile(logs recorded);

// sites.cpp. Fills in the sites and the locks, and makes the logs refer to those.
void merge_sites(std::deque<thread_log>& threads, profile& out);

// strands.cpp. The logs are in the profile's times and sites, and lose their events.
void cut_into_strands(std::deque<thread_log>& threads, profile& out);

// json.cpp. Errors are left in the stream.
void write_json(const profile& recorded, std::FILE* file);

}  // namespace filch::detail::trace

// A recording as docs/trace-format.md describes it. Times are nanoseconds from its start.
#pragma once

#include <cstdint>
#include <cstdio>
#include <deque>
#include <string>
#include <vector>

#include "trace/log.hpp"

namespace filch::detail::trace {

struct profile {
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
    lock_use total;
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
    lock_hold
  };

  struct slice {
    shows what;
    row thread;
    row site = none;
    row detail = none;  // its loop or its chunk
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
  std::uint64_t dropped = 0;
  std::size_t workers = 1;
  std::size_t cpus = 1;

  std::vector<site> sites;
  std::vector<thread> threads;
  std::vector<lock> locks;  // in order of site
  std::deque<loop> loops;
  std::deque<chunk> chunks;
  std::deque<strand> strands;
  std::deque<row> after;
  std::deque<slice> slices;  // each before those inside it
  std::deque<steal> steals;
};

template <class Table>
auto& at(Table& table, row index) noexcept {
  return table[static_cast<std::size_t>(index)];
}

template <class Table>
row append(Table& table, typename Table::value_type next) {
  table.push_back(std::move(next));
  return static_cast<row>(table.size() - 1);
}

// profile.cpp
[[nodiscard]] profile make_profile(logs recorded);

// strands.cpp. The logs are in the profile's times and sites, and lose their events.
void cut_into_strands(std::deque<thread_log>& threads, profile& out);

// json.cpp. Errors are left in the stream.
void write_json(const profile& recorded, std::FILE* file);

}  // namespace filch::detail::trace

// What threads record, as they record it. Times are those of `platform::now`.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "filch/detail/seam.hpp"
#include "filch/detail/trace_calls.hpp"
#include "platform/usage.hpp"

namespace filch::detail::trace {

// A row of a table, or none.
using row = std::int32_t;
inline constexpr row none = -1;

template <class Table>
auto& at(Table& table, row index) noexcept {
  return table[static_cast<std::size_t>(index)];
}

template <class Table>
row append(Table& table, typename Table::value_type next) {
  table.push_back(std::move(next));
  return static_cast<row>(table.size() - 1);
}

// Addresses in the calls that are under way, the innermost first. Nulls fill the rest.
template <std::size_t depth>
using call_stack = std::array<const void*, depth>;

using lock_stack = call_stack<24>;

// A place in the program, as one thread knows it.
struct site {
  trace::kind kind = kind::task;
  std::string name{};
  std::string file{};
  std::uint32_t line = 0;
  const void* code = nullptr;  // if it has no file
  api through = api::cpp;

  nanoseconds first_seen = 0;
  call_stack<48> stack{};  // at that time
  std::uint64_t limit = 0;

  std::uint64_t summed_calls = 0;
  nanoseconds summed_work = 0;  // awake, and not in the summed calls inside those

  std::uint64_t loops_begun = 0;
  bool was_long = false;  // the last of those
};

// A thread's running totals. Their differences describe the time between two of its events.
struct totals {
  [[nodiscard]] nanoseconds work() const noexcept { return busy - lock_wait - preempted; }
  [[nodiscard]] nanoseconds span() const noexcept { return work() - saved; }

  // Every total, for code that treats them alike.
  static constexpr auto counts() noexcept {
    return std::array{&totals::joins, &totals::sums, &totals::calls};
  }
  static constexpr auto times() noexcept {
    return std::array{&totals::busy,        &totals::lock_wait, &totals::preempted,
                      &totals::asleep,      &totals::saved,     &totals::parked,
                      &totals::brief_holds, &totals::summed,    &totals::summed_asleep};
  }

  nanoseconds busy = 0;  // in the program's code, of which the next three are parts
  nanoseconds lock_wait = 0;
  nanoseconds preempted = 0;
  nanoseconds asleep = 0;
  nanoseconds saved = 0;  // work less span
  nanoseconds parked = 0;
  nanoseconds brief_holds = 0;    // of locks, too brief to list
  nanoseconds summed = 0;         // the work in summed calls
  nanoseconds summed_asleep = 0;  // and its sleep

  std::uint64_t joins = 0;
  std::uint64_t sums = 0;   // of anything that would otherwise have had events
  std::uint64_t calls = 0;  // summed calls and spawns, but for those inside summed calls
};

// What happened between an event and the one before it. Each site is that of the last of its kind.
struct tally : totals {
  nanoseconds longest_piece = 0;
  row fork_site = none;
  row summed_site = none;
  row spawn_site = none;  // of spawns that were left out
  row lock = none;        // the use that had most of the brief holds
};

//   step          subject    first       second
//   fork          the job    its latch
//   begin_loop    the call   items       grain
//   begin_chunk   the call   first item  items
//   end_chunk                the time of its longest grain
//   tally         its row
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
  row lock;  // its use
  bool is_wait;
  nanoseconds start;
  nanoseconds end;
};

// One thread's use of one lock from one place, or of several locks if `address` is null.
struct lock_use {
  const void* address = nullptr;
  const void* caller = nullptr;  // if it has no site
  row site = none;
  row stack = none;
  lock_kind kind = lock_kind::mutex;
  std::uint64_t acquisitions = 0;
  std::uint64_t contended = 0;
  nanoseconds wait = 0;
  nanoseconds hold = 0;
};

// What a recording can run out of.
enum class shortage : std::uint8_t { events, threads, memory, names, mutexes, time };

struct losses {
  void note(shortage cause) noexcept { shortages |= 1U << static_cast<unsigned>(cause); }
  [[nodiscard]] bool has(shortage cause) const noexcept {
    return (shortages >> static_cast<unsigned>(cause) & 1U) != 0;
  }

  void drop(nanoseconds time, shortage cause) noexcept {
    ++count;
    first = std::min(first, time);
    note(cause);
  }

  void add(const losses& more) noexcept {
    count += more.count;
    first = std::min(first, more.first);
    shortages |= more.shortages;
  }

  std::uint64_t count = 0;
  nanoseconds first = no_limit;  // when an event was first dropped
  unsigned shortages = 0;
};

struct thread_log {
  std::string name;
  bool is_worker = false;
  bool has_ended = false;
  std::size_t pool_size = 1;
  platform::thread_usage usage;
  losses dropped;
  nanoseconds summed_elsewhere = 0;  // the work of summed pieces whose site it did not know

  std::deque<event> events;  // in order of time
  std::deque<tally> tallies;
  std::deque<site> sites;
  std::vector<lock_span> lock_spans;
  std::vector<lock_use> locks;
  std::vector<lock_stack> lock_stacks;
};

// A finished recording.
struct logs {
  nanoseconds start = 0;
  nanoseconds end = 0;
  double clock_rate = 1;  // true nanoseconds in one of `platform::now`
  losses dropped;         // by threads that have no log
  bool has_every_lock = false;
  int signal = 0;  // that cut the run short
  std::deque<thread_log> threads;
};

}  // namespace filch::detail::trace

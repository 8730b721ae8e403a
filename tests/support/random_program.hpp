// Random programs over every feature of the library, checked against a serial run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "filch/pool.hpp"

namespace filch::test {

// The same numbers for a seed on every platform, which the standard distributions do not give.
class random_source {
 public:
  explicit random_source(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    state_ += 0x9e3779b97f4a7c15;
    std::uint64_t bits = (state_ ^ (state_ >> 32)) * 0xd6e8feb86659fd93;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
    return bits ^ (bits >> 32);
  }

  std::uint32_t below(std::uint32_t limit) { return static_cast<std::uint32_t>(next() % limit); }

  // Never, if `period` is 0.
  bool one_in(std::uint32_t period) { return period != 0 && below(period) == 0; }

 private:
  std::uint64_t state_;
};

// Periods are in steps, and 0 means never.
struct program_shape {
  std::uint32_t steps = 400;
  std::uint32_t failure_period = 60;  // a throw or a cancellation
  std::uint32_t yield_period = 16;
  std::uint32_t delay_period = 0;
  bool wakes_threads = true;  // whether it has steps that need a thread woken or started
  bool is_bounded = false;    // whether it avoids the waits that can deadlock a bounded `home`
};

struct program_report {
  std::string fault;               // empty if the run was right
  std::uint64_t tasks = 0;         // branches of joins, and spawned and submitted tasks
  std::uint64_t items = 0;         // indices of loops and reductions
  std::uint32_t most_blocked = 0;  // threads inside `blocking` at once
};

// A tree of steps, each of which runs its children through one call to the library. A run checks:
//  - a step that returns has run each child exactly once, and has the value of the serial run;
//  - a step that throws passes on what a child threw, and leaves no child running or still to run;
//  - a step starts on a thread only if every step already on that thread is its ancestor.
class random_program {
 public:
  struct step;

  random_program(std::uint64_t seed, const program_shape& shape);
  ~random_program();

  // Starts in `home`, and some steps move to `away`. With `scarce`, memory or threads may be
  // refused, so the errors that say so are accepted.
  program_report run(pool& home, pool& away, bool scarce = false);

  // The most steps, one inside another, whose wait may need a further thread to run their children.
  [[nodiscard]] std::uint32_t wait_depth() const;

 private:
  std::vector<step> steps_;
  bool is_bounded_;
};

// Runs `programs` seeds from `first_seed` on a pool of `threads`. Returns the first fault, if any.
std::string check_programs(std::size_t threads, std::uint64_t first_seed, int programs,
                           bool scarce = false, bool is_bounded = false);

}  // namespace filch::test

// A worksharing loop, as the compiler describes it and as one member goes through it.
#pragma once

#include <cstdint>
#include <type_traits>

#include "common.hpp"

namespace filch::openmp {

// Iteration i gives the variable `start + i * step`, modulo 2^64.
struct iteration_space {
  bool operator==(const iteration_space&) const = default;

  template <class T>
  static iteration_space of(T start, T end, T step, bool rises) noexcept {
    // A falling unsigned loop has its step negated, so sign extension suits it too.
    const auto wide_step = static_cast<std::uint64_t>(static_cast<std::make_signed_t<T>>(step));
    const auto from = static_cast<std::uint64_t>(start), to = static_cast<std::uint64_t>(end);
    if (rises ? start >= end : start <= end) return {from, to, wide_step, 0};
    return {from, to, wide_step,
            rises ? divide_up(to - from, wide_step) : divide_up(from - to, -wide_step)};
  }
  static iteration_space of(long start, long end, long step) noexcept {
    return of(start, end, step, step > 0);
  }

  // One step past the last iteration may overflow, so that is given as `end`.
  [[nodiscard]] std::uint64_t value_at(std::uint64_t iteration) const noexcept {
    return iteration == count ? end : start + iteration * step;
  }

  std::uint64_t start = 0, end = 0, step = 1, count = 0;
};

struct loop_spec {
  bool operator==(const loop_spec&) const = default;

  // For `schedule`, beside the values of `omp_sched_t`: the task's own, as in `schedule(runtime)`.
  static constexpr unsigned runtime = 0;

  iteration_space space;
  unsigned schedule = runtime;
  std::uint64_t chunk = 0;  // 0 takes the schedule's default
  bool is_ordered = false;
};

struct loop_cursor {
  enum class dealing : std::uint8_t { slices, in_turn, dynamic, batched, guided, over };

  iteration_space space;
  dealing how = dealing::over;
  bool is_ordered = false;
  bool owes_turn = false;  // in an ordered loop, it has yet to let the next chunk go
  std::uint64_t chunk = 0, chunks = 0;
  std::uint64_t next = 0;   // the chunk that is its next in turn, or the batches it has left to try
  std::uint64_t batch = 0;  // chunks, a power of two
  std::uint64_t begin = 0, end = 0;  // its present iterations
};

}  // namespace filch::openmp

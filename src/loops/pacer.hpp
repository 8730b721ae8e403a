// How much of a loop to run between looks at the clock, the stop token and the thieves.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "common/tuning.hpp"
#include "platform/platform.hpp"

namespace filch::detail {

// How many units of this cost fit in `time`: from 1 to `most`.
inline std::uint64_t units_in(nanoseconds time, float unit_cost, std::uint64_t most) noexcept {
  const auto budget = static_cast<float>(time);
  if (unit_cost * static_cast<float>(most) <= budget) return most;
  return std::clamp<std::uint64_t>(static_cast<std::uint64_t>(budget / unit_cost), 1, most);
}

// How a loop's cost is spread over its range. The more evenly, the fewer chunks it needs.
enum class evenness : std::uint8_t {
  uneven,   // some chunk took far longer than the call site's estimate
  even,     // none did
  balanced  // the threads' shares also took the same time, so that no steal would have paid
};

struct chunk_sizes {
  // `unit_cost` is the call site's estimate in nanoseconds, or negative.
  chunk_sizes(std::uint64_t units, std::size_t threads, float unit_cost,
              evenness proven = evenness::uneven) noexcept
      : ceiling(std::max<std::uint64_t>(units / (tuning::chunks_per_thread * threads), 1)),
        last(units) {
    if (unit_cost < 0) return;
    if (proven == evenness::balanced) {
      ceiling = units;
    } else {
      const std::uint64_t few =
          proven == evenness::even ? units / (tuning::even_chunks_per_thread * threads) : 0;
      ceiling = std::max({ceiling, few, units_in(tuning::shortest_chunk, unit_cost, units)});
      last = units_in(2 * tuning::shortest_chunk, unit_cost, units);
    }
    first = units_in(tuning::longest_chunk, unit_cost, ceiling);
  }

  std::uint64_t first = 1;
  std::uint64_t ceiling;
  // The ceiling for a thread that has no fork left for others, who may then have to wait for it.
  std::uint64_t last;
};

// One thread's chunks: they grow while they are quick, and shrink at once when one is slow.
class pacer {
 public:
  explicit pacer(chunk_sizes sizes) noexcept : chunk_(sizes.first), ceiling_(sizes.ceiling) {}

  [[nodiscard]] std::uint64_t chunk() const noexcept { return chunk_; }

  // Calls `body`, which runs this many units, and returns how long it took. One chunk's end serves
  // as the next one's start.
  template <class Body>
  nanoseconds time(std::uint64_t units, const Body& body) {
    const nanoseconds start = last_ != 0 ? last_ : platform::now();
    body();
    last_ = platform::now();
    const nanoseconds took = std::max<nanoseconds>(last_ - start, 1);
    worked += took;
    const std::uint64_t most =
        chunk_ <= ceiling_ / tuning::chunk_growth ? chunk_ * tuning::chunk_growth : ceiling_;
    unit_cost = static_cast<float>(took) / static_cast<float>(units);
    chunk_ = units_in(tuning::longest_chunk, unit_cost, most);
    return took;
  }

  // For items that may each cost far more than the call site's mean.
  void forget_estimate() noexcept { chunk_ = 1; }

  // The time since the last chunk was not spent on items.
  void interrupt() noexcept { last_ = 0; }

  nanoseconds worked = 0;
  float unit_cost = -1;  // in its last chunk, if there has been one

 private:
  std::uint64_t chunk_;
  std::uint64_t ceiling_;
  nanoseconds last_ = 0;
};

}  // namespace filch::detail

// One round of the soak test: a pool, a kind of hardship, and a few programs, all from one seed.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "filch/pool.hpp"

namespace filch::test {

struct soak_totals {
  std::atomic<std::uint64_t> programs{0};
  std::atomic<std::uint64_t> tasks{0};
  std::atomic<std::uint64_t> items{0};
  std::uint64_t threads = 0;
  std::uint64_t probes = 0;
};

// `lasting` lives through every round, so that what a pool hoards shows as growth.
// Returns what went wrong, or nothing.
std::string run_round(std::uint64_t seed, pool& lasting, soak_totals& totals);

}  // namespace filch::test

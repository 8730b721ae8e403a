// Inputs for the algorithms, and pools to run them in.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <numeric>
#include <thread>
#include <vector>

#include "support/random_program.hpp"
#include "support/support.hpp"

namespace filch::test {

using numbers = std::vector<int>;

// Enough for a sort to partition in blocks.
constexpr std::size_t many = 140'000;

inline void in_every_pool(const std::function<void()>& check) {
  for (const int threads : pool_sizes) {
    SCOPED_TRACE(std::to_string(threads) + " threads");
    pool{threads}.run(check);
  }
}

inline void in_small_and_large_pools(const std::function<void()>& check) {
  for (const int threads : {1, 4, 16}) {
    SCOPED_TRACE(std::to_string(threads) + " threads");
    pool{threads}.run(check);
  }
}

// Makes an item long enough that other threads come for the rest.
inline void linger() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

inline numbers counting(std::size_t size) {
  numbers all(size);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

inline numbers drawn(std::size_t size, std::uint32_t limit, std::uint64_t seed = 1) {
  random_source random(seed);
  numbers all(size);
  for (int& one : all) one = static_cast<int>(random.below(limit));
  return all;
}

inline numbers shuffled(std::size_t size) {
  random_source random(size);
  numbers all = counting(size);
  for (std::uint32_t i = 1; i < size; ++i) std::swap(all[i], all[random.below(i + 1)]);
  return all;
}

}  // namespace filch::test

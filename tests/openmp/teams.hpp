// Suites whose every test runs with teams of 1, 2, 4 and 16.
#pragma once

#include <omp.h>

#include <random>

#include "support/each_size.hpp"

namespace filch::test {

class each_team : public each_size {
 protected:
  each_team() { omp_set_num_threads(members); }

  int between(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }

  const int members = static_cast<int>(size);

 private:
  std::mt19937 random_{static_cast<unsigned>(size)};
};

// Longer than any waiter spins.
inline void let_others_park() { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }

}  // namespace filch::test

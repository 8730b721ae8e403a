// For tests of loops that must hold whatever the pool and the schedule.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "support/support.hpp"

namespace filch::test {

// Calls `check` inside each size of pool with each schedule.
inline void in_every_setting(const std::function<void(loop_options)>& check) {
  for (const int threads : pool_sizes) {
    pool workers{threads};
    for (const schedule how : schedules) {
      SCOPED_TRACE(std::to_string(threads) + " threads, schedule " +
                   std::to_string(static_cast<int>(how)));
      workers.run([&] { check({.schedule = how}); });
    }
  }
}

}  // namespace filch::test

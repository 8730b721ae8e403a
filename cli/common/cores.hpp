#pragma once

#include <algorithm>
#include <cstddef>
#include <filch/pool.hpp>

namespace cli {

/// How many cores this process may use, whatever FILCH_THREADS says.
inline std::size_t usable_cores(const filch::pool_sizing& sizing = filch::default_size()) {
  return std::min({sizing.affinity, sizing.quota.value_or(sizing.affinity), filch::max_pool_size});
}

}  // namespace cli

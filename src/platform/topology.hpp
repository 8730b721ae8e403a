// How the machine's CPUs are arranged.
#pragma once

#include <cstdint>
#include <vector>

#include "filch/placement.hpp"

namespace filch::detail::platform {

// A leaf of the tree of packages, NUMA nodes, caches and cores.
struct processor : cpu_info {
  // How many ancestors it has in common with the one before it. 0 for the first.
  std::uint8_t kinship = 0;
};

struct machine {
  std::vector<processor> cpus{};      // from the tree's left to its right
  const char* unknown_why = nullptr;  // if there are none
  bool is_foreign = false;            // hwloc was told to describe some other machine
};

// It takes milliseconds.
[[nodiscard]] machine read_machine();

}  // namespace filch::detail::platform

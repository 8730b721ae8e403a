// What each step costs on the simulated machine. docs/internals/simulation.md explains every entry.
#pragma once

#include <string>

namespace sim {

// Virtual nanoseconds.
using duration = double;

struct cost_table {
  duration access = 0;
  duration locked = 0;
  duration transfer = 0;
  duration shared_read = 0;
  duration invalidation = 0;
  duration allocation = 0;
  duration clock = 0;
  duration pause = 0;
  duration yield = 0;
  duration system_call = 0;
  duration wake = 0;
  duration wake_latency = 0;
  duration park = 0;
  duration thread_start = 0;
  duration start_latency = 0;
  duration heavy_fence = 0;
  duration fence_per_core = 0;
  duration interrupt = 0;
  duration context_switch = 0;
  duration time_slice = 0;
};

inline cost_table costs;

// Takes "name=nanoseconds". Both throw `std::invalid_argument` for what they cannot understand.
void set_cost(const std::string& setting);
// One setting on each line. A line that starts with '#' is a comment.
void read_costs(const std::string& path);

// The cost, moved by up to a quarter either way as the seed decides, so that threads do not run in
// lockstep.
[[nodiscard]] duration jittered(duration cost) noexcept;

}  // namespace sim

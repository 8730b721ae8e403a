// Measures the simulator's costs on the first two CPUs that the process may use.
#pragma once

namespace sim::probes {

// Each prints lines of "name nanoseconds", and leaves this thread pinned.
void print_transfer();
void print_all();

}  // namespace sim::probes

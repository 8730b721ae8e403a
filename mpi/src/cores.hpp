// How the ranks of one host share its CPUs.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <vector>

#include "filch/pool.hpp"

namespace filch::mpi::detail {

using cpu_list = std::vector<std::size_t>;

/// Gives each CPU to one of the ranks that may use it: evenly, and neighbours together.
std::vector<cpu_list> deal_cpus(const std::vector<cpu_list>& allowed);

/// `options`, narrowed to this rank's share. A collective call.
pool_options with_share_of_host(pool_options options, MPI_Comm ranks);

}  // namespace filch::mpi::detail

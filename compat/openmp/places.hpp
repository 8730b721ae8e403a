// Places, which are sets of CPUs, and how a team's threads are bound to them.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "scanner.hpp"

namespace filch::openmp {

using place = std::vector<int>;  // in rising order

// The values of `omp_proc_bind_t`.
enum class binding : unsigned { none, any, primary, close, spread };

// A thread's place, and the places over which it may spread a team. All are positions in the list.
struct position {
  bool operator==(const position&) const = default;

  std::size_t place = 0;
  std::size_t first = 0, count = 0;
};

// Where member `index` goes, in a team of `size` that a thread at `leader` starts.
[[nodiscard]] position position_of(std::size_t index, std::size_t size, binding policy,
                                   position leader) noexcept;

// OMP_PLACES and GOMP_CPU_AFFINITY. They leave out the CPUs that the process may not use, and
// give nothing if no place is left.
[[nodiscard]] std::optional<std::vector<place>> parse_places(scanner& text);
[[nodiscard]] std::optional<std::vector<place>> parse_cpu_affinity(scanner& text);

[[nodiscard]] place cpus_of_this_thread();
// Those that the process had before anything was bound.
[[nodiscard]] place cpus_at_start();
void bind_this_thread(const place& cpus) noexcept;

// A renamed copy of libgomp, as Python wheels bring, binds the thread that loads it.
void undo_foreign_binding() noexcept;

}  // namespace filch::openmp

// OpenMP's internal control variables, and the environment that gives them their first values.
#pragma once

#include <climits>
#include <cstdlib>
#include <string>
#include <vector>

#include "common.hpp"
#include "places.hpp"

namespace filch::openmp {

// The values of `omp_sched_t`, to which `monotonic` may be added.
namespace sched {
inline constexpr unsigned fixed = 1, dynamic = 2, guided = 3, automatic = 4;
inline constexpr unsigned monotonic = 0x80000000;
}  // namespace sched

inline constexpr int supported_active_levels = 255;
inline constexpr std::uintptr_t default_allocator = 1, last_predefined_allocator = 8;

// The host is the only device. Its number is 0, and since OpenMP 5.2 also -1.
constexpr bool is_host(int device) noexcept { return device == 0 || device == -1; }

// Those of which each task has its own copy.
struct controls {
  bool operator==(const controls&) const = default;

  std::uintptr_t allocator = default_allocator;
  int threads = 1;
  int thread_limit = INT_MAX;
  unsigned schedule = sched::dynamic;
  int chunk = 1;
  int device = 0;
  std::uint8_t max_active_levels = 1;
  bool is_dynamic = false;
};

// Those of the whole process.
struct settings {
  controls initial;
  std::vector<int> threads_by_level;
  std::vector<binding> binding_by_level;  // empty if threads are not bound
  std::vector<place> places;              // likewise
  std::size_t stack_size = 0;
  std::size_t quota = SIZE_MAX;  // in CPUs
  int max_task_priority = 0;
  bool may_cancel = false;
  bool displays_affinity = false;
  std::size_t wait_policy = 0, target_offload = 0;  // positions among the words for each

  // The program may change these.
  std::atomic<int> teams{0}, teams_thread_limit{0};
  word_lock format_lock;
  std::string affinity_format = "level %L thread %i affinity %A";

  [[nodiscard]] bool must_offload() const noexcept { return target_offload == 1; }
};

// The first call reads the environment. That is when the program first uses OpenMP, so a script may
// set variables before it loads the library that does.
[[nodiscard]] settings& environment() noexcept;

// As `omp_set_schedule`. An unknown kind changes nothing.
void set_schedule(controls& into, unsigned kind, int chunk) noexcept;

void display(const settings& shown) noexcept;

}  // namespace filch::openmp

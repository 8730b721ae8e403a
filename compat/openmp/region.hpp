// Starting and ending regions, and the barrier.
#pragma once

#include "state.hpp"

namespace filch::openmp {

struct parallel_request {
  outlined code;
  void* data;
  unsigned threads;                 // 0 if there is no `num_threads` clause
  unsigned flags = 0;               // the `proc_bind` clause
  std::optional<loop_spec> loop{};  // that each member begins before it calls `code`
  std::uintptr_t* reductions = nullptr;
};

// The other members call `code`, and this thread becomes member 0. Returns the size of the team.
std::size_t begin_parallel(const parallel_request& request) noexcept;

// A region of one thread that has no ancestors, for `target` and `teams`.
void begin_initial_region(const controls& icv, int team_number = 0, int teams = 1) noexcept;

// For member 0, after either of those.
void end_region() noexcept;

inline std::size_t run_parallel(const parallel_request& request) noexcept {
  const std::size_t size = begin_parallel(request);
  request.code(request.data);
  end_region();
  return size;
}

// Waits for every member and every task. False if the region has been cancelled. `caller` names
// the barrier in a recording.
bool meet(member& me, const void* caller) noexcept;

// Ends the threads of the teams that this thread keeps, and is not leading now.
void release_teams() noexcept;

}  // namespace filch::openmp

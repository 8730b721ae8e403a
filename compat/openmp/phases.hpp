// What a recording hears of a region. Each phase, from one barrier to the next, is a loop of the
// leader's, in which every member has one part. All of these are for a member that has a `phase`.
#pragma once

#include "state.hpp"

namespace filch::openmp {

[[nodiscard]] inline detail::source_line at_address(const void* code) noexcept {
  return trace::at_address(code, trace::api::openmp);
}
[[nodiscard]] inline detail::source_line at_address(outlined code) noexcept {
  return at_address(reinterpret_cast<const void*>(code));
}

// For the leader, before the team starts. `limit` is 0 if more cores would give it more members.
FILCH_COLD void begin_first_phase(region& all, std::size_t limit) noexcept;

// Begins the member's part, or goes back to it after a dynamic loop or a `single`.
FILCH_COLD void resume_part(const member& me) noexcept;

// Round a barrier. The second is called only if the barrier was passed.
FILCH_COLD void leave_phase(const member& me, const void* barrier) noexcept;
FILCH_COLD void enter_next_phase(member& me) noexcept;

// At the end of the member's code. The leader ends the loop once the team has finished.
FILCH_COLD void leave_last_phase(const member& me) noexcept;

// After `next_chunk`.
FILCH_COLD void note_dealing(const member& me, loop_cursor::dealing how, bool has_chunk) noexcept;

}  // namespace filch::openmp

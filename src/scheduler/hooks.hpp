// The hooks that joins, loops and the pool's threads call, beside those of filch/detail/trace.hpp.
// The recorder defines them.
#pragma once

#include <cstdint>

#include "filch/detail/fork_stack.hpp"
#include "filch/detail/trace.hpp"

namespace filch::detail::trace {

// A pool has been made, or one of its threads has started.
void note_pool() noexcept;
void note_worker() noexcept;

// ---- Joins.

// Raises the signal `tracing`, which `note_fork` lowers once the recording has stopped.
FILCH_COLD void note_forking(fork_stack& forks) noexcept;

// Lives for as long as an outermost join or a stolen job.
class forking {
 public:
  FILCH_INLINE explicit forking(fork_stack& forks) noexcept : forks_(forks) { tell(); }
  FILCH_INLINE ~forking() { tell(); }
  forking(const forking&) = delete;
  forking& operator=(const forking&) = delete;

 private:
  FILCH_INLINE void tell() const noexcept {
    if (is_on()) [[unlikely]] {
      note_forking(forks_);
    }
  }

  fork_stack& forks_;
};

// After a push that saw `tracing` and was not let pass. `branch` is from `signature_with`.
void note_fork(fork_stack& forks, const char* branch) noexcept;

enum class second_branch : std::uint8_t { reclaimed, stolen, abandoned };

// After a pop that was not private. If this returns true, the caller must run the job and then call
// `note_joined`.
bool note_pop(fork_stack& forks, const job& forked, second_branch fate) noexcept;
void note_joined(const job& forked) noexcept;

// ---- Loops.

// The first three are those of `filch::schedule`.
enum class loop_kind : std::uint8_t { adaptive, fixed, dynamic, threads };

struct loop_shape {
  loop_kind schedule;
  std::uint64_t items;
  std::uint64_t grain = 1;
  std::uint64_t max_threads = 0;
};

FILCH_COLD void note_loop(key loop, const loop_shape& shape, const label& name) noexcept;

// A chunk lasts until the next one, `end_chunk`, or the end of its loop or its job.
void note_chunk(key loop, std::uint64_t first, std::uint64_t items) noexcept;

FILCH_INLINE void end_chunk() noexcept { note_if_on(step::end_chunk, {}); }

// The job that has just begun is a share of a loop: only its chunks are work.
FILCH_INLINE void begin_share() noexcept { note_if_on(step::begin_share, {}); }

class looping {
 public:
  // `describe` returns the shape and the label.
  template <class Describe>
  FILCH_INLINE looping(key loop, const Describe& describe) noexcept {
    if (is_on()) [[unlikely]] {
      const auto [shape, name] = describe();
      note_loop(loop, shape, name);
    }
  }
  FILCH_INLINE ~looping() { note_if_on(step::end_loop, {}); }
  looping(const looping&) = delete;
  looping& operator=(const looping&) = delete;
};

}  // namespace filch::detail::trace

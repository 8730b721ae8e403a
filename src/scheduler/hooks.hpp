// The hooks that joins, loops and the pool's threads call, beside those of filch/detail/trace.hpp
// and trace_calls.hpp. The recorder defines them.
#pragma once

#include <cstdint>
#include <optional>

#include "filch/detail/fork_stack.hpp"
#include "filch/detail/trace_calls.hpp"

namespace filch::detail::trace {

// One of a pool's threads has started.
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

// The job that has just begun is a share of a loop: only its chunks are work.
FILCH_INLINE void begin_share() noexcept { note_if_on(step::begin_share, {}); }

// Lives for as long as a call of a loop. One that began before the recording is left out of it.
class looping {
 public:
  // `describe` returns a `loop_call`.
  template <class Describe>
  FILCH_INLINE explicit looping(const Describe& describe) noexcept {
    if (is_on()) [[unlikely]] {
      plan_loop(call_.emplace(describe()));
      note_loop(*call_);
    }
  }
  FILCH_INLINE ~looping() {
    if (call_) [[unlikely]] {
      note(step::end_loop, {});
    }
  }
  looping(const looping&) = delete;
  looping& operator=(const looping&) = delete;

  // Null if the call is not recorded.
  [[nodiscard]] const loop_call* call() const noexcept { return call_ ? &*call_ : nullptr; }

 private:
  std::optional<loop_call> call_;
};

}  // namespace filch::detail::trace

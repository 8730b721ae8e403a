// The recorder's hooks for loops and locks, and how an interface that has no source lines names a
// call. The C interface and the OpenMP runtime use them, as the core does.
#pragma once

#include <cstdint>
#include <limits>

#include "filch/detail/trace.hpp"

// An address inside the call that entered the present function.
#if defined(__GNUC__) || defined(__clang__)
#define FILCH_CALLER() (static_cast<const char*>(__builtin_return_address(0)) - 1)
#else
#define FILCH_CALLER() nullptr
#endif

namespace filch::detail::trace {

// A pool has been made, or a runtime that may never need one has first been used.
FILCH_API void note_pool() noexcept;

// ---- Sites.

enum class api : std::uint8_t { cpp, c, openmp, rayon };

// A `source_line` may hold an address in the program's code in place of a file. Its line is then
// one of the highest numbers, and tells the interface.
inline constexpr std::uint32_t address_lines = (std::numeric_limits<std::uint32_t>::max)() - 15;

[[nodiscard]] inline source_line at_address(const void* code, api through) noexcept {
  return {static_cast<const char*>(code), address_lines + static_cast<std::uint32_t>(through)};
}
[[nodiscard]] constexpr bool is_address(source_line where) noexcept {
  return where.line >= address_lines;
}
[[nodiscard]] constexpr api api_of(source_line where) noexcept {
  return is_address(where) ? static_cast<api>(where.line - address_lines) : api::cpp;
}

// Introduces a site from the code that wrote it, so that the call stack tells its function.
// `limit` is how many items a parallel stage may have at once, and otherwise 0.
FILCH_COLD void note_site(const label& name, std::uint64_t limit = 0) noexcept;

// For a `join` that serves many callers: where this thread's next fork comes from.
FILCH_COLD void name_next_fork(source_line where) noexcept;

// ---- Loops.

// The first three are those of `filch::schedule`. A `region` is an OpenMP team from one barrier to
// the next, and a `single` is a part of it that one member runs.
enum class loop_kind : std::uint8_t { adaptive, fixed, dynamic, threads, region, single };

// How GCC divides a static loop cannot be seen, so each member counts as this many items.
inline constexpr std::uint64_t region_items = 1024;

// One call of a loop. Its caller fills it in, and every thread that takes part reads it.
struct loop_call {
  enum class listing : std::uint8_t { if_long, coarsely, finely };

  label name;
  loop_kind schedule = loop_kind::adaptive;
  std::uint64_t items = 0;
  std::uint64_t grain = 1;
  std::uint64_t max_threads = 0;

  // Set by `plan_loop`.
  std::uint64_t key = 0;
  std::int64_t planned_at = 0;
  listing listed = listing::if_long;
};

// For the caller: the first before any other thread sees the call, the second as it begins. It
// ends with `step::end_loop`.
FILCH_COLD FILCH_API void plan_loop(loop_call& call) noexcept;
FILCH_COLD FILCH_API void note_loop(const loop_call& call) noexcept;

// A chunk lasts until the next one, `end_chunk`, or the end of its loop or its job.
FILCH_API void note_chunk(const loop_call& call, std::uint64_t first, std::uint64_t items) noexcept;
FILCH_INLINE void end_chunk() noexcept { note_if_on(step::end_chunk, {}); }

// A chunk of a `dynamic` loop or a `single` that lies in a region.
FILCH_API void note_part(const loop_call& region, loop_kind part, source_line where,
                         std::uint64_t first, std::uint64_t items) noexcept;

// Which barrier ends a region is known only once a member gets there.
FILCH_API void rename_region(source_line where) noexcept;

// ---- Locks. These hooks allocate nothing once `filch run` is watching the process's locks.

enum class lock_kind : std::uint8_t {
  mutex,
  read_lock,
  write_lock,
  critical_section,
  openmp_lock,
  ordered_section,
  // Only the waits for these can be seen.
  condition_variable,
  futex
};

// A thread first wants a lock, and may then wait. It holds it and releases it, or else gives up.
enum class lock_step : std::uint8_t { wait, hold, give_up, release };

FILCH_API void want_lock(const void* lock, lock_kind kind, const label& name) noexcept;
FILCH_API void note_lock(lock_step what, const void* lock) noexcept;

// While it lives, this thread's hooks do nothing. So the parts of a lock are not recorded too.
class FILCH_API muted {
 public:
  muted() noexcept;
  ~muted();
  muted(const muted&) = delete;
  muted& operator=(const muted&) = delete;

 private:
  bool was_muted_;
};

// Calls `lock.try_lock()`. `address` is what the program knows the lock by.
template <class Lock>
[[nodiscard]] bool try_recorded(Lock& lock, const void* address, lock_kind kind,
                                const label& name) noexcept {
  want_lock(address, kind, name);
  if (const muted parts; !lock.try_lock()) return false;
  note_lock(lock_step::hold, address);
  return true;
}

// The same, and if that fails it calls `wait`, which takes the lock.
template <class Lock, class Wait>
void take_recorded(Lock& lock, const void* address, lock_kind kind, const label& name,
                   const Wait& wait) {
  if (try_recorded(lock, address, kind, name)) return;
  note_lock(lock_step::wait, address);
  {
    const muted parts;
    wait();
  }
  note_lock(lock_step::hold, address);
}

}  // namespace filch::detail::trace

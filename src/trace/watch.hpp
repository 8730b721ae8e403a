// What passes between a recorder and libfilch-watch.so, which `filch run --trace` preloads. That
// library stands in for the C library's locks, and sees the process end in ways that run no
// destructor.
//
// A program may hold a copy of filch from another release. So a change to anything here, or to the
// enumerations that it names, takes a new number in the name of the entry point.
#pragma once

#include "filch/detail/trace_calls.hpp"

namespace filch::detail::trace {

struct watcher {
  // On a thread that is followed, and perhaps inside the allocator.
  void (*want_lock)(const void* lock, lock_kind kind, const void* caller) noexcept;
  void (*note_lock)(lock_step what, const void* lock) noexcept;

  // On a thread of the library's own, when the process is about to end. `signal` may be 0.
  void (*save)(int signal) noexcept;
};

struct attachment {
  unsigned earlier;  // copies of filch in this process
  // The first copy gets the locks of each thread that calls this. Null for the others.
  void (*follow_this_thread)() noexcept;
};

using attach_function = attachment(const watcher* recorder) noexcept;
inline constexpr const char* attach_name = "filch_watch_attach_1";

// Names a file that `filch run` has made. The process that removes it gets the trace's own name.
inline constexpr const char* claim_variable = "FILCH_TRACE_CLAIM";

}  // namespace filch::detail::trace

// Whether a system call could kill the process.
#pragma once

namespace filch::detail::platform {

// False if this thread is under a seccomp filter that may kill it for a call which filch can do
// without: one that moves a thread, names it, sets its priority, or fences others. It reads a file,
// and takes some microseconds.
[[nodiscard]] bool may_make_optional_calls() noexcept;

}  // namespace filch::detail::platform

// What the system knows of this thread and process, for recordings.
#pragma once

#include <cstdint>

#include "filch/detail/seam.hpp"

namespace filch::detail::platform {

// Since the thread began. What the system does not tell is 0.
struct thread_usage {
  nanoseconds cpu = 0;
  std::uint64_t voluntary_switches = 0;
  std::uint64_t forced_switches = 0;
};

[[nodiscard]] thread_usage usage_of_this_thread() noexcept;

[[nodiscard]] std::uint64_t process_id() noexcept;

// Whether the process has privileges that whoever set its environment may lack.
[[nodiscard]] bool is_privileged_by_file() noexcept;

}  // namespace filch::detail::platform

// What the system knows of this thread and process, for recordings.
#pragma once

#include <cstdint>
#include <optional>

#include "filch/detail/seam.hpp"

namespace filch::detail::platform {

// Since the thread began. What the system does not tell is 0.
struct thread_usage {
  nanoseconds cpu = 0;
  std::uint64_t voluntary_switches = 0;
  std::uint64_t forced_switches = 0;
};

[[nodiscard]] thread_usage usage_of_this_thread() noexcept;

// How long this thread has been ready to run while another had the core. It opens a file.
[[nodiscard]] std::optional<nanoseconds> time_queued_for_a_core() noexcept;

// Has this thread call the function when it ends. It must be the same one on every thread.
void at_thread_exit(void (*farewell)()) noexcept;

// A function that some module of the process exports, or null.
[[nodiscard]] void* find_function(const char* name) noexcept;

[[nodiscard]] std::uint64_t process_id() noexcept;

// Whether the process has privileges that whoever set its environment may lack.
[[nodiscard]] bool is_privileged_by_file() noexcept;

}  // namespace filch::detail::platform

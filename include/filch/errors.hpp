// How a call says that it did not run everything.
#pragma once

#include <exception>

#include "filch/detail/config.hpp"

namespace filch {

/// Thrown by a loop, `future::get` or `task_group::wait` whose work was stopped.
class FILCH_API cancelled : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override;
};

/// What the `try_` form of a loop returns in place of throwing.
enum class status {
  done,             ///< Every item ran.
  cancelled,        ///< A stop was requested. Some items may not have run.
  invalid_argument  ///< Nothing ran.
};

namespace detail {

// Each throws or, in a build without exceptions, prints the message and aborts.
[[noreturn]] FILCH_API void raise_cancelled();
[[noreturn]] FILCH_API void raise_invalid_argument(const char* message);
[[noreturn]] FILCH_API void raise_empty_future();
[[noreturn]] FILCH_API void raise_empty_task();

}  // namespace detail
}  // namespace filch

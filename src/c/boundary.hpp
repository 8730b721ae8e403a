// What every function of the C interface does at its edge: codes for exceptions, and sized structs.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstring>

#include "filch/detail/config.hpp"
#include "filch/detail/thread_cancellation.hpp"
#include "filch/detail/trace_calls.hpp"
#include "filch/filch.h"

namespace filch {

class pool;

namespace c {

// Each sets `filch_last_error` and returns the code.
FILCH_COLD filch_status fail(filch_status status, const char* cause) noexcept;
FILCH_COLD filch_status fail_with_current_exception() noexcept;
FILCH_COLD filch_status fail_with_callback_code(filch_status status) noexcept;

inline filch_status refuse(const char* cause) noexcept {
  return fail(FILCH_ERROR_INVALID_ARGUMENT, cause);
}

// The result of a call whose callbacks returned `status`.
inline filch_status pass_on(filch_status status) noexcept {
  return status == FILCH_OK ? FILCH_OK : fail_with_callback_code(status);
}

// Names a call in a recording. An entry point gives it `FILCH_CALLER()`.
inline detail::source_line called_from(const void* caller) noexcept {
  return detail::trace::at_address(caller, detail::trace::api::c);
}

// Runs the body of an entry point. Only the unwinding of a cancelled thread comes out of it.
template <class Body>
FILCH_INLINE filch_status guarded(const Body& body) {
  FILCH_TRY { return body(); }
  FILCH_CATCH_ALL {
    detail::let_thread_unwind();
    return fail_with_current_exception();
  }
}

// Calls the user. What that throws ends here, so `guarded` sees only filch's own exceptions.
template <class Function, class... Args>
FILCH_INLINE filch_status call_back(Function function, Args... args) {
  FILCH_TRY { return function(args...); }
  FILCH_CATCH_ALL {
    detail::let_thread_unwind();
    return FILCH_ERROR_EXCEPTION;
  }
}

// How many calls have failed on this thread, and the code of the last.
struct failure_log {
  unsigned count = 0;
  filch_status last = FILCH_OK;
};
failure_log failures_here() noexcept;

// Calls the user on this thread. If the code is one that a call inside has just returned, the cause
// that it gave stands.
inline filch_status call_through(filch_task_fn body, void* context) {
  const unsigned before = failures_here().count;
  const filch_status status = call_back(body, context);
  const failure_log after = failures_here();
  return after.count != before && after.last == status ? status : pass_on(status);
}

// For a callback that has no way to fail: an exception ends the program.
template <class Function, class... Args>
void notify(Function function, Args... args) noexcept {
  if (function != nullptr) function(args...);
}

// The first code other than 0 among several threads. Relaxed: whoever reports it has waited for
// the work that recorded it.
class first_failure {
 public:
  void record(filch_status status) noexcept {
    filch_status none = FILCH_OK;
    if (status != FILCH_OK) code_.compare_exchange_strong(none, status, std::memory_order_relaxed);
  }
  [[nodiscard]] filch_status get() const noexcept { return code_.load(std::memory_order_relaxed); }
  [[nodiscard]] filch_status take() noexcept {
    return code_.exchange(FILCH_OK, std::memory_order_relaxed);
  }

 private:
  std::atomic<filch_status> code_{FILCH_OK};
};

// Refuses a `struct_size` that no version of the struct can have.
filch_status check_struct_size(std::size_t given, std::size_t least) noexcept;

// Refuses a struct from a newer header that sets anything beyond the `known` bytes.
filch_status check_unknown_fields(const void* given, std::size_t size, std::size_t known) noexcept;

// Copies the caller's struct over `known`, which is zeroed. Null leaves it so. A struct that has
// grown gives its `first_size`, which is still accepted. It must add no padding, which an older
// library would take for a field that is set.
template <class Struct>
filch_status read_struct(const Struct* given, Struct& known,
                         std::size_t first_size = sizeof(Struct)) noexcept {
  if (given == nullptr) return FILCH_OK;
  if (const std::size_t size = given->struct_size; size != sizeof(Struct)) [[unlikely]] {
    if (size == first_size) return std::memcpy(&known, given, first_size), FILCH_OK;
    if (const filch_status status = check_struct_size(size, sizeof(Struct))) return status;
    if (const filch_status status = check_unknown_fields(given, size, sizeof(Struct))) {
      return status;
    }
  }
  known = *given;
  return FILCH_OK;
}

// `filch_pool` is never defined: a handle is the address of a C++ pool.
inline pool* from_handle(filch_pool* handle) noexcept { return reinterpret_cast<pool*>(handle); }
inline const pool* from_handle(const filch_pool* handle) noexcept {
  return reinterpret_cast<const pool*>(handle);
}
inline filch_pool* to_handle(pool* owner) noexcept { return reinterpret_cast<filch_pool*>(owner); }

}  // namespace c
}  // namespace filch

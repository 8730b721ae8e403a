// The first exception among several threads.
#pragma once

#include <exception>
#include <utility>

#include "filch/detail/seam.hpp"
#include "filch/detail/thread_cancellation.hpp"

namespace filch::detail {

// Relaxed throughout: the flag is a hint to stop, and the exception reaches the caller through the
// latches that it waits on before `rethrow`.
class first_error {
 public:
  // Only the unwinding of a cancelled thread comes out of it, and that counts as a failure too.
  template <class F>
  void guard(F&& body) {
    FILCH_TRY { body(); }
    FILCH_CATCH_ALL {
      const bool is_first = !failed_.exchange(true, relaxed);
      let_thread_unwind();
      if (is_first) error_ = std::current_exception();
    }
  }

  [[nodiscard]] bool failed() const noexcept { return failed_.load(relaxed); }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

  // The same, and it may then be used again.
  void rethrow_and_reset() {
    if (!error_) return;
    failed_.store(false, relaxed);
    std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  atomic<bool> failed_{false};
  std::exception_ptr error_;
};

}  // namespace filch::detail

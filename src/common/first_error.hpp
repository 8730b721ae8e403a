// The first exception among several threads.
#pragma once

#include <exception>
#include <utility>

#include "filch/detail/seam.hpp"

namespace filch::detail {

// Relaxed throughout: the flag is a hint to stop, and the exception reaches the caller through the
// latches that it waits on before `rethrow`.
class first_error {
 public:
  template <class F>
  void guard(F&& body) noexcept {
    FILCH_TRY { body(); }
    FILCH_CATCH_ALL {
      if (!failed_.exchange(true, relaxed)) error_ = std::current_exception();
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

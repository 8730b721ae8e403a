// `pthread_cancel` and `pthread_exit`, which end a thread by unwinding its stack.
//
// They pass through a thread's own share of a loop or a join, as an exception would. While the
// thread does work that others depend on, it cannot be cancelled.
#pragma once

#include <exception>

#include "filch/detail/config.hpp"

namespace filch::detail {

// For a handler that catches everything. What unwinds a thread is no C++ exception, and can be
// neither kept nor dropped, so it goes on at once.
inline void let_thread_unwind() {
  if (!std::current_exception()) FILCH_RETHROW;
}

// While it lives, a request to cancel this thread stays pending.
class FILCH_API no_thread_cancellation {
 public:
  no_thread_cancellation() noexcept;
  ~no_thread_cancellation();
  no_thread_cancellation(const no_thread_cancellation&) = delete;
  no_thread_cancellation& operator=(const no_thread_cancellation&) = delete;

 private:
  int earlier_state_ = 0;
};

}  // namespace filch::detail

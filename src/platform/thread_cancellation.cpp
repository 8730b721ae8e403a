#include "filch/detail/thread_cancellation.hpp"

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace filch::detail {

#if defined(PTHREAD_CANCEL_DISABLE) && !defined(_WIN32)

no_thread_cancellation::no_thread_cancellation() noexcept {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &earlier_state_);
}

no_thread_cancellation::~no_thread_cancellation() {
  pthread_setcancelstate(earlier_state_, &earlier_state_);
}

#else

no_thread_cancellation::no_thread_cancellation() noexcept { static_cast<void>(earlier_state_); }
no_thread_cancellation::~no_thread_cancellation() = default;

#endif

}  // namespace filch::detail

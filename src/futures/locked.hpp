// The lock of one future's state.
#pragma once

#include "filch/detail/future_state.hpp"
#include "platform/platform.hpp"

namespace filch::detail {

// It is held for a few stores, never two at once, and never round a user's code. A submitted task
// that nothing follows never takes it.
class future_state::locked {
 public:
  explicit locked(future_state& owner) noexcept : flag_(owner.locked_) {
    while (flag_.exchange(true, acquire)) platform::yield();
  }
  ~locked() { flag_.store(false, release); }
  locked(const locked&) = delete;
  locked& operator=(const locked&) = delete;

 private:
  atomic<bool>& flag_;
};

}  // namespace filch::detail

// How futures, coroutines and graphs refer to a `thread_queue`, which they may outlive.
#pragma once

#include <memory>

#include "filch/detail/config.hpp"

namespace filch {

class thread_queue;

namespace detail {

class thread_queue_state;
using shared_thread_queue = std::shared_ptr<thread_queue_state>;

[[nodiscard]] FILCH_API const shared_thread_queue& state_of(thread_queue& queue) noexcept;

// Whether this thread is the queue's owner, and the queue has not been destroyed.
[[nodiscard]] FILCH_API bool is_served_here(const thread_queue_state& queue) noexcept;

}  // namespace detail
}  // namespace filch

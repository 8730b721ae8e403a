// Waiting on something that filch does not know about.
#pragma once

#include <concepts>
#include <utility>

#include "filch/detail/config.hpp"
#include "filch/detail/function_ref.hpp"
#include "filch/detail/outcome.hpp"
#include "filch/detail/wrong_call.hpp"

namespace filch {
namespace detail {

FILCH_API void run_blocking(function_ref<> body);

}  // namespace detail

/// Runs `body` on this thread and returns its result. Meanwhile the thread's slot in the pool is
/// lent out, so queued work goes on while `body` waits for a file, a socket or a lock. In a
/// bounded pool the thread keeps its index, and no other takes over.
template <std::invocable F>
detail::result_of<F> blocking(F&& body) {
  return detail::call_inside(detail::run_blocking, std::forward<F>(body));
}

template <int = 0>
detail::any_result blocking(detail::wrong_callable);

}  // namespace filch

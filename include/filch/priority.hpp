// Which work goes first.
#pragma once

#include <concepts>
#include <utility>

#include "filch/detail/function_ref.hpp"
#include "filch/detail/outcome.hpp"
#include "filch/detail/work_mode.hpp"
#include "filch/detail/wrong_call.hpp"

namespace filch {
namespace detail {

FILCH_API void run_at_priority(priority level, function_ref<> body);

}  // namespace detail

/// The priority of the work that this thread is running, which all that it starts inherits.
[[nodiscard]] FILCH_API priority current_priority() noexcept;

/// Calls `body` on this thread, at this priority, and returns its result.
template <std::invocable F>
detail::result_of<F> with_priority(priority level, F&& body) {
  return detail::call_inside(
      [level](detail::function_ref<> inner) { detail::run_at_priority(level, inner); },
      std::forward<F>(body));
}

template <int = 0>
detail::any_result with_priority(priority, detail::wrong_callable);

/// Pauses this thread while work of a higher priority needs its slot. Loops, groups, graphs and
/// pipelines do so by themselves; a long task may call this now and then. It runs no other work,
/// and pauses only if another thread can take the slot: never in a bounded pool.
FILCH_API void give_way() noexcept;

}  // namespace filch

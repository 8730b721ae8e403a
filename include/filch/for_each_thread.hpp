// One call on each of several threads, all at once.
#pragma once

#include <concepts>
#include <cstddef>

#include "filch/detail/config.hpp"
#include "filch/detail/function_ref.hpp"
#include "filch/detail/loop_faults.hpp"
#include "filch/detail/refusals.hpp"
#include "filch/detail/source_line.hpp"
#include "filch/detail/warnings.hpp"

namespace filch {
namespace detail {

FILCH_API void run_team(function_ref<std::size_t, std::size_t> body, source_line where);

FILCH_FAULT(bad_thread_body,
            "the body must take its thread's index and the number of threads, as in "
            "[&](std::size_t index, std::size_t count) { ... }");

}  // namespace detail

/// Calls `body(index, count)` on `count` distinct threads at once, so a barrier inside it works.
/// The caller has index 0. `count` is the pool's size, or fewer, down to 1, when workers are busy
/// or cannot be started. The first exception is rethrown once every call has ended.
template <class Body>
  requires std::invocable<Body&, std::size_t, std::size_t>
void for_each_thread(
    Body&& body,
    detail::checked_line<detail::check_shared<Body, std::size_t, std::size_t>> where = {}) {
  detail::refuse_coroutine<std::invoke_result_t<Body&, std::size_t, std::size_t>>();
  detail::run_team(
      [&](std::size_t index, std::size_t size) { static_cast<void>(body(index, size)); }, where);
}

// Wrong calls end here, and get one sentence from the compiler.

template <class Body, class Why = detail::unless_callable<detail::bad_thread_body, Body,
                                                          std::size_t, std::size_t>>
detail::refused<Why> for_each_thread(Body&&, detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

}  // namespace filch

// Calls that would otherwise compile, and then quietly do the wrong thing.
#pragma once

#include <type_traits>

namespace filch {

template <class T = void>
class task;

namespace detail {

template <class Result>
inline constexpr bool is_coroutine = false;
template <class T>
inline constexpr bool is_coroutine<filch::task<T>> = true;

// Calling a coroutine runs none of it, and its frame would outlive the callable's captures.
template <class Result>
constexpr void refuse_coroutine() noexcept {
  static_assert(!is_coroutine<std::remove_cv_t<Result>>,
                "this callable returns a filch::task, which would never start: pass the task "
                "itself to filch::submit, or call filch::sync_wait on it inside the callable");
}

template <class Total, class Value>
constexpr void refuse_truncation() noexcept {
  static_assert(!std::is_integral_v<Total> || !std::is_floating_point_v<std::remove_cvref_t<Value>>,
                "an integer initial value would cut the fraction off every value: write 0.0 or "
                "0.f for 0, or cast the values");
}

}  // namespace detail
}  // namespace filch

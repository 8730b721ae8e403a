// A future whose result is set by hand.
#pragma once

#include <concepts>
#include <exception>
#include <future>
#include <memory>
#include <type_traits>
#include <utility>

#include "filch/future.hpp"

namespace filch {
namespace detail {

[[noreturn]] FILCH_API void raise_future_error(std::future_errc code);
[[nodiscard]] FILCH_API std::exception_ptr broken_promise() noexcept;

}  // namespace detail

/// Any thread may set the result, once. A task that waits for its future lends its slot, so the
/// task that will set it can run. A promise that is destroyed unset leaves `std::future_error`.
template <class T>
class promise {
 public:
  promise() : state_(&detail::create<detail::manual_state<T>>()), future_(*state_) {}

  promise(promise&&) noexcept = default;
  promise& operator=(promise&&) noexcept = default;
  ~promise() = default;

  /// Throws `std::future_error` the second time.
  [[nodiscard]] future<T> get_future() {
    if (state_ == nullptr) detail::raise_future_error(std::future_errc::no_state);
    if (!future_.valid()) detail::raise_future_error(std::future_errc::future_already_retrieved);
    return std::move(future_);
  }

  /// Each throws `std::future_error` if the result is set already. If making the value throws,
  /// that exception is the result.
  template <class Value = T>
    requires(!std::is_void_v<T> && std::convertible_to<Value, T>)
  void set_value(Value&& value) {
    set([&](auto& state) { state.fill([&]() -> T { return std::forward<Value>(value); }); });
  }

  void set_value()
    requires std::is_void_v<T>
  {
    set([](auto& state) { state.fill([] {}); });
  }

  void set_exception(std::exception_ptr error) {
    if (!error) detail::raise_invalid_argument("set_exception was given no exception");
    set([&](auto& state) { state.fail(std::move(error)); });
  }

 private:
  using state_type = detail::result_state<T>;

  struct break_if_unset {
    void operator()(state_type* state) const noexcept {
      if (state->claim()) {
        if constexpr (FILCH_EXCEPTIONS) state->fail(detail::broken_promise());
        state->publish();
      }
      state->let_go();
    }
  };

  // The reader may destroy this promise as soon as the result is there.
  template <class Fill>
  void set(const Fill& fill) {
    state_type* const state = state_.get();
    if (state == nullptr) detail::raise_future_error(std::future_errc::no_state);
    if (!state->claim()) detail::raise_future_error(std::future_errc::promise_already_satisfied);
    const detail::no_thread_cancellation whole;
    state->hold();
    fill(*state);
    state->publish();
    state->let_go();
  }

  std::unique_ptr<state_type, break_if_unset> state_;
  future<T> future_;
};

/// A future that has its result already.
template <class T>
[[nodiscard]] future<std::decay_t<T>> make_ready_future(T&& value) {
  promise<std::decay_t<T>> source;
  source.set_value(std::forward<T>(value));
  return source.get_future();
}

[[nodiscard]] inline future<void> make_ready_future() {
  promise<void> source;
  source.set_value();
  return source.get_future();
}

}  // namespace filch

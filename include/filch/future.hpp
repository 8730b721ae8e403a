// Tasks with a result.
#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "filch/detail/future_state.hpp"

namespace filch {

struct submit_options {
  /// If a stop is requested before the task starts, it never runs and `get` throws `cancelled`.
  std::stop_token stop{};
};

namespace detail {

template <class T>
class std_promise_successor final : public result_state<T>::successor {
 public:
  void receive(result_state<T>& state) noexcept override {
    std::exception_ptr error;
    FILCH_TRY {
      if constexpr (std::is_void_v<T>) {
        state.take();
        promise.set_value();
      } else {
        promise.set_value(state.take());
      }
    }
    FILCH_CATCH_ALL { error = std::current_exception(); }
    if (error) promise.set_exception(std::move(error));
    delete this;
  }

  std::promise<T> promise;
};

}  // namespace detail

/// The result of a submitted task, to be read once. Dropping a future neither waits for the task
/// nor cancels it. A future may outlive its pool.
template <class T>
class future {
 public:
  using value_type = T;

  future() noexcept = default;
  explicit future(detail::result_state<T>& state) noexcept : state_(&state) {}

  /// False if the future is default-constructed, moved from, or read. Every other call then throws
  /// `std::future_error`.
  [[nodiscard]] bool valid() const noexcept { return state_ != nullptr; }

  [[nodiscard]] bool ready() const { return state().is_ready(); }

  /// Waits for the task, or runs it here if nobody has started it. Safe inside a task.
  void wait() const {
    if (!ready()) state_->wait();
  }

  /// Waits as `wait` does, then returns the result or throws what the task threw.
  T get() {
    wait();
    const holder last = std::move(state_);
    return last->take();
  }

  /// Waits at most `timeout`, and runs nothing meanwhile.
  template <class Rep, class Period>
  std::future_status wait_for(std::chrono::duration<Rep, Period> timeout) const {
    const double nanoseconds = std::chrono::duration<double, std::nano>(timeout).count();
    constexpr double century = 3.2e18;
    const auto limit = nanoseconds >= century ? detail::forever
                       : nanoseconds > 0      ? static_cast<detail::nanoseconds>(nanoseconds) + 1
                                              : 0;
    return state().wait_for(limit) ? std::future_status::ready : std::future_status::timeout;
  }

  /// If the task has not started, it never will, `get` throws `cancelled`, and this returns true.
  bool cancel() { return state().cancel(); }

  /// Gives the result to a `std::future`. Waiting on that neither helps nor lends the thread's
  /// place, so inside a task wrap the wait in `blocking`.
  operator std::future<T>() && {
    state().ensure_progress();
    auto heir = std::make_unique<detail::std_promise_successor<T>>();
    std::future<T> converted = heir->promise.get_future();
    state_->heir = heir.release();
    state_.reset();
    return converted;
  }

 private:
  struct abandon {
    void operator()(detail::future_state* state) const noexcept { state->abandon(); }
  };
  using holder = std::unique_ptr<detail::result_state<T>, abandon>;

  [[nodiscard]] detail::result_state<T>& state() const {
    if (!valid()) detail::raise_empty_future();
    return *state_;
  }

  holder state_;
};

namespace detail {

template <class F>
future<task_result<F>> submit_to(scheduler* pool, F&& callable, submit_options options) {
  auto& state = detail::create<future_task<std::decay_t<F>>>(std::forward<F>(callable),
                                                             std::move(options.stop));
  state.submit(pool);
  return future<task_result<F>>(state);
}

}  // namespace detail

/// Queues `callable` in the current pool.
template <detail::task_callable F>
future<detail::task_result<F>> submit(F&& callable, submit_options options = {}) {
  return detail::submit_to(nullptr, std::forward<F>(callable), std::move(options));
}

template <class T = void>
class task;

/// Starts a coroutine in the current pool. Defined in <filch/task.hpp>.
template <class T>
future<T> submit(task<T> work, submit_options options = {});

}  // namespace filch

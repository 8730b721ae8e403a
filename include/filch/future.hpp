// Tasks with a result, and what follows them.
#pragma once

#include <array>
#include <chrono>
#include <future>
#include <memory>
#include <type_traits>
#include <utility>

#include "filch/detail/future_state.hpp"
#include "filch/detail/refusals.hpp"
#include "filch/detail/wrong_call.hpp"

namespace filch {

template <class T>
class future;
template <class T>
class shared_future;

namespace detail {

// How the rest of the library reaches the state of a future or a shared future.
struct future_access {
  template <class Future>
  static auto& state(const Future& input) {
    return input.state();
  }
};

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

template <class F, class Future>
concept takes_value = (std::is_void_v<typename Future::value_type> && std::is_invocable_v<F>) ||
                      std::is_invocable_v<F, decltype(std::declval<Future&>().get())>;

// It is asked first whether the callable takes the value, so that a generic one gets that.
template <class F, class Future>
concept follows =
    storable<F> && (takes_value<std::decay_t<F>&, Future> || takes_value<std::decay_t<F>, Future> ||
                    std::is_invocable_v<std::decay_t<F>&, Future>);

struct wrong_continuation {
  FILCH_REFUSE_STORED(wrong_continuation,
                      "the callable of `then` must take the future's value (nothing, for a "
                      "future<void>) or the future itself");
};

struct after_named_future {
  FILCH_REFUSE_IF(after_named_future, true,
                  "`then` uses the future up: write std::move(future).then(...)");
};

template <class Future, class F>
class continuation {
  using called = std::conditional_t<takes_value<F&, Future> || !takes_value<F, Future>, F&, F&&>;

  static decltype(auto) call(called next, Future& input) {
    if constexpr (!takes_value<called, Future>) {
      return next(std::move(input));
    } else if constexpr (std::is_void_v<typename Future::value_type>) {
      return static_cast<called>(next)();
    } else {
      return static_cast<called>(next)(input.get());
    }
  }

 public:
  using result = result_of<decltype(call(std::declval<called>(), std::declval<Future&>())) (*)()>;

  // The callable comes first, so that the input is not lost if copying it throws.
  template <class G, class Input>
  continuation(G&& next, Input&& input)
      : next_(std::forward<G>(next)), input_(std::forward<Input>(input)) {}

  void operator()(result_state<result>& out) noexcept {
    if constexpr (takes_value<called, Future>) {
      if (future_access::state(input_).passes_failure_to(out)) return;
    }
    out.fill([this]() -> result { return call(static_cast<called>(next_), input_); });
  }

 private:
  F next_;
  Future input_;
};

template <class Input, class F>
auto follow(Input&& input, const shared_thread_queue& thread, F&& next, submit_options&& options,
            source_line where) {
  using recipe = continuation<std::decay_t<Input>, std::decay_t<F>>;
  using result = typename recipe::result;
  refuse_coroutine<result>();
  const std::array<link, 1> links{{{.input = &future_access::state(input)}}};
  auto& state = detail::create<dependent_state<result, recipe, std::array<link, 1>>>(
      trigger::queued_after_all, links, std::forward<F>(next), std::forward<Input>(input));
  state.prepare(pool_id::none, std::move(options), where);
  state.pin_to(thread);
  state.attach();
  return future<result>(state);
}

template <class Rep, class Period>
nanoseconds to_timeout(std::chrono::duration<Rep, Period> timeout) noexcept {
  const double length = std::chrono::duration<double, std::nano>(timeout).count();
  constexpr double century = 3.2e18;
  if (length >= century) return no_limit;
  return length > 0 ? static_cast<nanoseconds>(length) + 1 : 0;
}

// The members that a future and a shared future have in common.
template <class Future>
class waitable {
 public:
  [[nodiscard]] bool ready() const { return shared().is_ready(); }

  /// Waits for the result, running here what it needs and nobody has started. Safe inside a task.
  void wait() const {
    future_state& state = shared();
    if (!state.is_ready()) state.wait();
    state.note_seen();
  }

  /// Waits at most `timeout`, and runs nothing meanwhile.
  template <class Rep, class Period>
  std::future_status wait_for(std::chrono::duration<Rep, Period> timeout) const {
    return shared().wait_for(detail::to_timeout(timeout)) ? std::future_status::ready
                                                          : std::future_status::timeout;
  }

  /// Waits until `deadline` at the latest, and runs nothing meanwhile.
  template <class Clock, class Duration>
  std::future_status wait_until(std::chrono::time_point<Clock, Duration> deadline) const {
    using exact = std::chrono::duration<long double>;  // holds the furthest deadline too
    for (;;) {
      const exact left =
          exact(deadline.time_since_epoch()) - exact(Clock::now().time_since_epoch());
      const std::future_status status = wait_for(left);
      if (status == std::future_status::ready || !(left.count() > 0)) return status;
    }
  }

 private:
  friend Future;
  waitable() = default;

  [[nodiscard]] future_state& shared() const {
    return future_access::state(static_cast<const Future&>(*this));
  }
};

}  // namespace detail

/// A result to be read once. Dropping a future neither waits for its work nor cancels it, and an
/// error that is thus never read is printed on standard error. A future may outlive its pool.
template <class T>
class future : public detail::waitable<future<T>> {
 public:
  using value_type = T;

  future() noexcept = default;
  explicit future(detail::result_state<T>& state) noexcept : state_(&state) {}

  /// False if the future is default-constructed, moved from, or read. Every other call then throws
  /// `std::future_error`.
  [[nodiscard]] bool valid() const noexcept { return state_ != nullptr; }

  /// Waits as `wait` does, then returns the result or throws what the task threw.
  T get() {
    this->wait();
    const holder last = std::move(state_);
    return last->take();
  }

  /// If this is the future of a task or a continuation that has not started, it never will, `get`
  /// throws `cancelled`, and this returns true.
  bool cancel() { return state().cancel(); }

  /// Queues `next` once the result is there, in the same pool. If `next` takes the value, an error
  /// or a cancellation skips it and passes on. If it takes only a future, it gets this one, ready.
  template <detail::follows<future> F>
  auto then(F&& next, submit_options options = {},
            detail::source_line where = detail::source_line::here()) && {
    return detail::follow(std::move(*this), {}, std::forward<F>(next), std::move(options), where);
  }

  /// The same, but `next` runs on the thread of `queue`.
  template <detail::follows<future> F>
  auto then(thread_queue& queue, F&& next, submit_options options = {},
            detail::source_line where = detail::source_line::here()) && {
    return detail::follow(std::move(*this), detail::state_of(queue), std::forward<F>(next),
                          std::move(options), where);
  }

  template <int = 0>
  detail::any_result then(detail::wrong_continuation, const submit_options& = {}) &&;
  template <int = 0>
  detail::any_result then(thread_queue&, detail::wrong_continuation, const submit_options& = {}) &&;
  template <int = 0>
  detail::any_result then(detail::after_named_future, const submit_options& = {}) &;
  template <int = 0>
  detail::any_result then(thread_queue&, detail::after_named_future, const submit_options& = {}) &;

  /// Gives the result to a future that can be copied.
  [[nodiscard]] shared_future<T> share() { return shared_future<T>(std::move(*this)); }

  /// Gives the result to a `std::future`. Waiting on that neither helps nor lends the thread's
  /// slot, so inside a task wrap the wait in `blocking`.
  operator std::future<T>() && {
    state().ensure_progress();
    auto heir = std::make_unique<detail::std_promise_successor<T>>();
    std::future<T> converted = heir->promise.get_future();
    state_->heir = heir.release();
    state_.reset();
    return converted;
  }

 private:
  friend detail::future_access;
  using holder = std::unique_ptr<detail::result_state<T>, detail::abandon_state>;

  [[nodiscard]] detail::result_state<T>& state() const {
    if (!valid()) detail::raise_empty_future();
    return *state_;
  }

  holder state_;
};

/// A result that any number of threads and continuations may read.
template <class T>
class shared_future : public detail::waitable<shared_future<T>> {
 public:
  using value_type = T;

  shared_future() noexcept = default;
  shared_future(future<T>&& source)
      : source_(source.valid() ? std::make_shared<future<T>>(std::move(source)) : nullptr) {}

  [[nodiscard]] bool valid() const noexcept { return source_ != nullptr; }

  /// Waits as `wait` does, then returns a `const T&` that lives as long as any copy of this
  /// future, or throws what the task threw.
  decltype(auto) get() const {
    this->wait();
    if constexpr (std::is_void_v<T>) {
      state().peek();
    } else {
      return state().peek();
    }
  }

  /// As `future::then`, any number of times.
  template <detail::follows<shared_future> F>
  auto then(F&& next, submit_options options = {},
            detail::source_line where = detail::source_line::here()) const {
    return detail::follow(*this, {}, std::forward<F>(next), std::move(options), where);
  }
  template <detail::follows<shared_future> F>
  auto then(thread_queue& queue, F&& next, submit_options options = {},
            detail::source_line where = detail::source_line::here()) const {
    return detail::follow(*this, detail::state_of(queue), std::forward<F>(next), std::move(options),
                          where);
  }

  template <int = 0>
  detail::any_result then(detail::wrong_continuation, const submit_options& = {}) const;
  template <int = 0>
  detail::any_result then(thread_queue&, detail::wrong_continuation,
                          const submit_options& = {}) const;

 private:
  friend detail::future_access;

  [[nodiscard]] detail::result_state<T>& state() const {
    if (!valid()) detail::raise_empty_future();
    return detail::future_access::state(*source_);
  }

  std::shared_ptr<const future<T>> source_;
};

namespace detail {

template <class F>
future<task_result<F>> submit_to(scheduler* pool, F&& callable, submit_options options,
                                 source_line where = {}) {
  refuse_coroutine<task_result<F>>();
  auto& state =
      detail::create<future_task<std::decay_t<F>>>(std::in_place, std::forward<F>(callable));
  state.submit(pool, std::move(options), where);
  return future<task_result<F>>(state);
}

}  // namespace detail

/// Queues `callable` in the current pool.
template <detail::task_callable F>
future<detail::task_result<F>> submit(F&& callable, submit_options options = {},
                                      detail::source_line where = detail::source_line::here()) {
  return detail::submit_to(nullptr, std::forward<F>(callable), std::move(options), where);
}

template <int = 0>
detail::any_result submit(detail::wrong_task, const submit_options& = {});
template <int = 0>
detail::any_result submit(detail::wrong_task, detail::any_argument, detail::any_argument = {},
                          detail::any_argument = {});

/// Starts a coroutine in the current pool. Defined in <filch/task.hpp>.
template <class T>
future<T> submit(task<T> work, submit_options options = {},
                 detail::source_line where = detail::source_line::here());

}  // namespace filch

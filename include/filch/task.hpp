// Coroutines.
#pragma once

#include <array>
#include <concepts>
#include <coroutine>
#include <exception>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "filch/detail/coroutine.hpp"
#include "filch/future.hpp"
#include "filch/pool.hpp"
#include "filch/priority.hpp"

namespace filch {
namespace detail {

template <class T>
class task_outcome : public promise_base {
 public:
  task_outcome() = default;
  task_outcome(const task_outcome&) = delete;
  task_outcome& operator=(const task_outcome&) = delete;
  ~task_outcome() { clear(); }

  // A destructor may throw after the value was returned.
  void unhandled_exception() noexcept {
    clear();
    result_.fail(std::current_exception());
    filled_ = true;
  }

  T take() {
    filled_ = false;
    return static_cast<T>(result_.take());
  }

 protected:
  template <class F>
  void fill(F&& callable) noexcept {
    result_.fill(std::forward<F>(callable));
    filled_ = true;
  }

 private:
  void clear() noexcept {
    if (std::exchange(filled_, false)) result_.discard();
  }

  outcome<or_monostate<T>> result_;
  bool filled_ = false;
};

template <class T>
struct task_return : task_outcome<T> {
  template <std::convertible_to<T> Value = T>
  void return_value(Value&& value) noexcept {
    this->fill([&]() -> T { return std::forward<Value>(value); });
  }
};

template <>
struct task_return<void> : task_outcome<void> {
  void return_void() noexcept {
    fill([] {});
  }
};

template <class T>
class task_promise : public task_return<T> {
 public:
  using handle = std::coroutine_handle<task_promise>;

  filch::task<T> get_return_object() noexcept {
    return filch::task<T>(handle::from_promise(*this));
  }
  std::suspend_always initial_suspend() const noexcept { return {}; }

  auto final_suspend() const noexcept {
    struct leave : std::suspend_always {
      void await_suspend(handle self) const noexcept {
        if (!self.promise().awaiter) return retire(self, true);
        detail::pass_control(self, self.promise().awaiter);
      }
    };
    return leave{};
  }

  // Makes this coroutine the outermost of a strand, which ends by `retire`.
  future<T> make_outermost() {
    auto& state = detail::create<manual_state<T>>();
    this->chain = &own_chain_.emplace(state);
    return future<T>(state);
  }

  // The frame goes first, so that whoever sees the result finds the arguments destroyed.
  static void retire(handle self, bool has_run) noexcept {
    auto& state = static_cast<result_state<T>&>(self.promise().chain->result());
    self.promise().chain->set_resumption(nullptr);
    static_cast<void>(state.claim());
    if (has_run) state.fill([&]() -> T { return self.promise().take(); });
    self.destroy();
    state.publish();
    state.let_go();
  }

 private:
  std::optional<strand> own_chain_;
};

// Cancels the coroutine if it is destroyed without having been called.
template <class T>
class first_step {
 public:
  explicit first_step(typename task_promise<T>::handle coroutine) noexcept
      : coroutine_(coroutine) {}
  first_step(first_step&& other) noexcept : coroutine_(std::exchange(other.coroutine_, {})) {}
  first_step& operator=(first_step&&) = delete;
  ~first_step() {
    if (coroutine_) task_promise<T>::retire(coroutine_, false);
  }

  void operator()(result_state<void>&) noexcept { detail::drive(std::exchange(coroutine_, {})); }

 private:
  typename task_promise<T>::handle coroutine_;
};

struct wrong_work {
  FILCH_REFUSE_IF(wrong_work, true,
                  "sync_wait takes a task or a future, and uses it up: call the coroutine, and "
                  "pass a named one with std::move");
};

template <class Future>
struct future_awaiter {
  [[nodiscard]] bool await_ready() const { return input.ready(); }

  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> self) {
    const std::array<link, 1> links{{{.input = &future_access::state(input)}}};
    chain = detail::strand_of(self);
    detail::schedule_step<resumption>(chain, detail::current_pool_id(),
                                      chain != nullptr ? chain->thread : nullptr, links,
                                      {.priority = current_priority()}, {}, self);
  }

  decltype(auto) await_resume() {
    if (chain != nullptr) chain->check_thread();
    return input.get();
  }

  Future input;
  strand* chain = nullptr;
};

struct pool_awaiter : std::suspend_always {
  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> self) const {
    strand* const chain = detail::strand_of(self);
    if (chain != nullptr) chain->thread = nullptr;
    detail::schedule_step<resumption>(chain, home, {}, std::array<link, 0>{}, {.priority = level},
                                      where, self);
  }

  pool_id home;
  std::optional<priority> level;
  source_line where;
};

// Queues the coroutine on `thread` or, if that is null, in the current pool.
template <class T>
future<T> start_task(filch::task<T> work, const shared_thread_queue& thread,
                     submit_options&& options, source_line where) {
  auto& promise = work.checked().coroutine_.promise();
  future<T> result = promise.make_outermost();
  strand* const chain = promise.chain;
  chain->thread = thread;
  first_step<T> start(std::exchange(work.coroutine_, {}));
  const pool_id home = detail::current_pool_id();
  chain->result().set_home(home, options.priority);
  detail::schedule_step<first_step<T>>(chain, home, thread, std::array<link, 0>{},
                                       std::move(options), where, std::move(start));
  return result;
}

}  // namespace detail

/// A coroutine that returns a T. It starts when it is awaited, submitted or given to `sync_wait`,
/// which may be done once, and holds no thread while it is suspended.
template <class T>
class [[nodiscard]] task {
 public:
  using promise_type = detail::task_promise<T>;
  using value_type = T;

  task() noexcept = default;
  task(task&& other) noexcept : coroutine_(std::exchange(other.coroutine_, {})) {}
  task& operator=(task other) noexcept {
    std::swap(coroutine_, other.coroutine_);
    return *this;
  }
  ~task() {
    if (coroutine_) coroutine_.destroy();
  }

  /// False if the task is default-constructed, moved from, or started.
  [[nodiscard]] bool valid() const noexcept { return static_cast<bool>(coroutine_); }

  /// Runs it on the thread of the coroutine that awaits it, and gives its result or its exception.
  auto operator co_await() { return awaiter{{}, std::move(checked())}; }

 private:
  using handle = typename promise_type::handle;

  friend promise_type;
  template <class U>
  friend future<U> detail::start_task(task<U> work, const detail::shared_thread_queue& thread,
                                      submit_options&& options, detail::source_line where);
  template <class U>
  friend U sync_wait(task<U> work);

  struct awaiter;

  explicit task(handle coroutine) noexcept : coroutine_(coroutine) {}

  task& checked() {
    if (!valid()) detail::raise_empty_task();
    return *this;
  }

  handle coroutine_;
};

template <class T>
struct task<T>::awaiter : std::suspend_always {
  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> outer) const noexcept {
    inner.coroutine_.promise().awaiter = outer;
    inner.coroutine_.promise().chain = detail::strand_of(outer);
    detail::pass_control(outer, inner.coroutine_);
  }
  T await_resume() const { return inner.coroutine_.promise().take(); }

  task inner;
};

template <class T>
future<T> submit(task<T> work, submit_options options, detail::source_line where) {
  return detail::start_task(std::move(work), {}, std::move(options), where);
}

/// Starts `work` on this thread, waits as `future::get` does, and returns its result. The coroutine
/// may refer to the caller's variables, so a wait that cannot go on ends the program.
template <class T>
T sync_wait(task<T> work) {
  future<T> result = work.checked().coroutine_.promise().make_outermost();
  {
    const detail::no_thread_cancellation whole;
    detail::drive(std::exchange(work.coroutine_, {}));
  }
  [&]() noexcept { result.wait(); }();
  return result.get();
}

/// The same as `get`, for `sync_wait(when_all(...))`.
template <class T>
T sync_wait(future<T> result) {
  return result.get();
}

template <int = 0>
detail::any_result sync_wait(detail::wrong_work);

/// Suspends until the future is ready, and goes on in the pool or the `thread_queue` that the
/// coroutine was in.
template <class T>
auto operator co_await(future<T>&& input) noexcept {
  return detail::future_awaiter<future<T>&>{input};
}
template <class T>
auto operator co_await(future<T>& input) noexcept {
  return detail::future_awaiter<future<T>&>{input};
}
template <class T>
auto operator co_await(const shared_future<T>& input) noexcept {
  return detail::future_awaiter<const shared_future<T>&>{input};
}

/// To be awaited: the coroutine goes on as a task of `target`, at this priority if one is given.
[[nodiscard]] inline detail::pool_awaiter resume_on(
    pool& target, std::optional<priority> level = {},
    detail::source_line where = detail::source_line::here()) {
  return {{}, detail::id_of(target), level, where};
}

}  // namespace filch

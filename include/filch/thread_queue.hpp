// Work that must run on one particular thread.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "filch/detail/function_ref.hpp"
#include "filch/detail/wrong_call.hpp"
#include "filch/future.hpp"
#include "filch/task.hpp"

namespace filch {
namespace detail {

// A continuation of nothing.
template <class F>
struct plain_call {
  template <class G>
  plain_call(std::in_place_t, G&& given) : callable(std::forward<G>(given)) {}

  void operator()(result_state<task_result<F>>& out) noexcept {
    out.fill(static_cast<call_once_as<F>>(callable));
  }

  F callable;
};

struct thread_awaiter : std::suspend_always {
  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> self) {
    chain = detail::strand_of(self);
    if (chain != nullptr) chain->thread = thread;
    detail::schedule_step<resumption>(chain, detail::current_pool_id(), thread,
                                      std::array<link, 0>{}, {}, where, self);
  }

  void await_resume() const {
    if (chain != nullptr) return chain->check_thread();
    if (!detail::is_served_here(*thread)) detail::raise_cancelled();
  }

  shared_thread_queue thread;
  source_line where;
  strand* chain = nullptr;
};

}  // namespace detail

/// A queue of tasks for the thread that makes it, its owner. Any thread may add to it. The owner
/// runs the tasks, oldest first, in `run_pending` and whenever it waits for a pool's work with no
/// time limit.
class FILCH_API thread_queue {
 public:
  /// `wake` asks the owner's event loop to call `run_pending`. It is called by the thread that adds
  /// a task, unless an earlier call is still unanswered. It must not throw or wait for the owner.
  explicit thread_queue(std::function<void()> wake = {});

  /// Runs what is queued, and what that queues; on any thread but the owner, cancels it instead.
  /// Work that comes later is cancelled, and `wake` is not called again.
  ~thread_queue();

  thread_queue(const thread_queue&) = delete;
  thread_queue& operator=(const thread_queue&) = delete;

  /// Queues `callable`, even if this thread is the owner.
  template <detail::task_callable F>
  future<detail::task_result<F>> submit(F&& callable, submit_options options = {},
                                        detail::source_line where = detail::source_line::here()) {
    using result = detail::task_result<F>;
    using no_links = std::array<detail::link, 0>;
    detail::refuse_coroutine<result>();
    auto& state = detail::create<
        detail::dependent_state<result, detail::plain_call<std::decay_t<F>>, no_links>>(
        detail::trigger::queued_after_all, no_links{}, std::in_place, std::forward<F>(callable));
    state.prepare(detail::pool_id::none, std::move(options), where);
    state.pin_to(state_);
    state.attach();
    return future<result>(state);
  }

  /// Starts a coroutine on the owner, as if it began with `co_await resume_on(*this)`.
  template <class T>
  future<T> submit(task<T> work, submit_options options = {},
                   detail::source_line where = detail::source_line::here()) {
    return detail::start_task(std::move(work), state_, std::move(options), where);
  }

  template <int = 0>
  detail::any_result submit(detail::wrong_task, const submit_options& = {});
  template <int = 0>
  detail::any_result submit(detail::wrong_task, detail::any_argument, detail::any_argument = {},
                            detail::any_argument = {});

  /// For the owner: runs the tasks that are queued now, and returns how many it took from the
  /// queue. On another thread it throws `std::logic_error`.
  std::size_t run_pending();

  /// For the owner: calls `body` and returns its result. Waits inside it leave this queue alone, so
  /// they must not need its tasks.
  template <std::invocable F>
  detail::result_of<F> defer_during(F&& body) {
    return detail::call_inside([this](detail::function_ref<> inner) { defer(inner); },
                               std::forward<F>(body));
  }

  /// Whether this thread is the owner.
  [[nodiscard]] bool is_this_thread() const noexcept;

 private:
  friend const detail::shared_thread_queue& detail::state_of(thread_queue& queue) noexcept;

  void defer(detail::function_ref<> body);

  const detail::shared_thread_queue state_;
};

/// To be awaited: the coroutine goes on as a task of `target`, and comes back there after each
/// future that it awaits, until its next `resume_on`. Throws `cancelled` if the queue has gone.
[[nodiscard]] inline detail::thread_awaiter resume_on(
    thread_queue& target, detail::source_line where = detail::source_line::here()) {
  return {{}, detail::state_of(target), where};
}

}  // namespace filch

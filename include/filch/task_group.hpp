// Any number of tasks, waited for together.
#pragma once

#include <cstdint>
#include <exception>
#include <mutex>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "filch/detail/latch.hpp"
#include "filch/detail/refusals.hpp"
#include "filch/detail/source_line.hpp"
#include "filch/detail/task.hpp"
#include "filch/detail/wrong_call.hpp"
#include "filch/errors.hpp"

namespace filch {

class pool;
class task_group;

namespace detail {

class FILCH_API group_task : public task {
 public:
  void execute(worker& me, runner role) noexcept final;

  virtual void invoke() = 0;
  virtual void free() noexcept = 0;

  task_group* group = nullptr;

 protected:
  ~group_task() = default;
};

template <class F>
class spawned_task final : public group_task {
 public:
  template <class G>
  spawned_task(std::in_place_t, G&& callable) : callable_(std::forward<G>(callable)) {}

 private:
  void invoke() override { static_cast<void>(static_cast<call_once_as<F>>(callable_)()); }
  void free() noexcept override { detail::destroy(*this); }

  F callable_;
};

}  // namespace detail

/// Every member may be called from any thread, the group's own tasks included, except that those
/// must not `wait`.
class FILCH_API task_group {
 public:
  /// A group in the current pool.
  task_group();
  explicit task_group(pool& owner);

  /// Waits for the tasks; if an exception is passing through, it cancels them first. An error
  /// that no `wait` collected is printed on standard error.
  ~task_group();

  task_group(const task_group&) = delete;
  task_group& operator=(const task_group&) = delete;

  template <detail::task_callable F>
  void spawn(F&& callable, detail::source_line where = detail::source_line::here()) {
    detail::refuse_coroutine<std::invoke_result_t<detail::call_once_as<std::decay_t<F>>>>();
    enqueue(detail::create<detail::spawned_task<std::decay_t<F>>>(std::in_place,
                                                                  std::forward<F>(callable)),
            where);
  }

  template <int = 0>
  void spawn(detail::wrong_task, detail::any_argument = {}, detail::any_argument = {},
             detail::any_argument = {});

  /// Waits for every task, running those that have not started. Then it rethrows the first
  /// exception of a task, or throws `cancelled` after `cancel`, and the group is as new. Of several
  /// waiters, one gets the exception and the others get `cancelled`.
  void wait();

  /// As `wait`, but returns `status::cancelled` in place of throwing `cancelled`.
  [[nodiscard]] status try_wait();

  /// Tasks that have not started never will, until `wait` has reported it.
  void cancel() noexcept;

  /// Stopped by `cancel` and by the first exception, for tasks that want to end early.
  [[nodiscard]] std::stop_token stop_token() const;

 private:
  friend class detail::group_task;

  explicit task_group(detail::scheduler& core) noexcept;
  void enqueue(detail::group_task& work, detail::source_line where);
  void stop(std::exception_ptr error) noexcept;
  [[nodiscard]] bool admits() noexcept;
  [[nodiscard]] status collect(std::uint32_t reports_before);

  // Every task reads these. The cold members keep them a cache line away from the count.
  detail::atomic<detail::scheduler*> pool_;
  detail::atomic<bool> stopped_{false};
  detail::atomic<std::uint32_t> reports_{0};  // stops that a `wait` has reported

  mutable std::mutex mutex_;  // guards the next two, and changes to the last two
  mutable std::stop_source source_{std::nostopstate};
  std::exception_ptr error_;
  int exceptions_at_birth_;

  detail::latch pending_{0};
};

}  // namespace filch

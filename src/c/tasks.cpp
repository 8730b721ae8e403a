// Joins, groups and single tasks, for C.
#include <future>
#include <memory>
#include <new>
#include <optional>
#include <type_traits>
#include <utility>

#include "c/boundary.hpp"
#include "filch/future.hpp"
#include "filch/join.hpp"
#include "filch/pool.hpp"
#include "filch/split_join.hpp"
#include "filch/task_group.hpp"

struct filch_group {
  filch::c::first_failure failure;  // first, so that it outlives the tasks
  filch::task_group tasks;
};

struct filch_future {
  filch::future<filch_status> pending;
  std::optional<filch_status> result;
};

namespace filch::c {
namespace {

// On 32-bit x86, C aligns a 64-bit word less strictly than an atomic one needs.
void* room_in(filch_fork* fork) noexcept {
  constexpr std::size_t slack = (alignof(split_join) - 1) & ~(alignof(filch_fork) - 1);
  static_assert(sizeof(split_join) + slack <= sizeof(filch_fork) &&
                std::is_trivially_destructible_v<split_join>);
  return reinterpret_cast<std::byte*>(fork) +
         ((0 - reinterpret_cast<std::uintptr_t>(fork)) & slack);
}

split_join& begun(filch_fork* fork) noexcept {
  return *std::launder(static_cast<split_join*>(room_in(fork)));
}

class spawned_callback {
 public:
  spawned_callback(filch_group* group, filch_task_fn task, void* context,
                   filch_release_fn release) noexcept
      : group_(group), task_(task), context_(context), release_(release) {}
  spawned_callback(spawned_callback&& other) noexcept
      : spawned_callback(other.group_, other.task_, other.context_,
                         std::exchange(other.release_, nullptr)) {}
  ~spawned_callback() { notify(release_, context_); }

  void operator()() const noexcept {
    if (const filch_status status = call_back(task_, context_)) {
      group_->failure.record(status);
      group_->tasks.cancel();
    }
  }

 private:
  filch_group* group_;
  filch_task_fn task_;
  void* context_;
  filch_release_fn release_;
};

// Returns the wait's own error. What the tasks came to goes in `outcome`.
filch_status await_group(filch_group& group, filch_status& outcome) noexcept {
  return guarded([&] {
    if (group.tasks.try_wait() == status::done) return FILCH_OK;
    const filch_status failure = group.failure.take();
    outcome = pass_on(failure != FILCH_OK ? failure : FILCH_ERROR_CANCELLED);
    return FILCH_OK;
  });
}

}  // namespace

extern "C" {

FILCH_C_API filch_status filch_join(filch_task_fn left, void* left_context, filch_task_fn right,
                                    void* right_context) {
  if (left == nullptr || right == nullptr) [[unlikely]] {
    return refuse("a branch is null");
  }
  if (detail::trace::is_on()) detail::trace::name_next_fork(called_from(FILCH_CALLER()));
  struct {
    filch_task_fn run;
    void* context;
    std::atomic<bool> skipped;  // relaxed: on another thread it is only a hint
  } second{right, right_context, false};
  const auto run_first = [left, left_context, &second] {
    const filch_status code = call_back(left, left_context);
    if (code != FILCH_OK) second.skipped.store(true, std::memory_order_relaxed);
    return code;
  };
  const auto run_second = [&second]() -> filch_status {
    if (second.skipped.load(std::memory_order_relaxed)) return FILCH_OK;
    return call_back(second.run, second.context);
  };
  return guarded([&] {
    const auto [first_code, second_code] = join(run_first, run_second);
    return pass_on(first_code != FILCH_OK ? first_code : second_code);
  });
}

FILCH_C_API int filch_fork_begin(filch_fork* fork, void (*right)(void*), void* context) {
  if (detail::trace::is_on()) detail::trace::name_next_fork(called_from(FILCH_CALLER()));
  if (fork == nullptr || right == nullptr) return 0;
  return (::new (room_in(fork)) split_join(right, context))->begin() ? 1 : 0;
}

FILCH_C_API int filch_fork_end(filch_fork* fork) {
  return fork != nullptr && begun(fork).end() ? 1 : 0;
}

FILCH_C_API void filch_fork_abandon(filch_fork* fork) {
  if (fork != nullptr) begun(fork).abandon();
}

FILCH_C_API filch_status filch_group_create(filch_group** group, filch_pool* pool) {
  if (group == nullptr) return refuse("the place for the group is null");
  *group = nullptr;
  return guarded([&] {
    *group = new filch_group{{}, pool != nullptr ? task_group(*from_handle(pool)) : task_group()};
    return FILCH_OK;
  });
}

FILCH_C_API filch_status filch_group_spawn(filch_group* group, filch_task_fn task, void* context,
                                           filch_release_fn release) {
  spawned_callback callback(group, task, context, release);
  if (group == nullptr) return refuse("the group is null");
  if (task == nullptr) return refuse("the task is null");
  const detail::source_line where = called_from(FILCH_CALLER());
  return guarded([&] {
    group->tasks.spawn(std::move(callback), where);
    return FILCH_OK;
  });
}

FILCH_C_API filch_status filch_group_wait(filch_group* group) {
  if (group == nullptr) return refuse("the group is null");
  filch_status outcome = FILCH_OK;
  const filch_status waited = await_group(*group, outcome);
  return waited != FILCH_OK ? waited : outcome;
}

FILCH_C_API filch_status filch_group_cancel(filch_group* group) {
  if (group == nullptr) return refuse("the group is null");
  group->tasks.cancel();
  return FILCH_OK;
}

FILCH_C_API filch_status filch_group_destroy(filch_group* group) {
  if (group == nullptr) return FILCH_OK;
  filch_status outcome = FILCH_OK;
  const filch_status waited = await_group(*group, outcome);
  // After any other error the destructor can still see the tasks out.
  if (waited != FILCH_ERROR_MISUSE) delete group;
  return waited != FILCH_OK ? waited : outcome;
}

FILCH_C_API filch_status filch_submit(filch_future** future, filch_pool* pool, filch_task_fn task,
                                      void* context) {
  if (future == nullptr) return refuse("the place for the future is null");
  *future = nullptr;
  if (task == nullptr) return refuse("the task is null");
  const detail::source_line where = called_from(FILCH_CALLER());
  return guarded([&] {
    auto handle = std::make_unique<filch_future>();  // first: nothing may fail once it is queued
    const auto run = [task, context] { return call_back(task, context); };
    handle->pending =
        pool != nullptr ? from_handle(pool)->submit(run, {}, where) : submit(run, {}, where);
    *future = handle.release();
    return FILCH_OK;
  });
}

FILCH_C_API int filch_future_ready(const filch_future* future) {
  return future != nullptr && (future->result || future->pending.ready()) ? 1 : 0;
}

FILCH_C_API filch_status filch_future_wait(filch_future* future) {
  if (future == nullptr) return refuse("the future is null");
  return guarded([&] {
    if (!future->result) future->result = future->pending.get();
    return pass_on(*future->result);
  });
}

FILCH_C_API void filch_future_destroy(filch_future* future) {
  const std::unique_ptr<filch_future> last(future);
  if (future == nullptr || filch_future_ready(future) != 0) return;
  // Nobody will wait through filch now. The conversion sees to it that the task runs regardless.
  static_cast<void>(guarded([&] {
    [[maybe_unused]] const std::future<filch_status> unwatched = std::move(future->pending);
    return FILCH_OK;
  }));
}

}  // extern "C"
}  // namespace filch::c

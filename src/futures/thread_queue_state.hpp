// The tasks of a `thread_queue`. docs/internals/flow.md has the design.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "filch/detail/shared_thread_queue.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail {

class thread_queue_state final : public pinned_work,
                                 public std::enable_shared_from_this<thread_queue_state> {
 public:
  using canceller = void (*)(task&) noexcept;

  explicit thread_queue_state(std::function<void()> wake) : wake_(std::move(wake)) {}

  // ---- For any thread.

  // If this returns true, the owner will execute `work`, or else `close` will call `cancel` on it.
  // False if the queue is closed or memory has run out. The caller keeps the queue alive meanwhile.
  [[nodiscard]] bool push(task& work, canceller cancel) noexcept;

  void close() noexcept;

  // False once it is closed.
  [[nodiscard]] bool is_owned_by_this_thread() const noexcept;

  // Throws if this thread is the owner, and could not run `work` while it waited for it.
  void refuse_endless_wait(const task& work) const;

  // ---- For the owner.

  // Makes this thread the owner.
  void open();
  std::size_t run_pending() noexcept;
  void defer_during(function_ref<> body);

  bool run_one() noexcept override;
  bool has_work_or_watch(const void* key) noexcept override;

 private:
  struct entry {
    task* work;
    canceller cancel;
    std::uint64_t number;  // how many were pushed before it
  };
  // A task that the owner is running, and the one in whose wait it does so.
  struct running_task {
    const task* work;
    const running_task* outer;
    std::uint64_t pushed_before;
  };

  [[nodiscard]] bool is_inherited() const noexcept { return generation_ != process_generation(); }
  [[nodiscard]] bool runs_in_waits() const noexcept { return deferrals_ == 0 && !is_inherited(); }
  [[nodiscard]] std::uint64_t first_for_wait() const noexcept;
  bool run_oldest(std::uint64_t first, std::uint64_t end) noexcept;
  void leave_list() noexcept;
  void join_list() noexcept;
  static void drop_closed() noexcept;

  std::function<void()> wake_;
  latch calls_of_wake_{0};
  const std::uint32_t generation_ = process_generation();

  std::mutex mutex_;  // guards the next four, and changes to the fifth
  std::deque<entry> entries_;
  std::uint64_t pushed_ = 0;
  const void* parked_on_ = nullptr;
  bool is_wake_unanswered_ = false;
  atomic<bool> is_closed_{false};

  // ---- The owner's alone.
  shared_thread_queue listed_;  // this queue, for as long as the owner's list points to it
  const running_task* running_ = nullptr;
  std::size_t deferrals_ = 0;
};

}  // namespace filch::detail

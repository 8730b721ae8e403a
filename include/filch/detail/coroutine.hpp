// How coroutines pass control to each other, and suspend on the scheduler.
#pragma once

#include <array>
#include <bit>
#include <coroutine>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include "filch/detail/future_state.hpp"

namespace filch::detail {

// Runs `first`, and every coroutine that control passes to, until one suspends for good.
FILCH_API void drive(std::coroutine_handle<> first) noexcept;

// For `from` as it suspends: `to` is next. It goes through the loop in `drive`, since a compiler
// makes a tail call of a symmetric transfer only when it optimizes.
FILCH_API void pass_control(std::coroutine_handle<> from, std::coroutine_handle<> to) noexcept;

// The pool that this thread is in, else the default pool.
[[nodiscard]] FILCH_API pool_id current_pool_id();

// `alignment` is a power of two.
[[nodiscard]] FILCH_API void* allocate_frame(std::size_t size, std::size_t alignment);
FILCH_API void free_frame(void* frame) noexcept;

// C++20 tells an allocator the size of a coroutine's frame but not its alignment, so this gives the
// most that a frame of that size could need. GCC lays a frame out as a struct, whose size is a
// multiple of its alignment. Elsewhere it is only known to be no smaller.
constexpr std::size_t frame_alignment(std::size_t size) noexcept {
#if defined(__GNUC__) && !defined(__clang__)
  return std::size_t{1} << std::countr_zero(size);
#else
  return std::bit_floor(size);
#endif
}

// What the coroutines of one chain of awaits share: the future of the outermost one, and the task
// that will resume the innermost. A wait for the one can therefore help with the other.
class strand {
 public:
  explicit strand(future_state& outermost) noexcept : result_(&outermost) {}

  void set_resumption(future_state* next) noexcept {
    result_->point_at(next);
    resumption_.reset(next);
  }

  [[nodiscard]] future_state& result() const noexcept { return *result_; }

  // After a suspension: throws `cancelled` if the strand should be on the thread of a queue that
  // has gone.
  void check_thread() {
    if (!thread || is_served_here(*thread)) return;
    thread = nullptr;
    raise_cancelled();
  }

  shared_thread_queue thread;  // where it goes on after a future, if not in a pool

 private:
  future_state* result_;
  std::unique_ptr<future_state, let_go_of_state> resumption_;
};

struct promise_base {
  static void* operator new(std::size_t size) {
    return allocate_frame(size, frame_alignment(size));
  }
  static void operator delete(void* frame) noexcept { free_frame(frame); }

  std::coroutine_handle<> awaiter;  // none for the outermost
  strand* chain = nullptr;
};

template <class Promise>
strand* strand_of(std::coroutine_handle<Promise> coroutine) noexcept {
  if constexpr (std::is_base_of_v<promise_base, Promise>) {
    return coroutine.promise().chain;
  } else {
    return nullptr;
  }
}

// Queues `Step` on `thread`, or else in `home`, once the inputs are ready. The strand may be gone
// when this returns.
template <class Step, std::size_t inputs, class... Parts>
void schedule_step(strand* chain, pool_id home, const shared_thread_queue& thread,
                   const std::array<link, inputs>& links, submit_options&& options,
                   source_line where, Parts&&... parts) {
  auto& step = detail::create<dependent_state<void, Step, std::array<link, inputs>>>(
      trigger::queued_after_all, links, std::forward<Parts>(parts)...);
  step.prepare(home, std::move(options), where);
  step.pin_to(thread);
  if (chain != nullptr) {
    step.hold();
    chain->set_resumption(&step);
  }
  step.attach();
  step.abandon();
}

struct resumption {
  static constexpr bool is_never_skipped = true;  // the coroutine finds out by itself, and throws

  explicit resumption(std::coroutine_handle<> suspended) noexcept : coroutine(suspended) {}
  void operator()(result_state<void>&) const noexcept { detail::drive(coroutine); }

  std::coroutine_handle<> coroutine;
};

}  // namespace filch::detail

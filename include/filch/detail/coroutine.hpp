// How coroutines pass control to each other, and suspend on the scheduler.
#pragma once

#include <array>
#include <coroutine>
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

 private:
  future_state* result_;
  std::unique_ptr<future_state, let_go_of_state> resumption_;
};

struct promise_base {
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

// Queues `Step` in `home` once the inputs are ready. The strand may be gone when this returns.
template <class Step, std::size_t inputs, class... Parts>
void schedule_step(strand* chain, pool_id home, const std::array<link, inputs>& links,
                   submit_options&& options, source_line where, Parts&&... parts) {
  auto& step = detail::create<dependent_state<void, Step, std::array<link, inputs>>>(
      trigger::queued_after_all, links, std::forward<Parts>(parts)...);
  step.prepare(home, std::move(options), where);
  if (chain != nullptr) {
    step.hold();
    chain->set_resumption(&step);
  }
  step.attach();
  step.abandon();
}

struct resumption {
  explicit resumption(std::coroutine_handle<> suspended) noexcept : coroutine(suspended) {}
  void operator()(result_state<void>&) const noexcept { detail::drive(coroutine); }

  std::coroutine_handle<> coroutine;
};

}  // namespace filch::detail

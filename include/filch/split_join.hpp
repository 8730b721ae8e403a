// A join in two calls, for bindings to other languages. C++ has no need of it: use `join`.
#pragma once

#include "filch/join.hpp"

namespace filch {

/// Lets code that C++ cannot inline call both branches of a join itself, so that only a stolen
/// branch is called through a pointer. After `begin` succeeds, run the first branch, and then call
/// `end` or `abandon`: once, on the same thread, and after those of any join that it began since.
class split_join : detail::job {
 public:
  /// `second` must not throw.
  split_join(void (*second)(void*), void* context) noexcept
      : job(&run_second), second_(second), context_(context) {}

  /// Offers the second branch. If this is false, as it is outside every join, call `join` instead.
  [[nodiscard]] FILCH_INLINE bool begin() noexcept {
    detail::fork_stack* const forks = detail::current_forks;
    if (forks == nullptr) return false;
    const detail::fork_stack::index at = forks->depth();
    if (at == forks->capacity()) return false;
    forks_ = forks;
    at_ = at;
    if (forks->push(at, *this) != 0) [[unlikely]] {
      detail::answer_signals(detail::signature_with<split_join>());
    }
    return true;
  }

  /// True if the second branch has been run, and has finished. Otherwise it is yours to run.
  [[nodiscard]] FILCH_INLINE bool end() noexcept {
    return !forks_->pop_private(at_) && detail::settle_fork(*forks_);
  }

  /// Waits for the second branch if it has started. Otherwise it never will.
  void abandon() noexcept {
    if (!forks_->pop_private(at_)) static_cast<void>(detail::await_if_stolen(*forks_));
  }

 private:
  static void run_second(job& self) noexcept {
    const auto& split = static_cast<split_join&>(self);
    split.second_(split.context_);
  }

  void (*second_)(void*);
  void* context_;
  detail::fork_stack* forks_;  // these two are set by `begin`
  detail::fork_stack::index at_;
};

}  // namespace filch

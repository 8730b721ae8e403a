// What a call left behind for another thread: a result or an exception.
#pragma once

#include <exception>
#include <new>
#include <type_traits>
#include <utility>
#include <variant>

#include "filch/detail/config.hpp"
#include "filch/detail/thread_cancellation.hpp"

namespace filch::detail {

// What calling an F returns. Only an lvalue reference stays a reference.
template <class F, class R = decltype(std::declval<F>()())>
using result_of = std::conditional_t<std::is_lvalue_reference_v<R>, R, std::remove_cvref_t<R>>;

template <class R>
using or_monostate = std::conditional_t<std::is_void_v<R>, std::monostate, R>;

template <class F>
using value_of = or_monostate<result_of<F>>;

template <class F>
FILCH_INLINE value_of<F> call(F&& callable) {
  if constexpr (std::is_void_v<result_of<F>>) {
    std::forward<F>(callable)();
    return {};
  } else {
    return std::forward<F>(callable)();
  }
}

// Starts out uninitialized, so that a fork which is never stolen pays nothing for it. Whoever
// knows that it was filled must then call `take` or `discard`, once.
template <class T>
class outcome {
 public:
  outcome() noexcept {}  // NOLINT(modernize-use-equals-default): that would be deleted
  ~outcome() {}          // NOLINT(modernize-use-equals-default)
  outcome(const outcome&) = delete;
  outcome& operator=(const outcome&) = delete;

  // Only the unwinding of a cancelled thread comes out of it, and leaves this empty.
  template <class F>
  void fill(F&& callable) {
    FILCH_TRY {
      ::new (static_cast<void*>(&held_)) holder{detail::call(std::forward<F>(callable))};
      failed_ = false;
    }
    FILCH_CATCH_ALL {
      let_thread_unwind();
      fail(std::current_exception());
    }
  }

  void fail(std::exception_ptr error) noexcept {
    ::new (static_cast<void*>(&error_)) std::exception_ptr(std::move(error));
    failed_ = true;
  }

  [[nodiscard]] const std::exception_ptr* failure() const noexcept {
    return failed_ ? &error_ : nullptr;
  }

  // As `take`, but it stays filled.
  const T& peek() const {
    if (failed_) std::rethrow_exception(error_);
    return held_.value;
  }

  T take() {
    const emptier empties{*this};
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Branch): it may be filled through a pointer
    if (failed_) std::rethrow_exception(error_);
    return std::forward<T>(held_.value);
  }

  void discard() noexcept {
    if (failed_) {
      error_.~exception_ptr();
    } else {
      held_.~holder();
    }
  }

 private:
  struct holder {
    T value;
  };
  struct emptier {
    outcome& self;
    ~emptier() { self.discard(); }
  };

  union {
    holder held_;
    std::exception_ptr error_;
  };
  bool failed_;
};

// Calls `callable` inside `wrapper`, a compiled function, and brings its result out.
template <class F, class Wrapper>
result_of<F> call_inside(Wrapper wrapper, F&& callable) {
  outcome<value_of<F>> result;
  wrapper([&] { result.fill(std::forward<F>(callable)); });
  return static_cast<result_of<F>>(result.take());
}

}  // namespace filch::detail

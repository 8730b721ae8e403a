// What a call left behind for another thread: a result or an exception.
#pragma once

#include <exception>
#include <new>
#include <type_traits>
#include <utility>
#include <variant>

#include "filch/detail/config.hpp"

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

  template <class F>
  void fill(F&& callable) noexcept {
    FILCH_TRY {
      ::new (static_cast<void*>(&box_)) box{detail::call(std::forward<F>(callable))};
      failed_ = false;
    }
    FILCH_CATCH_ALL { fail(std::current_exception()); }
  }

  void fail(std::exception_ptr error) noexcept {
    ::new (static_cast<void*>(&error_)) std::exception_ptr(std::move(error));
    failed_ = true;
  }

  [[nodiscard]] const std::exception_ptr* error() const noexcept {
    return failed_ ? &error_ : nullptr;
  }

  // As `take`, but it stays filled.
  const T& peek() const {
    if (failed_) std::rethrow_exception(error_);
    return box_.value;
  }

  T take() {
    const emptier empties{*this};
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Branch): it may be filled through a pointer
    if (failed_) std::rethrow_exception(error_);
    return std::forward<T>(box_.value);
  }

  void discard() noexcept {
    if (failed_) {
      error_.~exception_ptr();
    } else {
      box_.~box();
    }
  }

 private:
  struct box {
    T value;
  };
  struct emptier {
    outcome& self;
    ~emptier() { self.discard(); }
  };

  union {
    box box_;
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

// One sentence from the compiler for a callable that does not fit. Each call has a last overload
// that takes whatever the others do not, and fails a `static_assert`.
#pragma once

#include <type_traits>

#include "filch/detail/refusals.hpp"

namespace filch::detail {

// What such an overload returns. It passes for any result, so that no second error follows.
struct refused {
  template <class T>
  operator T() const;
  refused get() const;
  refused share() const;
  void wait() const;
  template <class... Args>
  refused then(Args&&...) const;
};

template <class>
using refused_for = refused;

template <class F>
concept storable = std::is_constructible_v<std::decay_t<F>, F>;

// For an argument that the call would keep a copy of.
template <class F>
constexpr void refuse_copy() noexcept {
  static_assert(storable<F>,
                "filch keeps a copy of this argument, and it cannot be copied: pass "
                "it with std::move, or a callable with std::ref");
}

template <class F>
constexpr refused refuse_task() noexcept {
  refuse_copy<F>();
  static_assert(!storable<F>,
                "a task must be a callable that takes no arguments: capture what it needs, as in "
                "[=] { return f(x); }");
  return {};
}

template <class... Fs>
constexpr refused refuse_call() noexcept {
  static_assert((std::is_invocable_v<Fs> && ...),
                "each callable given here must take no arguments: capture what it needs, as in "
                "[&] { return f(x); }");
  return {};
}

}  // namespace filch::detail

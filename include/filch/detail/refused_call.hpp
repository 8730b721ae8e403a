// One sentence from the compiler for a callable that does not fit. Each call has a last overload
// that takes whatever the others do not, and fails a `static_assert`.
#pragma once

#include <type_traits>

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

template <class F>
constexpr refused refuse_call() noexcept {
  static_assert(std::is_invocable_v<F>,
                "each callable given here must take no arguments: capture what it needs, as in "
                "[&] { return f(x); }");
  return {};
}

// The last overload of a free function takes these. A conversion to one is the worst of matches, so
// a function of the same name in the user's program still wins. The constructor makes the check.
struct wrong_task {
  template <class F>
  wrong_task(F&&) {  // NOLINT(bugprone-forwarding-reference-overload): it is never copied
    refuse_task<F>();
  }
};
struct checked_call {
  template <class F>
  checked_call(F&&) {  // NOLINT(bugprone-forwarding-reference-overload): likewise
    refuse_call<F>();
  }
};
struct any_argument {
  any_argument() = default;
  template <class T>
  any_argument(const T&) {}
};

}  // namespace filch::detail

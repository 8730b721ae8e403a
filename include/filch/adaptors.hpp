// Wrappers for the callables of loops and algorithms.
//
// All the threads of a loop call one object. The first two wrappers give each thread state of its
// own. The other two say that a call which the compiler warns about is meant.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "filch/detail/warnings.hpp"
#include "filch/per_thread.hpp"

namespace filch {
namespace detail {

// Calls this thread's own `Body`. A loop looks that up once for each chunk.
template <class Body>
class per_thread_body {
 public:
  template <class Make>
  per_thread_body(std::in_place_t, Make make)
      : bodies_(std::make_unique<per_thread<Body>>(std::move(make))) {}

  Body& body_for_this_thread() const { return bodies_->local(); }

  template <class... Args>
  std::invoke_result_t<Body&, Args...> operator()(Args&&... args) const {
    return std::invoke(body_for_this_thread(), std::forward<Args>(args)...);
  }

 private:
  std::unique_ptr<per_thread<Body>> bodies_;
};

template <class Scratch, class Body>
struct body_with_scratch {
  template <class... Args>
  std::invoke_result_t<Body&, Scratch&, Args...> operator()(Args&&... args) {
    return std::invoke(body, scratch, std::forward<Args>(args)...);
  }

  Scratch scratch;
  Body& body;
};

// An F that is called through a const reference, and raises no doubt of this kind. It cannot be
// copied, so a loop never copies it.
template <class F, doubt Settled>
class vouched {
  struct holder {
    F callable;
  };

 public:
  explicit vouched(F&& callable) : held_{std::forward<F>(callable)} {}
  vouched(vouched&&) = default;  // NOLINT(performance-noexcept-move-constructor): as F's is

  template <class... Args>
  std::invoke_result_t<F&, Args...> operator()(Args&&... args) const {
    return std::invoke(held_.callable, std::forward<Args>(args)...);
  }

 private:
  mutable holder held_;
};

template <class F>
inline constexpr bool may_narrow<vouched<F, doubt::narrow_total>> = true;

}  // namespace detail

/// A body that calls each thread's own copy of `body`, as OpenMP's `firstprivate` does. A thread
/// makes its copy at its first item. The copies last as long as the returned object.
template <class Body>
[[nodiscard]] auto copy_per_thread(Body body) {
  static_assert(std::is_copy_constructible_v<Body>,
                "copy_per_thread cannot copy this body: make its state with filch::with_scratch");
  return detail::per_thread_body<Body>(std::in_place, [original = std::move(body)] {
    if constexpr (std::is_copy_constructible_v<Body>) return original;
  });
}

/// A body that calls `body(scratch, arguments...)`, where `scratch` is the calling thread's own. A
/// thread gets it from `make()` at its first item. It lasts as long as the returned object, and
/// need not be movable. Several threads call `make` and `body` at once, so neither may be mutable.
template <class Make, class Body>
[[nodiscard]] auto with_scratch(Make make, Body body) {
  static_assert(std::is_invocable_v<const Make&>,
                "the first argument of with_scratch must make the scratch state, as in "
                "[] { return std::vector<int>(); }, and must not be mutable");
  using scratch = std::remove_cvref_t<std::invoke_result_t<const Make&>>;
  using bound = detail::body_with_scratch<scratch, const Body>;
  return detail::per_thread_body<bound>(std::in_place,
                                        [maker = std::move(make), shared = std::move(body)] {
                                          return bound{std::invoke(maker), shared};
                                        });
}

/// Says that several threads may call this one mutable callable at once. It refers to a named
/// callable, and keeps a temporary one.
template <class F>
[[nodiscard]] auto thread_safe(F&& callable) {
  return detail::vouched<F, detail::doubt::shared_state>(std::forward<F>(callable));
}

/// Says that the total which `combine` works on is meant to be narrower than the values.
template <class Combine>
[[nodiscard]] auto narrowing(Combine&& combine) {
  return detail::vouched<Combine, detail::doubt::narrow_total>(std::forward<Combine>(combine));
}

}  // namespace filch

// Fork and join.
#pragma once

#include <concepts>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "filch/detail/boxed.hpp"
#include "filch/detail/fork_stack.hpp"
#include "filch/detail/function_ref.hpp"
#include "filch/detail/outcome.hpp"
#include "filch/detail/refusals.hpp"
#include "filch/detail/source_line.hpp"
#include "filch/detail/wrong_call.hpp"

namespace filch {
namespace detail {

// Calls `retry` once this thread has a fork stack with room on it.
FILCH_API void prepare_fork(function_ref<> retry);
FILCH_API void answer_signals(const char* branch) noexcept;
// For a job that `pop_private` did not return. True if it has now been run: by a thief, or here so
// that a recording sees it end.
FILCH_API bool settle_fork(fork_stack& forks) noexcept;
// The same, for a job that is no longer wanted.
FILCH_API bool await_if_stolen(fork_stack& forks) noexcept;

// A small temporary travels by value, in registers. Any other callable stays where it is.
template <class F>
using branch = std::conditional_t<std::is_trivially_copy_constructible_v<F> &&
                                      std::is_trivially_destructible_v<F> && std::is_object_v<F> &&
                                      sizeof(std::decay_t<F>) <= 2 * sizeof(void*),
                                  F, F&&>;

template <class F>
struct forked_branch : job {
  explicit forked_branch(F&& branch) noexcept
      : job(&run_stolen), callable(std::forward<F>(branch)) {}

  static void run_stolen(job& self) noexcept {
    auto& forked = static_cast<forked_branch&>(self);
    forked.result.fill(std::forward<F>(forked.callable));
  }

  F callable;
  outcome<value_of<F>> result;
};

// Not a std::tuple, which is returned through memory however small it is. The member whose
// making may throw comes first: GCC 11 would not destroy one that was made before it.
template <class A, class B>
struct both {
  value_of<B> right;
  value_of<A> left;
};

template <class A, class B>
both<A, B> fork_join(A left, B right);

template <class A, class B>
FILCH_COLD both<A, B> fork_join_cold(A left, B right) {
  outcome<both<A, B>> results;
  detail::prepare_fork([&] {
    results.fill([&] { return fork_join<A, B>(std::forward<A>(left), std::forward<B>(right)); });
  });
  return results.take();
}

template <class A, class B>
FILCH_INLINE value_of<A> run_left(A&& left, forked_branch<B>& right, fork_stack& forks,
                                  fork_stack::index at) {
  FILCH_TRY { return detail::call(std::forward<A>(left)); }
  FILCH_CATCH_ALL {
    if (!forks.pop_private(at) && detail::await_if_stolen(forks)) right.result.discard();
    FILCH_RETHROW;
  }
}

// Kept out of line so that a recursive caller stays small and is inlined here instead. Its base
// case then costs no call, and each fork costs one.
template <class A, class B>
FILCH_NOINLINE both<A, B> fork_join(A left, B right) {
  fork_stack* const forks = current_forks;
  const fork_stack::index at = forks != nullptr ? forks->depth() : 0;
  if (forks == nullptr || at == forks->capacity()) [[unlikely]] {
    return fork_join_cold<A, B>(std::forward<A>(left), std::forward<B>(right));
  }
  forked_branch<B> forked(std::forward<B>(right));
  if (const std::uint32_t raised = forks->push(at, forked); raised != 0) [[unlikely]] {
    if (raised != fork_stack::tracing || !forks->passes_untimed()) {
      detail::answer_signals(signature_with<A>());
    }
  }
  value_of<A> first = run_left<A, B>(std::forward<A>(left), forked, *forks, at);
  if (!forks->pop_private(at) && detail::settle_fork(*forks)) [[unlikely]] {
    return {forked.result.take(), std::forward<value_of<A>>(first)};
  }
  return {detail::call(std::forward<B>(forked.callable)), std::forward<value_of<A>>(first)};
}

// The same branch, with its result boxed if that is large.
template <class F>
decltype(auto) boxing(F&& callable) {
  if constexpr (large<value_of<F>>) {
    return [&callable] {
      return detail::hold<value_of<F>>([&] { return std::forward<F>(callable)(); });
    };
  } else {
    return std::forward<F>(callable);
  }
}

}  // namespace detail

/// Runs the branches, in parallel if a worker is free, and returns a tuple of their results. A
/// `void` result is `std::monostate`. The calling thread runs the first branch.
///
/// If a branch throws, those to its right that have not started never run. Once the others have
/// finished, the leftmost exception is rethrown.
template <std::invocable A, std::invocable B, std::invocable... Rest>
FILCH_INLINE auto join(A&& first, B&& second, Rest&&... rest)
    -> std::tuple<detail::value_of<A>, detail::value_of<B>, detail::value_of<Rest>...> {
  using left = detail::value_of<A>;
  detail::refuse_coroutine<left>();
  if constexpr (detail::large<left> || detail::large<detail::value_of<B>> ||
                (detail::large<detail::value_of<Rest>> || ...)) {
    const auto unbox = []<class... Held>(Held&&... results) {
      return std::tuple<left, detail::value_of<B>, detail::value_of<Rest>...>(
          detail::contents(std::forward<Held>(results))...);
    };
    return std::apply(unbox, filch::join(detail::boxing(std::forward<A>(first)),
                                         detail::boxing(std::forward<B>(second)),
                                         detail::boxing(std::forward<Rest>(rest))...));
  } else if constexpr (sizeof...(Rest) == 0) {
    detail::refuse_coroutine<detail::value_of<B>>();
    auto results = detail::fork_join<detail::branch<A>, detail::branch<B>>(std::forward<A>(first),
                                                                           std::forward<B>(second));
    return {std::forward<left>(results.left), std::forward<detail::value_of<B>>(results.right)};
  } else {
    auto results = filch::join(std::forward<A>(first), [&] {
      return filch::join(std::forward<B>(second), std::forward<Rest>(rest)...);
    });
    return std::tuple_cat(std::tuple<left>(std::forward<left>(std::get<0>(results))),
                          std::move(std::get<1>(results)));
  }
}

template <int = 0>
std::tuple<detail::any_result, detail::any_result> join(detail::wrong_callable,
                                                        detail::any_argument);
template <int = 0>
std::tuple<detail::any_result, detail::any_result, detail::any_result> join(detail::wrong_callable,
                                                                            detail::any_argument,
                                                                            detail::any_argument);
template <int = 0>
std::tuple<detail::any_result, detail::any_result, detail::any_result, detail::any_result> join(
    detail::wrong_callable, detail::any_argument, detail::any_argument, detail::any_argument);

}  // namespace filch

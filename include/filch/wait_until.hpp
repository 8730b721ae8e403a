// Waiting for a condition that another running thread is about to make true.
#pragma once

#include <concepts>

#include "filch/detail/config.hpp"
#include "filch/detail/function_ref.hpp"

namespace filch {
namespace detail {

FILCH_API void await_condition(const void* key, function_ref<bool&> check);

}  // namespace detail

/// Calls `is_done` until it returns true, and not again after that. In between it spins briefly,
/// then yields its core, then sleeps as if inside `blocking`. It runs no other work.
///
/// `is_done` reads atomics, in any memory order. Whoever makes it true must then call `notify_all`
/// with the same `key`: any address, which is never read.
template <std::predicate Condition>
void wait_until(const void* key, Condition&& is_done) {
  if (!is_done()) detail::await_condition(key, [&](bool& result) { result = is_done(); });
}

/// Has every thread that sleeps on `key` check its condition again. With no sleeper it makes no
/// system call. The object at `key` may be gone already.
FILCH_API void notify_all(const void* key) noexcept;

}  // namespace filch

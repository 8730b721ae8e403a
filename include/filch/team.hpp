// An exact number of threads that run at once, and are the same threads in every call.
#pragma once

#include <concepts>
#include <cstddef>

#include "filch/count.hpp"
#include "filch/detail/config.hpp"
#include "filch/detail/function_ref.hpp"
#include "filch/detail/refusals.hpp"
#include "filch/detail/source_line.hpp"

namespace filch {
namespace detail {
class team_state;
}

struct team_options {
  /// Bytes of stack for each member's thread, if that is more than the pool asks for.
  count stack_size{};
};

/// Member 0 is whichever thread makes the call. For each other member the pool starts a thread,
/// which does nothing else until the team is destroyed. So a member's thread-locals last from call
/// to call, and a busy pool never makes the team smaller or late. Members that are awake count
/// against the pool's size. Between calls they sleep.
///
/// A team takes one call at a time, and none once its pool's destructor has begun. Members keep
/// their own priority and floating-point mode. Their thread-locals may outlast the team, but not
/// the pool.
class FILCH_API team {
 public:
  /// In the current pool. A bounded one refuses, with `std::logic_error`.
  explicit team(team_options options = {});
  ~team();
  /// Between calls. The old team can then only be destroyed.
  team(team&&) noexcept;
  team& operator=(team&&) = delete;

  /// Starts the threads for a call of this size. Returns the size that such a call will have, which
  /// is less only if the system refuses threads or the pool has `max_pool_size` of them.
  std::size_t reserve(count size);

  /// Calls `body(index, size)` on each member, and returns when all have returned. The first
  /// exception is then rethrown.
  template <class Body>
    requires std::invocable<Body&, std::size_t, std::size_t>
  void run(count size, Body&& body, detail::source_line where = detail::source_line::here()) {
    detail::refuse_coroutine<std::invoke_result_t<Body&, std::size_t, std::size_t>>();
    const auto call = [&](std::size_t index, std::size_t all) {
      static_cast<void>(body(index, all));
    };
    start(size, call, where);
    run_own_part();
    finish();
  }

  /// Borrows a const callable, which must live until the call has ended.
  using body_ref = detail::function_ref<std::size_t, std::size_t>;

  /// `run` in two halves, between which the caller does its own part. Both are called on one
  /// thread, and nest with its other calls as a scope would. `start` returns the size.
  std::size_t start(count size, body_ref body,
                    detail::source_line where = detail::source_line::here());
  void finish();

  /// For a member inside a call: once its own part is done, every member calls `sequel` too, even
  /// one that is done already. Only the first request in a call counts.
  void follow_with(body_ref sequel) noexcept;

  template <class Temporary>
  void start(count size, const Temporary&& body) = delete;
  template <class Temporary>
  void follow_with(const Temporary&& sequel) = delete;

 private:
  void run_own_part() noexcept;

  detail::team_state* state_;  // owned, but abandoned by `exit` in a call and by a forked child
};

}  // namespace filch

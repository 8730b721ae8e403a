// What the threads of one sort share: whether to go on, and whether to fork.
#pragma once

#include <atomic>
#include <bit>
#include <chrono>
#include <cstddef>
#include <exception>
#include <iterator>
#include <stop_token>
#include <string_view>

#include "filch/detail/seam.hpp"
#include "filch/detail/thread_cancellation.hpp"
#include "filch/errors.hpp"
#include "filch/join.hpp"
#include "filch/parallel_for.hpp"
#include "filch/priority.hpp"

namespace filch::detail {

// An exception does not unwind a sort. It halts it, as a stop does, and each step then does only
// what it must to leave every element in the range.
class sort_run {
 public:
  sort_run(std::ptrdiff_t size, const std::stop_token& stop, std::string_view name,
           source_line where) noexcept
      : stop_(stop), name_(name), where_(where), sharing_(size >= always_shared) {}

  // Once true it stays true. Relaxed: `error_` is read only after every fork has been joined.
  [[nodiscard]] bool halted() const noexcept {
    return failed_.load(relaxed) || stop_.stop_requested();
  }

  // Keeps the exception being handled, if it is the first.
  void fail() noexcept {
    if (!failed_.exchange(true, relaxed)) error_ = std::current_exception();
  }

  template <class Step>
  void guard(const Step& step) noexcept {
    FILCH_TRY { step(); }
    FILCH_CATCH_ALL { fail(); }
  }

  // Runs both sides, whatever happens. They must not throw.
  template <class Left, class Right>
  void fork(const Left& left, const Right& right) noexcept {
    bool done = false;
    if (sharing_ || has_proved_long()) {
      filch::give_way();
      // `join` itself throws only for lack of memory, before either side has started.
      guard([&] {
        filch::join(left, right);
        done = true;
      });
    }
    if (done) return;
    left();
    right();
  }

  // A loop over slices of [0, size), under the sort's name.
  template <class Body>
  void for_slices(std::ptrdiff_t size, const Body& body, std::ptrdiff_t grain = 1) const {
    filch::parallel_for_slices(0, size, body, {.grain = grain, .name = name_}, where_);
  }

  // A loop over the elements of `steps`, for as long as the run has not halted.
  template <class Steps, class Body>
  void for_each(Steps& steps, const Body& body) const {
    for_slices(std::ssize(steps), [&](std::ptrdiff_t begin, std::ptrdiff_t end) {
      for (; begin < end && !halted(); ++begin) body(steps.begin()[begin]);
    });
  }

  // Throws unless the sort ran to its end.
  void throw_if_unfinished() const {
    if (error_) std::rethrow_exception(error_);
    if (halted()) raise_cancelled();
  }

 private:
  using clock = std::chrono::steady_clock;

  // The first fork may wake a thread, which costs more than a short sort does. So a sort of few
  // elements starts alone, until it has run for as long as the woken thread takes to arrive.
  static constexpr std::ptrdiff_t always_shared = 8192;
  static constexpr std::chrono::microseconds time_alone{50};

  // Only the caller comes here, since nothing has been forked yet.
  bool has_proved_long() noexcept {
    if (std::has_single_bit(++forks_declined_)) sharing_ = clock::now() - start_ >= time_alone;
    return sharing_;
  }

  const std::stop_token& stop_;
  const std::string_view name_;
  const source_line where_;
  std::atomic<bool> failed_{false};
  bool sharing_;
  unsigned forks_declined_ = 0;
  const clock::time_point start_ = clock::now();
  std::exception_ptr error_;
  const no_thread_cancellation whole_;  // that would unwind it
};

}  // namespace filch::detail

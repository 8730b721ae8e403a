// One thread's waits for locks and holds of them.
//
// The lock may be the allocator's own. So only `open` allocates, and the recorder collects what has
// gathered here at its next hook.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "trace/limits.hpp"
#include "trace/log.hpp"

namespace filch::detail::trace {

class lock_book {
 public:
  // It keeps its totals in the log.
  explicit lock_book(thread_log& log) noexcept : log_(log) {}

  void open();
  void close();  // gives back the room that it has not used
  [[nodiscard]] bool is_open() const noexcept { return !index_.empty(); }

  // `use` has its address, its kind, and its site or its caller.
  void want(const lock_use& use) noexcept;

  // Waits and holds are listed from the length `listed`. One hold that began before `last_hook` has
  // had other work inside it, and is no part of the brief holds.
  void note(lock_step what, const void* lock, nanoseconds listed, nanoseconds last_hook) noexcept;

  // ---- For the recorder to take.

  nanoseconds waited = 0;
  nanoseconds brief_holds = 0;
  row most_held = none;  // the use that has more than half of the recent brief holds, if any has
  std::vector<lock_span> spans;

 private:
  struct claim {
    const void* lock = nullptr;
    row use = none;
    nanoseconds since = 0;
    unsigned depth = 0;  // of a recursive mutex
  };

  [[nodiscard]] row find(lock_use wanted) noexcept;
  [[nodiscard]] claim* holding(const void* lock) noexcept;
  [[nodiscard]] bool list(const lock_span& span, nanoseconds least) noexcept;
  void end_wait(nanoseconds now, nanoseconds listed) noexcept;
  void release(claim& held, nanoseconds listed, nanoseconds last_hook) noexcept;

  thread_log& log_;
  std::vector<row> index_;  // of the log's uses, by hash
  claim wanted_;            // `since` is 0 unless the thread is waiting
  std::array<claim, limits::held_locks> held_{};
  std::size_t held_count_ = 0;
  nanoseconds lead_ = 0;  // of `most_held`
};

}  // namespace filch::detail::trace

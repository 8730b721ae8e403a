// A mutex whose waits and holds appear in profiles.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "filch/detail/config.hpp"
#include "filch/detail/owned_text.hpp"
#include "filch/detail/source_line.hpp"

namespace filch {

/// Used as `std::mutex` is. The name is copied; without one, the mutex is known by the source line
/// that made it.
///
/// A thread that waits for it keeps its slot in the pool, since a spare would most likely wait too.
/// Only when one hold has kept it waiting for 100 ms does it lend the slot, in case the holder
/// needs work that is still queued.
class FILCH_API mutex {
 public:
  mutex(detail::source_line where = detail::source_line::here())  // NOLINT(*-explicit-*)
      : mutex({}, where) {}
  explicit mutex(std::string_view name, detail::source_line where = detail::source_line::here());
  ~mutex();

  mutex(const mutex&) = delete;
  mutex& operator=(const mutex&) = delete;

  void lock();
  [[nodiscard]] bool try_lock() noexcept;
  void unlock() noexcept;

  [[nodiscard]] std::string_view name() const noexcept { return name_.view(); }

 private:
  void wait();

  std::timed_mutex inner_;
  std::atomic<std::uint32_t> holds_{0};  // only shows waiters that the mutex changes hands

  const detail::owned_text name_;
  const detail::source_line where_;
  void* const in_tracy_;
};

}  // namespace filch

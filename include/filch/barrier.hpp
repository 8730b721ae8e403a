// A meeting point for threads that run at once, as those of a `team` or `for_each_thread` do.
#pragma once

#include <cstddef>

#include "filch/count.hpp"
#include "filch/detail/arrivals.hpp"

namespace filch {

/// No thread passes until all `size` have arrived, and each then sees what the others wrote before.
/// It can be used again at once, and destroyed when every wait has returned. Waiting is as in
/// `wait_until`.
class FILCH_API barrier {
 public:
  using phase = detail::arrivals::phase;

  /// Throws `std::invalid_argument` unless `size` is from 1 to `max_pool_size`.
  explicit barrier(count size);

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Each thread gives an index of its own. One that is not below the size is refused.
  void arrive_and_wait(count index) { wait(arrive(index)); }

  /// For a thread with other things to do meanwhile. It must not arrive again until the phase has
  /// passed. The last to arrive calls `notify_all(key())`.
  [[nodiscard]] phase arrive(count index);
  [[nodiscard]] bool has_passed(phase joined) const noexcept {
    return arrivals_.has_passed(joined);
  }
  void wait(phase joined) const;
  [[nodiscard]] const void* key() const noexcept { return &arrivals_; }

 private:
  detail::arrivals arrivals_;
  std::size_t size_;
};

}  // namespace filch

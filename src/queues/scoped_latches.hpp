// Latches that tell which scope cannot finish before their tasks have. A waiter that needs the
// scope may then run those tasks, as it may run the scope's forks.
//
// A thief sees only the address of a task's latch, and that may be stale. So these lie in one array
// that lasts as long as the pool. If its steal succeeds, the latch was in use throughout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "queues/scope.hpp"

namespace filch::detail {

class scoped_latches {
  struct alignas(line_pair) place {
    latch pending{0};
    atomic<const scope*> origin{nullptr};  // null while it is free
  };

 public:
  explicit scoped_latches(std::size_t threads) : places_(threads * places_per_thread) {}

  // An open latch, or null if too many are in use near this thread's. Then use any other.
  [[nodiscard]] latch* take(const scope& origin, std::size_t thread) noexcept {
    for (std::size_t step = 0; step < places_per_thread; ++step) {
      place& each = places_[(thread * places_per_thread + step) % places_.size()];
      const scope* none = each.origin.load(relaxed);
      // Acquires the latch from `give_back`. Releases a new scope to a stale reader in `origin_of`.
      if (none == nullptr && each.origin.compare_exchange_strong(none, &origin, acq_rel, relaxed)) {
        return std::construct_at(&each.pending, 0);
      }
    }
    return nullptr;
  }

  void give_back(const latch& taken) noexcept {
    places_[position_of(&taken)].origin.store(nullptr, release);
  }

  // Null for a latch that is not one of these.
  [[nodiscard]] const scope* origin_of(const latch* goal) const noexcept {
    const std::size_t position = position_of(goal);
    return position < places_.size() ? places_[position].origin.load(acquire) : nullptr;
  }

 private:
  static constexpr std::size_t places_per_thread = 32;

  [[nodiscard]] std::size_t position_of(const latch* goal) const noexcept {
    const auto first = reinterpret_cast<std::uintptr_t>(places_.data());
    return (reinterpret_cast<std::uintptr_t>(goal) - first) / sizeof(place);
  }

  std::vector<place> places_;
};

}  // namespace filch::detail

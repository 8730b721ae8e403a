// Where a pipeline's items wait without a thread. docs/internals/flow.md has the proofs.
//
// At each, one of two threads goes on with the item: the one that brought it, or the one that made
// way for it. Each releases what it did to the other.
#pragma once

#include <cstdint>
#include <utility>

#include "filch/detail/seam.hpp"

namespace filch::detail {

// An item's turn at an ordered stage. Two events come, once each: the item arrives, and the item
// before it leaves the stage.
class turn {
 public:
  // True for the second to come. The first must not touch the item again.
  [[nodiscard]] bool arrive() noexcept { return one_has_come_.load(acquire) || make_way(); }
  [[nodiscard]] bool make_way() noexcept { return one_has_come_.exchange(true, acq_rel); }

  // As `make_way`, for a thread that has the item, which therefore has not arrived.
  void open() noexcept { one_has_come_.store(true, relaxed); }

  // Once both have come: for the next item in the same memory.
  void reset() noexcept { one_has_come_.store(false, relaxed); }

 private:
  atomic<bool> one_has_come_{false};
};

// Admits one item at a time, in order of arrival. Items are linked through their member `behind`.
template <class Item>
class turnstile {
 public:
  // False if the item must wait, and now belongs to whoever gets it from `leave`.
  [[nodiscard]] bool enter(Item& item) noexcept {
    void* seen = nullptr;
    for (;;) {
      if (seen == nullptr) {
        if (state_.compare_exchange_strong(seen, this, acquire, relaxed)) return true;
      } else {
        item.behind = seen == this ? nullptr : static_cast<Item*>(seen);
        if (state_.compare_exchange_strong(seen, &item, release, relaxed)) return false;
      }
    }
  }

  // The item that is admitted in the leaver's place, if any waits.
  [[nodiscard]] Item* leave() noexcept {
    if (line_ == nullptr) {
      void* alone = this;
      if (state_.compare_exchange_strong(alone, nullptr, release, relaxed)) return nullptr;
      auto* newest = static_cast<Item*>(state_.exchange(this, acquire));
      do {
        Item* const older = std::exchange(newest->behind, line_);
        line_ = std::exchange(newest, older);
      } while (newest != nullptr);
    }
    return std::exchange(line_, line_->behind);
  }

 private:
  // Null if free, `this` if held, or else held and the newest of the items that have come since.
  alignas(line_pair) atomic<void*> state_{nullptr};
  Item* line_ = nullptr;  // oldest first; it belongs to the holder
};

// Where the source lies between its calls, for any thread that has finished an item to take. One
// task, the invitation, stands for it in the deques, and may stay there while it comes and goes.
//
// Invariant: while the source lies here, the invitation is queued, or is about to be queued or
// answered.
class shelf {
 public:
  // True if the caller must queue the invitation. It acquires that from the last `answer`.
  [[nodiscard]] bool put() noexcept { return state_.exchange(full, acq_rel) == empty; }

  // These are true if the caller now has the source, which they acquire from `put`.
  [[nodiscard]] bool take() noexcept {
    state seen = full;
    return state_.compare_exchange_strong(seen, invited, acquire, relaxed);
  }
  [[nodiscard]] bool answer() noexcept { return state_.exchange(empty, acq_rel) == full; }

 private:
  enum state : std::uint8_t { empty, invited, full };
  atomic<state> state_{empty};
};

// The right to call the source once more. An item returns its permit when it is gone.
class permits {
 public:
  explicit permits(std::uint64_t count) noexcept : kept_(count) {}

  // For the thread that has the source. False if there is none: the source then belongs to whoever
  // next calls `give_back`.
  [[nodiscard]] bool take() noexcept {
    if (kept_ == 0) return returned_.fetch_sub(1, acq_rel) > 0;
    --kept_;
    return true;
  }

  // As `give_back`, for a thread that has the source.
  void keep() noexcept { ++kept_; }

  // True if the source was waiting. The permit is then its own.
  [[nodiscard]] bool give_back() noexcept { return returned_.fetch_add(1, acq_rel) < 0; }

 private:
  std::uint64_t kept_;  // belongs to the thread that has the source
  atomic<std::int64_t> returned_{0};
};

}  // namespace filch::detail

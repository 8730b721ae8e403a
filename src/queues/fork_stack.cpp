#include "filch/detail/fork_stack.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "queues/shared_fence.hpp"

namespace filch::detail {

constinit thread_local fork_stack* current_forks = nullptr;

struct fork_stack::array {
  explicit array(index capacity) : cells(capacity) {}

  std::vector<cell> cells;
  std::unique_ptr<array> outgrown;
};

fork_stack::fork_stack(index capacity) : capacity_(capacity), arrays_(new array(capacity)) {
  own_cells_ = arrays_->cells.data();
  cells_.store(own_cells_, relaxed);
}

fork_stack::~fork_stack() { delete arrays_; }

bool fork_stack::grow() noexcept {
  if (capacity_ == max_depth) return false;
  const index capacity = std::min(2 * capacity_, max_depth);
  array* bigger = nullptr;
  FILCH_TRY { bigger = new array(capacity); }
  FILCH_CATCH_ALL { return false; }
  for (index i = 0; i < capacity_; ++i) {
    bigger->cells[i].work.store(own_cells_[i].work.load(relaxed), relaxed);
    bigger->cells[i].origin.store(own_cells_[i].origin.load(relaxed), relaxed);
  }
  bigger->outgrown.reset(arrays_);
  arrays_ = bigger;
  capacity_ = capacity;
  own_cells_ = bigger->cells.data();
  cells_.store(own_cells_, release);  // to `oldest`
  return true;
}

std::uint64_t fork_stack::view::moved_to(index new_top, index new_split,
                                         bool force) const noexcept {
  return std::uint64_t{new_split} << split_shift | ((word_ + tag_one) & tag_mask) |
         (force ? forcing_bit : 0) | new_top;
}

// Both of the owner's changes also end a force in progress, whose thief then loses its CAS. They
// release the jobs left public to `look`.

bool fork_stack::reclaim() noexcept {
  const index at = depth();
  view seen{ends_.load(relaxed)};
  while (!ends_.compare_exchange_weak(
      seen.word_, seen.moved_to(std::min(seen.top(), at), std::min(seen.split(), at)), acq_rel,
      relaxed)) {
  }
  return seen.top() <= at;
}

void fork_stack::publish() noexcept {
  const index bottom = depth();
  view seen{ends_.load(relaxed)};
  while ((seen.split() != bottom || seen.forcing()) &&
         !ends_.compare_exchange_weak(seen.word_, seen.moved_to(seen.top(), bottom), release,
                                      relaxed)) {
  }
}

// Raising is seq_cst for the sake of `alarm`, and a fence follows its lowering: see
// sleep/work_board.hpp.

void fork_stack::lower(std::uint32_t signal) noexcept { signals_.fetch_and(~signal, relaxed); }

bool fork_stack::raise(std::uint32_t signal) noexcept {
  return !is_raised(signal) && (signals_.fetch_or(signal, seq_cst) & signal) == 0;
}

bool fork_stack::is_raised(std::uint32_t signal) const noexcept {
  return (signals_.load(seq_cst) & signal) != 0;
}

fork_stack::fork fork_stack::oldest(view seen) const noexcept {
  const cell& entry = cells_.load(acquire)[seen.top()];
  return {entry.work.load(relaxed), entry.origin.load(acquire)};
}

// Releases to `reclaim` the reads of the cell and of its scopes, which the owner then reuses.
bool fork_stack::steal(view seen) noexcept {
  return ends_.compare_exchange_strong(seen.word_, seen.word_ + 1, release, relaxed);
}

void fork_stack::force(view seen, shared_fence& fence) noexcept {
  const index top = seen.top();
  const index goal = seen.forcing() ? seen.split() : bottom_.load(relaxed);  // checked below
  if (goal <= top) return;

  // From here an owner that pops below `goal` takes the slow path, once it sees this word.
  // Another thief's claim is finished, not replaced: two thieves could undo each other for ever.
  view claim = seen.forcing() ? seen : view{seen.moved_to(top, goal, true)};
  if (!seen.forcing() && !ends_.compare_exchange_strong(seen.word_, claim.word_, relaxed)) return;

  // A pop that missed the claim has lowered `bottom` where this load sees it. The load acquires
  // the jobs from `push`, and the CAS hands them on to `look`.
  const index split = fence.run() ? std::clamp(bottom_.load(acquire), top, goal) : top;
  ends_.compare_exchange_strong(claim.word_, claim.moved_to(top, split), release, relaxed);
}

}  // namespace filch::detail

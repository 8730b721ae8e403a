// A lock-free, growable Chase-Lev deque whose thieves may take a batch with one CAS.
// docs/internals/scheduler.md has the proof.
//
// Invariant: the owner takes an item either out of reach of every thief that could still win its
// CAS, or after advancing the tag in `top_`, which makes them all lose.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "filch/count.hpp"
#include "filch/detail/seam.hpp"
#include "filch/errors.hpp"

namespace filch {
namespace detail {
class task_queue;
}

/// One thread, the owner, pushes and pops at the newest end. Any thread may steal at the oldest.
template <class T>
  requires std::is_trivially_copyable_v<T>
class work_stealing_deque {
 public:
  using value_type = T;

  /// The most that one `steal_half` takes.
  static constexpr std::size_t max_batch = 32;
  /// The most that the deque holds.
  static constexpr std::size_t max_capacity = std::size_t{1} << 30;

  work_stealing_deque() : work_stealing_deque(2 * max_batch) {}

  /// Room for at least `initial_capacity` items. The deque grows as needed and never shrinks.
  explicit work_stealing_deque(count initial_capacity)
      : own_ring_(make_ring(initial_capacity)), ring_(own_ring_.get()) {}

  /// Owner only. If growing fails, it throws and the deque is unchanged.
  FILCH_INLINE void push(const T& item) {
    reserve_one();
    const index bottom = bottom_.load(detail::relaxed);
    own_ring_->write(bottom, item);
    bottom_.store(bottom + 1, detail::release);  // the item, to thieves
  }

  /// Owner only. The newest item, or nothing if the deque is empty.
  [[nodiscard]] FILCH_INLINE std::optional<T> pop() noexcept {
    const index bottom = bottom_.load(detail::relaxed);
    const index top = index_in(top_.load(detail::relaxed));
    if (bottom == top) return std::nullopt;
    if (distance(peak_, bottom) > 0) peak_ = bottom;

    const index newest = bottom - 1;
    if (out_of_reach(newest, top)) {
      // Against the two loads in `take`: a thief sees this store, or the load sees its top.
      bottom_.store(newest, detail::seq_cst);
      if (out_of_reach(newest, index_in(top_.load(detail::seq_cst)))) {
        return own_ring_->read(newest);
      }
    } else {
      bottom_.store(newest, detail::release);  // the items below, to a thief that reads this
    }
    // A thief that read `top_` before this fails its CAS. One that reads it later sees the store.
    const index settled = index_in(top_.fetch_add(tag_one, detail::acq_rel));
    peak_ = newest;
    if (distance(settled, newest) >= 0) return own_ring_->read(newest);
    bottom_.store(bottom, detail::relaxed);  // empty: there is nothing to release
    return std::nullopt;
  }

  /// The oldest item, or nothing if the deque is empty.
  [[nodiscard]] std::optional<T> steal() noexcept {
    return steal_if([](const T&) { return true; });
  }

  /// The oldest item, if there is one and `wanted` accepts it. `wanted` may also be shown an item
  /// that was just taken or is half overwritten, so it must not follow pointers in it.
  template <class Predicate>
  [[nodiscard]] std::optional<T> steal_if(Predicate wanted) {
    std::optional<T> item;
    const std::size_t taken =
        take(1, [&](std::size_t, const T& oldest) { return wanted(item.emplace(oldest)); });
    return taken == 0 ? std::nullopt : item;
  }

  /// Takes the older half, rounded up, but no more than `max_batch` or than fits in `out`.
  /// Returns how many it wrote, oldest first. The rest of `out` may be overwritten too.
  [[nodiscard]] std::size_t steal_half(std::span<T> out) noexcept {
    return take(out.size(), [&](std::size_t position, const T& item) {
      out[position] = item;
      return true;
    });
  }

  /// A copy of the item `position` places from the oldest, left in the deque. While other threads
  /// use the deque it is only a hint, as for `steal_if`.
  [[nodiscard]] std::optional<T> peek(std::size_t position) const noexcept {
    const index top = index_in(top_.load(detail::relaxed));
    if (position >= size_from(top, bottom_.load(detail::relaxed))) return std::nullopt;
    return ring_.load(detail::acquire)->read(top + static_cast<index>(position));
  }

  /// Owner only. A copy of the item that `pop` would return, unless a thief takes it first.
  [[nodiscard]] FILCH_INLINE std::optional<T> peek_newest() const noexcept {
    if (empty()) return std::nullopt;
    return own_ring_->read(bottom_.load(detail::relaxed) - 1);
  }

  /// Exact only while no other thread uses the deque.
  [[nodiscard]] std::size_t size() const noexcept {
    const index top = index_in(top_.load(detail::relaxed));
    return size_from(top, bottom_.load(detail::relaxed));
  }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  /// Owner only. Makes room for `size` items in all, so that pushing up to that many cannot throw.
  void reserve(count size) {
    if (size.negative() || size.value() > capacity()) move_to(make_ring(size));
  }

  /// Owner only. Makes room for one more item, so that the next `push` cannot throw.
  void reserve_one() {
    if (bottom_.load(detail::relaxed) - top_seen_ > own_ring_->mask) [[unlikely]] {
      make_room();
    }
  }

  /// Owner only.
  [[nodiscard]] std::size_t capacity() const noexcept { return std::size_t{own_ring_->mask} + 1; }

 private:
  friend class detail::task_queue;

  // Indices wrap. `top_` holds an index in its low half and a tag in its high half.
  using index = std::uint32_t;
  static constexpr std::uint64_t tag_one = std::uint64_t{1} << 32;

  // A thief may read a cell while the owner rewrites it, so cells are atomic words. The thief's
  // CAS then fails and the torn value is dropped.
  struct ring {
    using word = std::uintptr_t;
    using bytes = std::array<unsigned char, sizeof(T)>;
    static constexpr std::size_t words = (sizeof(bytes) + sizeof(word) - 1) / sizeof(word);

    explicit ring(std::size_t size) : mask(static_cast<index>(size - 1)), cells(size * words) {}

    void write(index at, const T& item) noexcept {
      std::array<word, words> image{};
      std::memcpy(image.data(), static_cast<const void*>(std::addressof(item)), sizeof(bytes));
      auto* cell = &cells[(at & mask) * words];
      for (std::size_t i = 0; i < words; ++i) cell[i].store(image[i], detail::relaxed);
    }

    [[nodiscard]] FILCH_INLINE T read(index at) const noexcept {
      std::array<word, words> image;
      const auto* cell = &cells[(at & mask) * words];
      for (std::size_t i = 0; i < words; ++i) image[i] = cell[i].load(detail::relaxed);
      bytes exact;
      std::memcpy(exact.data(), image.data(), sizeof(bytes));
      return std::bit_cast<T>(exact);
    }

    index mask;
    std::vector<detail::atomic<word>> cells;
    std::unique_ptr<ring> outgrown;  // a thief may still be reading it
  };

  static std::unique_ptr<ring> make_ring(count size) {
    if (size.negative() || size.value() > max_capacity) {
      detail::raise_invalid_argument("a work_stealing_deque holds from 0 to 2^30 items");
    }
    return std::make_unique<ring>(std::bit_ceil(static_cast<std::size_t>(size.value())));
  }

  static index index_in(std::uint64_t word) noexcept { return static_cast<index>(word); }
  static std::int32_t distance(index from, index to) noexcept {
    return static_cast<std::int32_t>(to - from);
  }
  static std::size_t size_from(index top, index bottom) noexcept {
    return distance(top, bottom) > 0 ? bottom - top : 0;
  }
  static std::size_t batch_of(std::size_t size) noexcept {
    return size < 2 * max_batch ? (size + 1) / 2 : max_batch;
  }

  // No thief that could still win has seen a bottom above `peak_`, which bounds its batch.
  [[nodiscard]] bool out_of_reach(index item, index top) const noexcept {
    return distance(top, item) > 0 && item - top >= batch_of(peak_ - top);
  }

  // ---- For the scheduler, as owner: items by position. The newest is at `end() - 1`.

  [[nodiscard]] index end() const noexcept { return bottom_.load(detail::relaxed); }
  [[nodiscard]] T at(index position) const noexcept { return own_ring_->read(position); }

  // Takes one item, unless a thief has, and moves the newest into the gap. To thieves this is the
  // slow path of `pop`, for every item down to that one, and then pushes of the rest.
  [[nodiscard]] std::optional<T> remove(index position) noexcept {
    const index bottom = end();
    bottom_.store(position, detail::release);
    const index settled = index_in(top_.fetch_add(tag_one, detail::acq_rel));
    peak_ = position;
    std::optional<T> item;
    if (distance(settled, position) >= 0) {
      item = at(position);
      own_ring_->write(position, at(bottom - 1));
    }
    bottom_.store(item ? bottom - 1 : bottom, detail::release);  // the items, to thieves
    return item;
  }

  template <class Visit>
  std::size_t take(std::size_t limit, Visit visit, bool retries = true) {
    do {
      std::uint64_t word = top_.load(detail::seq_cst);  // partners: both paths of `pop`
      const index top = index_in(word);
      const std::size_t half = batch_of(size_from(top, bottom_.load(detail::seq_cst)));
      const auto batch = static_cast<index>(half < limit ? half : limit);
      if (batch == 0) return 0;
      const ring& items = *ring_.load(detail::acquire);  // from `move_to`
      for (index i = 0; i < batch; ++i) {
        if (!visit(i, items.read(top + i))) return 0;
      }
      // Releases the cells just read to `make_room`, after which the owner reuses them.
      const std::uint64_t moved = word - top + index{top + batch};
      if (top_.compare_exchange_strong(word, moved, detail::release, detail::relaxed)) return batch;
    } while (retries);
    return 0;
  }

  FILCH_NOINLINE void make_room() {
    const index bottom = bottom_.load(detail::relaxed);
    top_seen_ = index_in(top_.load(detail::acquire));
    if (bottom - top_seen_ > own_ring_->mask) move_to(make_ring(2 * capacity()));
  }

  void move_to(std::unique_ptr<ring> bigger) noexcept {
    const index bottom = bottom_.load(detail::relaxed);
    for (index at = top_seen_; at != bottom; ++at) bigger->write(at, own_ring_->read(at));
    bigger->outgrown = std::move(own_ring_);
    own_ring_ = std::move(bigger);
    ring_.store(own_ring_.get(), detail::release);
  }

  alignas(detail::line_pair) detail::atomic<index> bottom_{0};
  index top_seen_ = 0;  // never ahead of the top; spares `push` a read of the thieves' line
  index peak_ = 0;      // as of the last pop, the highest bottom since the tag last advanced
  std::unique_ptr<ring> own_ring_;

  alignas(detail::line_pair) detail::atomic<std::uint64_t> top_{0};
  detail::atomic<ring*> ring_;
};

}  // namespace filch

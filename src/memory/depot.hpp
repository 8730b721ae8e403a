// The free blocks that are in no thread's cache.
//
// Slabs are spread over shards by their address, and a shard's mutex guards its slabs. So threads
// that free blocks take different locks, even if one thread allocated them all. A thread that needs
// blocks may use any shard, and reads from a bit mask which shards have some.
//
// A thread holds one lock at a time, and none while it calls the program's allocator.
#pragma once

#include <array>
#include <bit>
#include <mutex>

#include "filch/detail/seam.hpp"
#include "memory/slab.hpp"
#include "memory/stripes.hpp"
#include "platform/static_mutex.hpp"

namespace filch::detail::memory {

// Its destructor does nothing, so tasks may be made and freed at any point of exit.
class depot {
 public:
  // Adds at least one block to `out` and returns their bytes. Any call to the program's allocator
  // comes before `out` is touched.
  FILCH_NOINLINE std::size_t lend(std::size_t size_class, block_list& out, std::size_t wanted) {
    const std::size_t bytes = bytes_of(size_class);
    std::unique_lock<platform::static_mutex> lock;
    slab& source = lock_slab_with_blocks(size_class, lock);
    std::size_t given = 0;
    for (; given < wanted && source.has_block(bytes); given += bytes) out.push(source.take(bytes));
    if (!source.has_block(bytes)) unlink(source, size_class);
    return given;
  }

  // Takes the first `count` blocks of `from`. Any call to the program's allocator comes after that.
  FILCH_NOINLINE void take_back(std::size_t size_class, block_list& from,
                                std::size_t count) noexcept {
    block_list surplus;
    while (count != 0) {
      slab& home = slab::holding(from.head);
      shard& owner = shards_[shard_of(home)];
      const std::lock_guard lock(owner.mutex);
      if (!home.has_block(bytes_of(size_class))) link(home, size_class);
      do {  // neighbours in the list mostly come from one slab
        home.returned.push(from.pop());
        --home.lent;
      } while (--count != 0 && &slab::holding(from.head) == &home);
      if (home.lent != 0) continue;
      unlink(home, size_class);
      if (!owner.is_closing && count_one_more_empty()) {
        link(home, empty);
      } else {
        surplus.push(&home);
      }
    }
    delete_slabs(surplus);
  }

  void keep_no_empty_slabs() noexcept {
    block_list surplus;
    for (shard& each : shards_) {
      const std::lock_guard lock(each.mutex);
      each.is_closing = true;
      while (each.lists[empty] != nullptr) surplus.push(take_empty(each));
    }
    delete_slabs(surplus);
  }

  void lock_all() noexcept {
    for (shard& each : shards_) each.mutex.lock();
  }
  void unlock_all() noexcept {
    for (shard& each : shards_) each.mutex.unlock();
  }

 private:
  // A fork holds every lock, and ThreadSanitizer lets a thread hold fewer than 64.
  using shard_mask = std::uint32_t;
  static constexpr std::size_t shard_count = 32;
  static constexpr std::size_t most_empty_slabs = 64;  // in all shards together

  // A shard has one list for each size class, of slabs that are partly lent, and then this list, of
  // slabs with nothing lent. A slab that is wholly lent is in no list.
  static constexpr std::size_t empty = size_classes;

  struct alignas(line_pair) shard {
    platform::static_mutex mutex;
    std::array<slab*, empty + 1> lists{};
    bool is_closing = false;
  };

  // There is one for each list. Bit i says that shard i has a slab in that list, and changes under
  // that shard's lock. Relaxed is enough: a reader checks a set bit under the lock, and a missed
  // one costs a new slab.
  struct alignas(line_pair) stock {
    atomic<shard_mask> shards{0};
  };

  static std::size_t shard_of(const slab& member) noexcept {
    return hash_address(&member, std::bit_width(shard_count - 1));
  }

  // Threads begin their search at different bits, so that they choose different shards.
  shard* shard_with(std::size_t list) noexcept {
    const shard_mask mask = stocks_[list].shards.load(relaxed);
    if (mask == 0) return nullptr;
    const std::size_t first = stripe_of_this_thread();
    const int skipped = std::countr_zero(std::rotr(mask, static_cast<int>(first)));
    return &shards_[(first + static_cast<std::size_t>(skipped)) % shard_count];
  }

  // Prefers a partly lent slab, then an empty one, then a new one. Leaves its shard in `lock`.
  slab& lock_slab_with_blocks(std::size_t size_class,
                              std::unique_lock<platform::static_mutex>& lock) {
    for (;;) {
      shard* found = shard_with(size_class);
      if (found == nullptr) found = shard_with(empty);
      if (found == nullptr) break;
      lock = std::unique_lock(found->mutex);
      if (found->lists[size_class] != nullptr) return *found->lists[size_class];
      if (found->lists[empty] != nullptr) return link(*::new (take_empty(*found)) slab, size_class);
      lock.unlock();  // another thread came first
    }
    slab& fresh = *::new (::operator new(slab_bytes, std::align_val_t{slab_bytes})) slab;
    lock = std::unique_lock(shards_[shard_of(fresh)].mutex);
    return link(fresh, size_class);
  }

  static void delete_slabs(block_list slabs) noexcept {
    while (slabs.head != nullptr) ::operator delete(slabs.pop(), std::align_val_t{slab_bytes});
  }

  // ---- The caller of each of these holds the lock of the shard concerned.

  slab& link(slab& member, std::size_t list) noexcept {
    const std::size_t index = shard_of(member);
    slab*& head = shards_[index].lists[list];
    if (head == nullptr) stocks_[list].shards.fetch_or(shard_mask{1} << index, relaxed);
    member.link(head);
    return member;
  }

  void unlink(const slab& member, std::size_t list) noexcept {
    const std::size_t index = shard_of(member);
    member.unlink();
    if (shards_[index].lists[list] != nullptr) return;
    stocks_[list].shards.fetch_and(~(shard_mask{1} << index), relaxed);
  }

  [[nodiscard]] bool count_one_more_empty() noexcept {
    if (empty_slabs_.fetch_add(1, relaxed) < most_empty_slabs) return true;
    empty_slabs_.fetch_sub(1, relaxed);
    return false;
  }

  void* take_empty(shard& from) noexcept {
    slab* const taken = from.lists[empty];
    unlink(*taken, empty);
    empty_slabs_.fetch_sub(1, relaxed);
    return taken;
  }

  std::array<shard, shard_count> shards_{};
  std::array<stock, empty + 1> stocks_{};
  atomic<std::size_t> empty_slabs_{0};
};

}  // namespace filch::detail::memory

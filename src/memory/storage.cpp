// Memory for small tasks.
//
// Each of the pool's threads keeps a list of free blocks for each size, and needs no atomic to use
// it. Where one thread makes tasks and another frees them, blocks pass in batches through their
// slabs, under a lock. A slab whose blocks have all come back is reused for any size or given back
// to the system.
#include "memory/storage.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <mutex>
#include <new>

#include "filch/detail/task.hpp"
#include "memory/stripes.hpp"
#include "platform/exit.hpp"
#include "platform/platform.hpp"
#include "platform/static_mutex.hpp"

#if FILCH_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) static_cast<void>(size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) static_cast<void>(size)
#endif

namespace filch::detail {
namespace {

constexpr std::size_t block_step = 64;       // a cache line, so that tasks do not share one
constexpr std::size_t stepped_classes = 16;  // up to 1 KiB, and then four that double
constexpr std::size_t size_classes = stepped_classes + 4;
constexpr std::size_t slab_bytes = std::size_t{64} << 10;
constexpr std::size_t batch_bytes = std::size_t{8} << 10;
constexpr std::size_t most_cached_bytes = std::size_t{128} << 10;  // in a cache, of each size
constexpr std::size_t most_empty_slabs = 64;

constexpr std::size_t bytes_of(std::size_t size_class) {
  return size_class < stepped_classes
             ? (size_class + 1) * block_step
             : stepped_classes * block_step << (size_class + 1 - stepped_classes);
}

constexpr std::size_t class_of(std::size_t size) {
  const std::size_t steps = (size - 1) / block_step;
  if (steps < stepped_classes) return steps;
  return stepped_classes - 1 + static_cast<std::size_t>(std::bit_width(steps / stepped_classes));
}

struct block {
  block* next;
};

struct block_list {
  void push(void* memory) noexcept { head = ::new (memory) block{head}; }
  // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): `lend` gives a block or throws
  block* pop() noexcept { return std::exchange(head, head->next); }

  block* head = nullptr;
};

struct alignas(block_step) slab {
  static slab& holding(block* member) noexcept {
    const auto offset = reinterpret_cast<std::uintptr_t>(member) % slab_bytes;
    return *reinterpret_cast<slab*>(reinterpret_cast<std::byte*>(member) - offset);
  }

  [[nodiscard]] bool has_block(std::size_t bytes) const noexcept {
    return returned.head != nullptr || carved + bytes <= slab_bytes;
  }

  void* take(std::size_t bytes) noexcept {
    ++lent;
    if (returned.head != nullptr) return returned.pop();
    void* const fresh = reinterpret_cast<std::byte*>(this) + std::exchange(carved, carved + bytes);
    ASAN_UNPOISON_MEMORY_REGION(fresh, sizeof(block));
    return fresh;
  }

  void link(slab*& list) noexcept {
    next = std::exchange(list, this);
    previous = &list;
    if (next != nullptr) next->previous = &next;
  }

  void unlink() const noexcept {
    *previous = next;
    if (next != nullptr) next->previous = previous;
  }

  block_list returned;
  std::size_t carved = sizeof(slab);
  std::size_t lent = 0;
  slab* next = nullptr;
  slab** previous = nullptr;
};

// It has no destructor, so tasks may be made and freed at any point of exit.
class depot {
 public:
  // Adds at least one block to `out` and returns their bytes.
  FILCH_NOINLINE std::size_t lend(std::size_t size_class, block_list& out,
                                  std::size_t wanted_bytes) {
    const std::size_t bytes = bytes_of(size_class);
    std::unique_lock lock(mutex());
    if (with_blocks_[size_class] == nullptr) {
      void* memory = nullptr;
      if (empty_count_ != 0) {
        memory = empty_[--empty_count_];
      } else {
        lock.unlock();
        memory = ::operator new(slab_bytes, std::align_val_t{slab_bytes});
        lock.lock();
      }
      (::new (memory) slab)->link(with_blocks_[size_class]);
    }
    slab& source = *with_blocks_[size_class];
    std::size_t given = 0;
    for (; given < wanted_bytes && source.has_block(bytes); given += bytes) {
      out.push(source.take(bytes));
    }
    if (!source.has_block(bytes)) source.unlink();
    return given;
  }

  FILCH_NOINLINE void take_back(std::size_t size_class, block_list& from,
                                std::size_t count) noexcept {
    const std::lock_guard lock(mutex());
    for (; count != 0; --count) {
      block* const member = from.pop();
      slab& home = slab::holding(member);
      if (!home.has_block(bytes_of(size_class))) home.link(with_blocks_[size_class]);
      home.returned.push(member);
      if (--home.lent != 0) continue;
      home.unlink();
      if (!is_closing_ && empty_count_ < empty_.size()) {
        empty_[empty_count_++] = &home;
      } else {
        ::operator delete(&home, std::align_val_t{slab_bytes});
      }
    }
  }

  void keep_no_empty_slabs() noexcept {
    const std::lock_guard lock(mutex());
    is_closing_ = true;
    while (empty_count_ != 0)
      ::operator delete(empty_[--empty_count_], std::align_val_t{slab_bytes});
  }

  platform::static_mutex& mutex() noexcept { return mutex_; }

 private:
  platform::static_mutex mutex_;
  std::array<slab*, size_classes> with_blocks_{};
  std::array<slab*, most_empty_slabs> empty_{};
  std::size_t empty_count_ = 0;
  bool is_closing_ = false;
};

constinit depot shared;

// Free blocks that one thread at a time uses.
class block_cache {
 public:
  void* take(std::size_t size_class) {
    bin& from = bins_[size_class];
    if (from.bytes == 0) [[unlikely]] {
      from.bytes = shared.lend(size_class, from.blocks, batch_bytes);
    }
    from.bytes -= bytes_of(size_class);
    block* const taken = from.blocks.pop();
    platform::prefetch(from.blocks.head);  // another thread may have freed it
    return taken;
  }

  void give(std::size_t size_class, void* memory) noexcept {
    bin& to = bins_[size_class];
    to.blocks.push(memory);
    to.bytes += bytes_of(size_class);
    if (to.bytes > most_cached_bytes) [[unlikely]] {
      trim(size_class, most_cached_bytes - 2 * batch_bytes);
    }
  }

  void flush() noexcept {
    for (std::size_t size_class = 0; size_class < size_classes; ++size_class) trim(size_class, 0);
  }

 private:
  struct bin {
    block_list blocks;
    std::size_t bytes = 0;
  };

  FILCH_COLD void trim(std::size_t size_class, std::size_t keep) noexcept {
    bin& from = bins_[size_class];
    const std::size_t count = (from.bytes - keep) / bytes_of(size_class);
    if (count != 0) shared.take_back(size_class, from.blocks, count);
    from.bytes -= count * bytes_of(size_class);
  }

  std::array<bin, size_classes> bins_{};
};

constinit thread_local block_cache own_cache;
constinit thread_local bool has_own_cache = false;

// Threads from outside borrow a cache for each call. One of their own would need a thread-local
// destructor, which cannot be registered safely while a plug-in loads or unloads.
struct alignas(line_pair) common_cache {
  [[nodiscard]] bool try_borrow() noexcept { return !borrowed.exchange(true, acquire); }

  atomic<bool> borrowed{false};
  block_cache blocks;
};
constinit std::array<common_cache, thread_stripes> common_caches{};

// Null if another thread has this one's cache just now.
class cache_loan {
 public:
  cache_loan() noexcept : cache_(&common_caches[stripe_of_this_thread()]) {
    if (!cache_->try_borrow()) cache_ = nullptr;
  }
  ~cache_loan() {
    if (cache_ != nullptr) cache_->borrowed.store(false, release);
  }
  cache_loan(const cache_loan&) = delete;
  cache_loan& operator=(const cache_loan&) = delete;

  [[nodiscard]] block_cache* get() const noexcept {
    return cache_ != nullptr ? &cache_->blocks : nullptr;
  }

 private:
  common_cache* cache_;
};

void* take_block(std::size_t size_class) {
  if (has_own_cache) return own_cache.take(size_class);
  if (const cache_loan loan; loan.get() != nullptr) return loan.get()->take(size_class);
  block_list one;
  shared.lend(size_class, one, 1);
  return one.pop();
}

void give_block(std::size_t size_class, void* memory) noexcept {
  if (has_own_cache) return own_cache.give(size_class, memory);
  if (const cache_loan loan; loan.get() != nullptr) return loan.get()->give(size_class, memory);
  block_list one;
  one.push(memory);
  shared.take_back(size_class, one, 1);
}

// An unloaded plug-in leaves no memory behind. Later calls still work, with nothing cached.
const struct unloader {
  ~unloader() {
    if (platform::threads_were_killed()) return;
    shared.keep_no_empty_slabs();
    for (common_cache& each : common_caches) {
      if (each.try_borrow()) each.blocks.flush();
    }
  }
} at_unload;

bool is_small(std::size_t size, std::size_t alignment) noexcept {
  return size <= bytes_of(size_classes - 1) && alignment <= block_step;
}

}  // namespace

void* allocate(std::size_t size, std::size_t alignment) {
  if (!is_small(size, alignment)) return ::operator new(size, std::align_val_t{alignment});
  void* const memory = take_block(class_of(size));
  ASAN_UNPOISON_MEMORY_REGION(memory, size);
  return memory;
}

void deallocate(void* memory, std::size_t size, std::size_t alignment) noexcept {
  if (!is_small(size, alignment)) return ::operator delete(memory, std::align_val_t{alignment});
  const std::size_t size_class = class_of(size);
  ASAN_UNPOISON_MEMORY_REGION(memory, sizeof(block));
  ASAN_POISON_MEMORY_REGION(static_cast<block*>(memory) + 1, bytes_of(size_class) - sizeof(block));
  give_block(size_class, memory);
}

storage_keeper::storage_keeper() noexcept { has_own_cache = true; }

storage_keeper::~storage_keeper() {
  has_own_cache = false;
  own_cache.flush();
}

void lock_storage() { shared.mutex().lock(); }
void unlock_storage() { shared.mutex().unlock(); }

}  // namespace filch::detail

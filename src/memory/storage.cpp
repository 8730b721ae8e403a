// Memory for small tasks: the caches in front of the depot.
//
// Each of the pool's threads keeps a list of free blocks for each size, and needs no atomic to use
// it. Where one thread makes tasks and another frees them, blocks pass in batches through the
// depot.
#include "memory/storage.hpp"

#include <array>
#include <new>

#include "filch/detail/task.hpp"
#include "memory/depot.hpp"
#include "memory/stripes.hpp"
#include "platform/exit.hpp"
#include "platform/platform.hpp"

namespace filch::detail {
namespace memory {

constinit process_wide<depot> shared_depot;

namespace {

constexpr std::size_t batch_bytes = std::size_t{8} << 10;
constexpr std::size_t most_cached_bytes = std::size_t{128} << 10;  // in a cache, of each size

// Free blocks that one thread at a time uses. The depot may call the program's allocator, which may
// make or free tasks and so come back here. Each bin's count matches its list during such a call.
class block_cache {
 public:
  void* take(std::size_t size_class) {
    bin& from = bins_[size_class];
    if (from.bytes == 0) [[unlikely]] {
      const std::size_t lent = shared_depot->lend(size_class, from.blocks, batch_bytes);
      from.bytes += lent;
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
    from.bytes -= count * bytes_of(size_class);
    if (count != 0) shared_depot->take_back(size_class, from.blocks, count);
  }

  std::array<bin, size_classes> bins_{};
};

constinit thread_local block_cache own_cache;
constinit thread_local block_cache* held_cache = nullptr;  // that, or one on a `storage_loan`

// Threads from outside borrow a cache. One of their own would need a thread-local
// destructor, which cannot be registered safely while a plug-in loads or unloads.
struct alignas(line_pair) common_cache {
  // The blocks pass from one borrower to the next through these two.
  [[nodiscard]] bool try_borrow() noexcept { return !borrowed.exchange(true, acquire); }
  void give_back() noexcept { borrowed.store(false, release); }

  atomic<bool> borrowed{false};
  block_cache blocks;
};

// One for each stripe to lend briefly, and then one for each to lend for long.
constinit std::array<common_cache, 2 * thread_stripes> common_caches{};

common_cache& cache_for_long() noexcept {
  return common_caches[thread_stripes + stripe_of_this_thread()];
}

// Null if this thread's cache is borrowed just now. Nobody waits for one.
class cache_loan {
 public:
  cache_loan() noexcept : cache_(&common_caches[stripe_of_this_thread()]) {
    if (!cache_->try_borrow()) cache_ = nullptr;
  }
  ~cache_loan() {
    if (cache_ != nullptr) cache_->give_back();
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
  if (held_cache != nullptr) return held_cache->take(size_class);
  if (const cache_loan loan; loan.get() != nullptr) return loan.get()->take(size_class);
  block_list one;
  shared_depot->lend(size_class, one, 1);
  return one.pop();
}

void give_block(std::size_t size_class, void* memory) noexcept {
  if (held_cache != nullptr) return held_cache->give(size_class, memory);
  if (const cache_loan loan; loan.get() != nullptr) return loan.get()->give(size_class, memory);
  block_list one;
  one.push(memory);
  shared_depot->take_back(size_class, one, 1);
}

// An unloaded plug-in leaves no memory behind. Later calls still work, with nothing cached.
const struct unloader {
  ~unloader() {
    if (platform::threads_were_killed()) return;
    if (shared_depot.is_own()) shared_depot->keep_no_empty_slabs();
    for (common_cache& each : common_caches) {
      if (each.try_borrow()) each.blocks.flush();
    }
  }
} at_unload;

bool is_small(std::size_t size, std::size_t alignment) noexcept {
  return size <= bytes_of(size_classes - 1) && alignment <= block_step;
}

}  // namespace
}  // namespace memory

FILCH_NOINLINE void* allocate(std::size_t size, std::size_t alignment) {
  if (!memory::is_small(size, alignment)) return ::operator new(size, std::align_val_t{alignment});
  void* const taken = memory::take_block(memory::class_of(size));
  ASAN_UNPOISON_MEMORY_REGION(taken, size);
  return taken;
}

FILCH_NOINLINE void deallocate(void* memory, std::size_t size, std::size_t alignment) noexcept {
  using memory::block, memory::bytes_of, memory::is_small;
  if (!is_small(size, alignment)) return ::operator delete(memory, std::align_val_t{alignment});
  const std::size_t size_class = memory::class_of(size);
  ASAN_UNPOISON_MEMORY_REGION(memory, sizeof(block));
  ASAN_POISON_MEMORY_REGION(static_cast<block*>(memory) + 1, bytes_of(size_class) - sizeof(block));
  memory::give_block(size_class, memory);
}

storage_keeper::storage_keeper() noexcept { memory::held_cache = &memory::own_cache; }

storage_keeper::~storage_keeper() {
  memory::held_cache = nullptr;
  memory::own_cache.flush();
}

storage_loan::storage_loan() noexcept
    : is_granted_(memory::held_cache == nullptr && memory::cache_for_long().try_borrow()) {
  if (is_granted_) memory::held_cache = &memory::cache_for_long().blocks;
}

storage_loan::~storage_loan() {
  if (!is_granted_) return;
  memory::held_cache = nullptr;
  memory::cache_for_long().give_back();
}

void lock_storage() { memory::shared_depot->lock_all(); }
void unlock_storage() { memory::shared_depot->unlock_all(); }

}  // namespace filch::detail

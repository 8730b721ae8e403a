// OpenMP's allocators. Every memory space is ordinary memory, from `malloc`.
#include <bit>
#include <cstring>
#include <memory>
#include <mutex>
#include <unordered_set>

#include "state.hpp"

namespace filch::openmp {
namespace {

using handle = std::uintptr_t;  // null, predefined, or the address of an `allocator`

struct trait {
  enum : int {
    sync_hint = 1,
    alignment,
    access,
    pool_size,
    fallback,
    fallback_to,
    pinned,
    partition
  };
  static constexpr std::uintptr_t by_default = UINTPTR_MAX;

  int key;
  std::uintptr_t value;
};

enum on_failure : std::uintptr_t { use_default = 11, give_null, stop_program, use_other };

struct allocator {
  [[nodiscard]] bool accept(trait given) noexcept {
    const std::uintptr_t value = given.value;
    const auto is_in = [&](std::uintptr_t least, std::uintptr_t most) {
      return value >= least && value <= most;
    };
    if (value == trait::by_default)
      return given.key >= trait::sync_hint && given.key <= trait::partition;
    switch (given.key) {
      case trait::sync_hint:
        return is_in(3, 6);
      case trait::alignment:
        return alignment = value, std::has_single_bit(value);
      case trait::access:
        return is_in(7, 10);
      case trait::pool_size:
        return capacity = value, true;
      case trait::fallback:
        return fallback = value, is_in(use_default, use_other);
      case trait::fallback_to:
        return other = value, true;
      case trait::pinned:
        return value == 0;  // as OpenMP allows, one that must be pinned cannot be made
      case trait::partition:
        return is_in(15, 18);
      default:
        return false;
    }
  }

  [[nodiscard]] bool charge(std::size_t bytes) noexcept {
    if (capacity == SIZE_MAX) return true;
    std::size_t before = used.load(relaxed);
    do {
      if (before > capacity || bytes > capacity - before) return false;
    } while (!used.compare_exchange_weak(before, before + bytes, relaxed));
    return true;
  }
  void charge_anyway(std::size_t bytes) noexcept {
    if (capacity != SIZE_MAX) used.fetch_add(bytes, relaxed);
  }
  void refund(std::size_t bytes) noexcept {
    if (capacity != SIZE_MAX) used.fetch_sub(bytes, relaxed);
  }

  std::size_t alignment = 1;
  std::size_t capacity = SIZE_MAX;
  std::uintptr_t fallback = use_default;
  handle other = 0;
  std::atomic<std::size_t> used{0};
};

constinit allocator predefined{.fallback = give_null};

// It stands just before each block.
struct header {
  void* start;
  std::size_t size;
  handle source;
};

header& header_of(void* block) noexcept { return static_cast<header*>(block)[-1]; }

// Newer libgomps have predefined ones of their own, from 200 up.
allocator& behind(handle name) noexcept {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the handle was made from this pointer
  return name < 256 ? predefined : *reinterpret_cast<allocator*>(name);
}

void* allocate(std::size_t alignment, std::size_t size, handle name) noexcept {
  if (size == 0) return nullptr;
  if (name == 0) name = self().current->icv.allocator;
  allocator& source = behind(name);
  alignment = std::max({alignment, source.alignment, alignof(std::max_align_t)});
  std::size_t total = 0;
  if (!__builtin_add_overflow(size, sizeof(header) + alignment, &total) && source.charge(size)) {
    if (void* const start = std::malloc(total)) {
      void* block = static_cast<header*>(start) + 1;
      std::align(alignment, size, block, total);
      header_of(block) = {start, size, name};
      return block;
    }
    source.refund(size);
  }
  if (source.fallback == stop_program) {
    stop("an OpenMP allocator has run out of memory, for " + std::to_string(size) + " bytes");
  }
  if (source.fallback == give_null) return nullptr;
  const bool has_other = source.fallback == use_other && source.other != 0;
  return allocate(alignment, size, has_other ? source.other : default_allocator);
}

void* allocate_zeroed(std::size_t alignment, std::size_t count, std::size_t each,
                      handle name) noexcept {
  std::size_t size = 0;
  if (__builtin_mul_overflow(count, each, &size)) size = SIZE_MAX;
  void* const block = allocate(alignment, size, name);
  return block != nullptr ? std::memset(block, 0, size) : nullptr;
}

// Fortran frees a variable in one way or another, by whether its memory came from here.
struct fortran_blocks {
  word_lock lock;
  std::unordered_set<void*>* all = nullptr;
};
constinit fortran_blocks from_fortran;

}  // namespace

FILCH_ENTRY handle omp_init_allocator(std::uintptr_t space, int count,
                                      const trait* traits) noexcept {
  constexpr std::uintptr_t last_space = 4;
  auto fresh = std::make_unique<allocator>();
  const auto accepts = [&](trait each) { return fresh->accept(each); };
  if (space > last_space || !std::all_of(traits, traits + count, accepts)) return 0;
  return reinterpret_cast<handle>(fresh.release());
}

FILCH_ENTRY void omp_destroy_allocator(handle name) noexcept {
  if (allocator& ended = behind(name); &ended != &predefined) delete &ended;
}

FILCH_ENTRY void omp_set_default_allocator(handle name) noexcept {
  self().current->icv.allocator = name != 0 ? name : default_allocator;
}
FILCH_ENTRY handle omp_get_default_allocator() noexcept { return self().current->icv.allocator; }

FILCH_ENTRY void* omp_alloc(std::size_t size, handle name) noexcept {
  return allocate(1, size, name);
}
FILCH_ENTRY void* omp_aligned_alloc(std::size_t alignment, std::size_t size, handle name) noexcept {
  return allocate(alignment, size, name);
}
FILCH_ENTRY void* omp_calloc(std::size_t count, std::size_t each, handle name) noexcept {
  return allocate_zeroed(1, count, each, name);
}
FILCH_ENTRY void* omp_aligned_calloc(std::size_t alignment, std::size_t count, std::size_t each,
                                     handle name) noexcept {
  return allocate_zeroed(alignment, count, each, name);
}

FILCH_ENTRY void omp_free(void* block, handle) noexcept {
  if (block == nullptr) return;
  const header& own = header_of(block);
  behind(own.source).refund(own.size);
  std::free(own.start);
}

// The old block does not count against its pool while the new one is found.
FILCH_ENTRY void* omp_realloc(void* block, std::size_t size, handle name, handle) noexcept {
  if (block == nullptr) return allocate(1, size, name);
  const header old = header_of(block);
  allocator& source = behind(old.source);
  source.refund(old.size);
  void* const fresh = allocate(1, size, name != 0 ? name : old.source);
  if (fresh == nullptr && size != 0) return source.charge_anyway(old.size), nullptr;
  if (fresh != nullptr) std::memcpy(fresh, block, std::min(size, old.size));
  std::free(old.start);
  return fresh;
}

// ---- For the `allocate` clause and directive, whose code cannot take a null.

FILCH_ENTRY void* GOMP_alloc(std::size_t alignment, std::size_t size, handle name) noexcept {
  void* const block = allocate(alignment, size, name);
  if (block == nullptr && size != 0) stop("out of memory for an OpenMP allocate clause");
  return block;
}
FILCH_ENTRY void GOMP_free(void* block, handle name) noexcept { omp_free(block, name); }

FILCH_ENTRY void GOMP_add_alloc(void* block) noexcept {
  const std::lock_guard guard(from_fortran.lock);
  if (from_fortran.all == nullptr) {
    from_fortran.all = std::make_unique<std::unordered_set<void*>>().release();
  }
  from_fortran.all->insert(block);
}
// It is asked once, just before the block is freed.
FILCH_ENTRY bool GOMP_is_alloc(void* block) noexcept {
  const std::lock_guard guard(from_fortran.lock);
  return from_fortran.all != nullptr && from_fortran.all->erase(block) != 0;
}

// ---- Fortran.

FILCH_ENTRY handle omp_init_allocator_(const std::uintptr_t* space, const std::int32_t* count,
                                       const trait* traits) noexcept {
  return omp_init_allocator(*space, *count, traits);
}
FILCH_ENTRY handle omp_init_allocator_8_(const std::uintptr_t* space, const std::int64_t* count,
                                         const trait* traits) noexcept {
  return omp_init_allocator(*space, static_cast<int>(*count), traits);
}
FILCH_ENTRY void omp_destroy_allocator_(const handle* name) noexcept {
  omp_destroy_allocator(*name);
}
FILCH_ENTRY void omp_set_default_allocator_(const handle* name) noexcept {
  omp_set_default_allocator(*name);
}
FILCH_ENTRY handle omp_get_default_allocator_() noexcept { return omp_get_default_allocator(); }

}  // namespace filch::openmp

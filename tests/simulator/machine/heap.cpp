// `new` and `delete` at repeatable addresses. Like a real allocator's thread caches, each thread
// carves small blocks from memory of its own, and reuses those that it has freed. There is no lock.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>
#include <utility>

#include "machine/address_space.hpp"
#include "machine/threads.hpp"

namespace sim::heap {
namespace {

constexpr std::size_t step = __STDCPP_DEFAULT_NEW_ALIGNMENT__;
constexpr std::size_t size_classes = 65;
constexpr std::size_t chunk_size = std::size_t{16} << 10;

// It lies just below its block.
struct alignas(step) header {
  std::size_t size_class;  // the size in steps, or 0 for a block that is never reused
  header* next_free;
};

struct thread_cache {
  std::array<header*, size_classes> free_blocks;
  std::uintptr_t next;
  std::uintptr_t end;
};

std::array<thread_cache, address_space::max_threads> thread_caches;
std::uintptr_t first_unused = address_space::heap;

thread_cache& own_cache() noexcept { return thread_caches[static_cast<std::size_t>(current->id)]; }

std::size_t round_up(std::size_t size, std::size_t alignment) noexcept {
  return (size + alignment - 1) / alignment * alignment;
}

// Leaves zeros for a header below the block, and shares no cache line with another.
std::uintptr_t carve(std::size_t size, std::size_t alignment) noexcept {
  const std::uintptr_t block = round_up(first_unused + sizeof(header), alignment);
  first_unused = round_up(block + size, 128);
  if (first_unused > address_space::stacks) fail("the simulated heap is used up");
  return block;
}

void* allocate(std::size_t size, std::size_t alignment) noexcept {
  if (current == nullptr) {
    void* const block = std::aligned_alloc(alignment, round_up(size + 1, alignment));
    if (block == nullptr) std::abort();
    return block;
  }
  spend(costs.allocation);
  const std::size_t size_class = std::max<std::size_t>(round_up(size, step) / step, 1);
  if (size_class >= size_classes || alignment > step) {
    return address_space::at(carve(size, std::max(alignment, step)));
  }
  thread_cache& cache = own_cache();
  if (header*& first = cache.free_blocks[size_class]; first != nullptr) {
    return std::exchange(first, first->next_free) + 1;
  }
  const std::size_t length = sizeof(header) + size_class * step;
  if (cache.next + length > cache.end) {
    cache.next = carve(chunk_size, step);
    cache.end = cache.next + chunk_size;
  }
  auto* const fresh = address_space::at<header>(std::exchange(cache.next, cache.next + length));
  fresh->size_class = size_class;
  return fresh + 1;
}

void deallocate(void* block) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  if (address < address_space::heap || address >= address_space::stacks) return std::free(block);
  if (current == nullptr) return;
  spend(costs.allocation);
  auto* const freed = address_space::at<header>(address - sizeof(header));
  if (freed->size_class == 0) return;
  freed->next_free = std::exchange(own_cache().free_blocks[freed->size_class], freed);
}

}  // namespace
}  // namespace sim::heap

// The array and nothrow forms call these.

void* operator new(std::size_t size) { return sim::heap::allocate(size, sim::heap::step); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return sim::heap::allocate(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* block) noexcept { sim::heap::deallocate(block); }
void operator delete(void* block, std::size_t) noexcept { sim::heap::deallocate(block); }
void operator delete(void* block, std::align_val_t) noexcept { sim::heap::deallocate(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept {
  sim::heap::deallocate(block);
}

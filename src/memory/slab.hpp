// The sizes of blocks, and the slabs that blocks are cut from.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include "filch/detail/config.hpp"

#if FILCH_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) static_cast<void>(size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) static_cast<void>(size)
#endif

namespace filch::detail::memory {

constexpr std::size_t block_step = 64;       // a cache line, so that tasks do not share one
constexpr std::size_t stepped_classes = 16;  // up to 1 KiB, and then four that double
constexpr std::size_t size_classes = stepped_classes + 4;
constexpr std::size_t slab_bytes = std::size_t{64} << 10;  // also a slab's alignment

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

// The header at the start of a slab. The rest is cut into blocks of one size, as they are needed.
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
  std::size_t carved = sizeof(slab);  // the offset of the first byte that was never lent
  std::size_t lent = 0;               // blocks in tasks or in caches
  slab* next = nullptr;
  slab** previous = nullptr;
};

}  // namespace filch::detail::memory

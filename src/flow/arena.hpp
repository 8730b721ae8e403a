// Memory that is given out piece by piece, and freed all at once. A piece may be handed back for
// reuse.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "filch/detail/config.hpp"

namespace filch::detail {

// Page faults are most of the cost of building a large graph. Blocks grow fourfold, because an
// allocator keeps a few large ones for the next graph where it would return many smaller ones to
// the system. What is never given out is never touched.
class arena {
 public:
  [[nodiscard]] FILCH_INLINE void* allocate(std::size_t size, std::size_t alignment) {
    if (has_recycled()) [[unlikely]] {
      if (void* const piece = take_spare(size, alignment)) return piece;
    }
    while (std::align(alignment, size, next_, left_) == nullptr) grow(size + alignment);
    left_ -= size;
    return std::exchange(next_, static_cast<std::byte*>(next_) + size);
  }

  template <class T>
  [[nodiscard]] T* allocate(std::size_t count = 1) {
    return static_cast<T*>(allocate(count * sizeof(T), alignof(T)));  // NOLINT(*-sizeof-expression)
  }

  // With no memory to note it in, the piece is merely not reused.
  FILCH_NOINLINE void recycle(void* piece, std::size_t size, std::size_t alignment) noexcept {
    FILCH_TRY { spares_[{size, alignment}].push_back(piece); }
    FILCH_CATCH_ALL { return; }
  }

  template <class T>
  void recycle(T* piece, std::size_t count) noexcept {
    const std::size_t size = count * sizeof(T);  // NOLINT(*-sizeof-expression)
    recycle(static_cast<void*>(piece), size, alignof(T));
  }

  [[nodiscard]] bool has_recycled() const noexcept { return !spares_.empty(); }

 private:
  static constexpr std::size_t largest_block = std::size_t{16} << 20;

  struct freer {
    void operator()(void* block) const noexcept { ::operator delete(block); }
  };

  FILCH_NOINLINE void* take_spare(std::size_t size, std::size_t alignment) noexcept {
    const auto found = spares_.find({size, alignment});
    if (found == spares_.end() || found->second.empty()) return nullptr;
    void* const piece = found->second.back();
    found->second.pop_back();
    return piece;
  }

  FILCH_NOINLINE void grow(std::size_t least) {
    const std::size_t size = std::max(least, block_size_);
    std::unique_ptr<void, freer> block(::operator new(size));
    next_ = blocks_.emplace_back(std::move(block)).get();
    left_ = size;
    block_size_ = std::min(4 * block_size_, largest_block);
  }

  std::vector<std::unique_ptr<void, freer>> blocks_;
  std::map<std::pair<std::size_t, std::size_t>, std::vector<void*>> spares_;  // by size, alignment
  void* next_ = nullptr;
  std::size_t left_ = 0;
  std::size_t block_size_ = 1024;
};

}  // namespace filch::detail

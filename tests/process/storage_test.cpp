// Task memory: its locks, its calls to the program's allocator, and how much of it is kept.
#include "memory/storage.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <random>
#include <set>

#include "support/faults.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr std::size_t task_bytes = 1024;
// Twice what the depot keeps in empty slabs, so that freeing it reaches operator delete.
constexpr std::size_t burst = 8 * mebibyte / task_bytes;

std::vector<void*> allocate_blocks(std::size_t count) {
  std::vector<void*> blocks(count);
  for (void*& each : blocks) each = std::memset(detail::allocate(task_bytes, 8), 1, task_bytes);
  return blocks;
}

void free_blocks(const std::vector<void*>& blocks) {
  for (void* const each : blocks) detail::deallocate(each, task_bytes, 8);
}

constinit std::atomic<int> slab_calls{0};

// Runs a burst with `action` in the allocator, on a thread that has its own cache and on one that
// borrows one. Only the first gives back every block, so only then must few slabs be left.
void burst_with(void (*action)()) {
  const std::size_t before = heap_bytes();
  for (const bool has_own_cache : {true, false}) {
    std::optional<detail::storage_keeper> keeper;
    if (has_own_cache) keeper.emplace();
    on_slab_call(action);
    slab_calls = 0;
    const std::vector<void*> blocks = allocate_blocks(burst);
    EXPECT_GT(slab_calls.exchange(0), 0) << "operator new was not reached";
    EXPECT_EQ(std::set(blocks.begin(), blocks.end()).size(), burst);
    free_blocks(blocks);
    EXPECT_GT(slab_calls, 0) << "operator delete was not reached";
    on_slab_call(nullptr);
    keeper.reset();
    EXPECT_TRUE(!has_own_cache || heap_bytes() < before + 5 * mebibyte) << heap_bytes() - before;
  }
}

// It would hang if this thread held any of the locks.
TEST(Storage, TheAllocatorIsCalledUnderNoLock) {
  burst_with([] {
    ++slab_calls;
    detail::lock_storage();
    detail::unlock_storage();
  });
}

// The allocator uses the very size whose cache is being filled or trimmed.
TEST(Storage, TheAllocatorMayMakeAndFreeTasks) {
  burst_with([] {
    static constinit thread_local bool inside = false;
    if (std::exchange(inside, true)) return;
    free_blocks(allocate_blocks(static_cast<std::size_t>(++slab_calls % 200)));
    inside = false;
  });
}

TEST(Storage, KeepsFewSlabsAfterManyThreadsFreeWhatOneMade) {
  constexpr std::size_t threads = 127;
  const std::size_t before = heap_bytes();
  for (unsigned round = 0; round < 4; ++round) {
    std::vector<void*> blocks = allocate_blocks(4 * burst);
    std::shuffle(blocks.begin(), blocks.end(), std::minstd_rand(round + 1));
    on_threads(threads, [&](std::size_t index) {
      const detail::storage_keeper own;
      for (std::size_t i = index; i < blocks.size(); i += threads) {
        detail::deallocate(blocks[i], task_bytes, 8);
      }
      free_blocks(allocate_blocks(200));
    });
  }
  EXPECT_LT(heap_bytes(), before + 5 * mebibyte);
}

// One block in every 32 stays, so no slab is empty, and the gaps lie in every shard.
TEST(Storage, AThreadReusesBlocksThatAnyOtherFreed) {
  std::vector<void*> kept;
  on_threads(1, [&](std::size_t) {
    const detail::storage_keeper own;
    const std::vector<void*> blocks = allocate_blocks(burst);
    for (std::size_t i = 0; i < burst; ++i) {
      if (i % 32 == 0) {
        kept.push_back(blocks[i]);
      } else {
        detail::deallocate(blocks[i], task_bytes, 8);
      }
    }
  });
  on_slab_call([] { ADD_FAILURE() << "a new slab was made"; });
  const std::vector<void*> again = allocate_blocks(burst - kept.size());
  on_slab_call(nullptr);
  free_blocks(again);
  free_blocks(kept);
}

}  // namespace
}  // namespace filch::test

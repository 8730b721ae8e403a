// A program whose operator new takes a filch::mutex, for which a recorded thread has had to wait.
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <new>
#include <thread>

#include "filch/future.hpp"
#include "filch/mutex.hpp"
#include "filch/pool.hpp"
#include "filch/trace.hpp"

namespace {

constinit std::atomic<filch::mutex*> heap_lock{nullptr};

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  filch::mutex* const lock = heap_lock;
  const auto held = lock != nullptr ? std::unique_lock(*lock) : std::unique_lock<filch::mutex>();
  void* const block = std::malloc(size);
  if (block == nullptr) std::abort();
  return block;
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t) noexcept { std::free(block); }

int main() {
  static filch::mutex heap{"heap"};
  filch::recording region{"locked_heap.json"};
  {
    std::atomic<int> begun{0};
    const auto await = [&](int tasks) {
      while (begun < tasks) std::this_thread::yield();
    };
    filch::pool workers{1};
    const std::lock_guard held(heap);
    static_cast<void>(workers.submit([&] {
      ++begun;
      const std::lock_guard mine(heap);
    }));
    await(1);
    // This one can start only when the first, which is waiting, has lent its place.
    static_cast<void>(workers.submit([&] { ++begun; }));
    await(2);
    heap_lock = &heap;
  }
  const bool is_saved = region.stop();
  heap_lock = nullptr;
  return is_saved ? 0 : 1;
}

// The back end for any other system, in standard C++. It parks on condition variables: released
// standard libraries have lost wake-ups in their semaphores and atomic waits.
#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <new>
#include <thread>

#include "filch/detail/thread_cancellation.hpp"
#include "platform/platform.hpp"
#include "platform/stack.hpp"

namespace filch::detail {
namespace {

// It lives in the frame of the thread that sleeps. The bucket's mutex guards it.
struct sleeper {
  const void* word;
  sleeper* next;
  std::condition_variable signal{};
};

struct alignas(line_pair) bucket {
  std::mutex mutex;
  sleeper* sleepers = nullptr;
};

using parking_lot = std::array<bucket, 61>;

// Never destroyed, since threads park and wake throughout exit.
alignas(parking_lot) constinit std::array<std::byte, sizeof(parking_lot)> lot_memory{};

parking_lot* empty_lot() noexcept { return ::new (lot_memory.data()) parking_lot; }

parking_lot& lot() noexcept {
  // A forked child has none of the threads that slept here or held a mutex.
  static parking_lot* const only =
      (platform::on_fork(nullptr, nullptr, [] { empty_lot(); }), empty_lot());
  return *only;
}

// Made at load, so that no fork copies it half made.
[[maybe_unused]] const parking_lot& lot_at_load = lot();

bucket& bucket_for(const void* word) noexcept {
  return lot()[reinterpret_cast<std::uintptr_t>(word) % lot().size()];
}

}  // namespace

bool heavy_fence() noexcept { return false; }

// A waker changes the word and then takes the mutex. So either this load sees the change, or the
// waker sees the sleeper.
void futex_wait(atomic<std::uint32_t>& word, std::uint32_t expected, nanoseconds timeout) noexcept {
  const no_thread_cancellation waiting;
  bucket& home = bucket_for(&word);
  std::unique_lock lock(home.mutex);
  if (word.load(relaxed) != expected) return;
  sleeper self{&word, home.sleepers};
  home.sleepers = &self;
  if (timeout == no_limit) {
    self.signal.wait(lock);
  } else {
    constexpr nanoseconds day = 86'400'000'000'000;  // the library adds it to a clock
    self.signal.wait_for(lock, std::chrono::nanoseconds(std::min(timeout, day)));
  }
  sleeper** link = &home.sleepers;
  while (*link != &self) link = &(*link)->next;
  *link = self.next;
}

void futex_wake_all(atomic<std::uint32_t>& word) noexcept {
  bucket& home = bucket_for(&word);
  const std::lock_guard lock(home.mutex);
  for (sleeper* each = home.sleepers; each != nullptr; each = each->next) {
    if (each->word == &word) each->signal.notify_one();
  }
}

namespace platform {

void name_this_thread(const std::string&, std::size_t) noexcept {}
int current_cpu() noexcept { return -1; }
void leave_cpu(int) noexcept {}
bool confine_thread(thread_handle, std::span<const std::size_t>) noexcept { return false; }
bool can_confine_threads() noexcept { return false; }
std::vector<std::size_t> allowed_cpus() { return {}; }
std::optional<stack_bounds> find_stack() noexcept { return std::nullopt; }
bool enable_heavy_fence() noexcept { return false; }
std::optional<std::size_t> read_cpu_quota() { return std::nullopt; }
std::size_t count_cpus() { return std::max(std::thread::hardware_concurrency(), 1U); }

}  // namespace platform
}  // namespace filch::detail

#include "support/faults.hpp"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <new>

#include "support/random_program.hpp"

namespace filch::test {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

constinit std::atomic<std::size_t> slab_bytes{0};
constinit std::atomic<std::size_t> other_bytes{0};
constinit std::atomic<void (*)()> slab_action{nullptr};

bool is_slab(std::align_val_t alignment) noexcept { return alignment >= std::align_val_t{4096}; }

std::atomic<std::size_t>& account_for(std::align_val_t alignment) noexcept {
  return is_slab(alignment) ? slab_bytes : other_bytes;
}

// An allocator may add as much again to a slab in order to align it, and never touches that part.
std::size_t bytes_of(void* block, std::align_val_t alignment) noexcept {
  constexpr std::size_t one_slab = std::size_t{64} << 10;
  const std::size_t usable = malloc_usable_size(block);
  return is_slab(alignment) && usable >= one_slab ? usable / one_slab * one_slab : usable;
}

void act_if_slab(std::align_val_t alignment) noexcept {
  const auto action = slab_action.load(relaxed);
  if (action != nullptr && is_slab(alignment)) action();
}

constexpr std::align_val_t usual{alignof(std::max_align_t)};

void* try_allocate(std::size_t size, std::align_val_t alignment) noexcept {
  act_if_slab(alignment);
  void* block = nullptr;
  const auto boundary = static_cast<std::size_t>(std::max(alignment, usual));
  if (!allocations.request() || posix_memalign(&block, boundary, size) != 0) return nullptr;
  account_for(alignment).fetch_add(bytes_of(block, alignment), relaxed);
  return block;
}

void* allocate(std::size_t size, std::align_val_t alignment) {
  void* const block = try_allocate(size, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void release(void* block, std::align_val_t alignment) noexcept {
  if (block == nullptr) return;
  act_if_slab(alignment);
  account_for(alignment).fetch_sub(bytes_of(block, alignment), relaxed);
  std::free(block);
}

}  // namespace

constinit resource allocations;
constinit resource thread_starts;

void resource::refuse_after(std::uint64_t granted, std::uint64_t refused) noexcept {
  period_.store(0, relaxed);
  refused_count_.store(0, relaxed);
  refused_from_.store(requests() + granted, relaxed);
  refused_count_.store(refused, relaxed);
}

void resource::refuse_one_in(std::uint32_t period) noexcept { period_.store(period, relaxed); }

std::uint64_t resource::requests() const noexcept { return requests_.load(relaxed); }
std::uint64_t resource::refusals() const noexcept { return refusals_.load(relaxed); }

void resource::on_request(void (*action)()) noexcept { action_.store(action, relaxed); }

bool resource::request() noexcept {
  static constinit thread_local bool acting = false;
  if (const auto action = action_.load(relaxed); action != nullptr && !acting) {
    acting = true;
    action();
    acting = false;
  }
  const std::uint64_t number = requests_.fetch_add(1, relaxed);
  const bool refused = number - refused_from_.load(relaxed) < refused_count_.load(relaxed) ||
                       random_source(number).one_in(period_.load(relaxed));
  if (refused) refusals_.fetch_add(1, relaxed);
  return !refused;
}

void on_slab_call(void (*action)()) noexcept { slab_action.store(action, relaxed); }

std::size_t heap_bytes_outside_slabs() noexcept { return other_bytes.load(relaxed); }
std::size_t heap_bytes() noexcept { return other_bytes.load(relaxed) + slab_bytes.load(relaxed); }

}  // namespace filch::test

namespace test = filch::test;
using std::align_val_t, std::nothrow_t, std::size_t;

// The array forms call these or, under a sanitizer, are its own and pair with each other.
void* operator new(size_t size) { return test::allocate(size, test::usual); }
void* operator new(size_t size, align_val_t to) { return test::allocate(size, to); }
void* operator new(size_t size, const nothrow_t&) noexcept {
  return test::try_allocate(size, test::usual);
}
void* operator new(size_t size, align_val_t to, const nothrow_t&) noexcept {
  return test::try_allocate(size, to);
}
void operator delete(void* block) noexcept { test::release(block, test::usual); }
void operator delete(void* block, size_t) noexcept { test::release(block, test::usual); }
void operator delete(void* block, align_val_t to) noexcept { test::release(block, to); }
void operator delete(void* block, size_t, align_val_t to) noexcept { test::release(block, to); }

// A sanitizer must see every thread start, so its own wrapper comes next if there is one.
extern "C" [[gnu::weak]] decltype(pthread_create) sanitizer_pthread_create __asm__(
    "__interceptor_pthread_create");

extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attr,
                              void* (*start_routine)(void*), void* arg) noexcept {
  static const auto next =
      sanitizer_pthread_create != nullptr
          ? sanitizer_pthread_create
          : reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return test::thread_starts.request() ? next(thread, attr, start_routine, arg) : EAGAIN;
}

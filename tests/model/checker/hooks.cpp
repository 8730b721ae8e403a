// The code under test is compiled with -fsanitize=thread, which turns each access to memory into a
// call. These take the place of ThreadSanitizer's run-time library, and of the system's mutex.
#include <pthread.h>

#include <cstdint>
#include <cstring>

#include "checker/memory.hpp"
#include "checker/shadow.hpp"

#define HERE __builtin_return_address(0)

namespace {

using model::code_address;
using model::memory::target;
using model::memory::value;
using model::shadow::access;
using std::memory_order;
namespace memory = model::memory;
namespace threads = model::threads;

void touch(const void* address, std::size_t size, access kind, code_address here) noexcept {
  if (threads::running != threads::none) model::shadow::check(address, size, kind, here);
}

// The higher bits are hints to the processor.
memory_order order_of(int bits) noexcept { return static_cast<memory_order>(bits & 7); }

template <class T>
target target_of(T* address, code_address here) noexcept {
  return {address, sizeof(T), here};
}

template <class T>
bool compare_exchange(T* address, T* expected, T desired, bool is_weak, int success, int failure,
                      code_address here) noexcept {
  value seen = *expected;
  const bool swapped = memory::compare_exchange(target_of(address, here), seen, desired, is_weak,
                                                order_of(success), order_of(failure));
  *expected = static_cast<T>(seen);
  return swapped;
}

value replace(value, value operand) noexcept { return operand; }
value add(value old, value operand) noexcept { return old + operand; }
value subtract(value old, value operand) noexcept { return old - operand; }
value both(value old, value operand) noexcept { return old & operand; }
value either(value old, value operand) noexcept { return old | operand; }

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the names are the ABI's
#define PLAIN_HOOKS(name, size)                                                               \
  void __tsan_##name##read##size(void* address) { touch(address, size, access::read, HERE); } \
  void __tsan_##name##write##size(void* address) { touch(address, size, access::write, HERE); }

#define MODIFY_HOOK(bits, T, name, combine)                                            \
  T __tsan_atomic##bits##_##name(T* address, T operand, int order) {                   \
    return static_cast<T>(                                                             \
        memory::modify(target_of(address, HERE), &combine, operand, order_of(order))); \
  }

#define ATOMIC_HOOKS(bits, T)                                                                      \
  T __tsan_atomic##bits##_load(T* address, int order) {                                            \
    return static_cast<T>(memory::load(target_of(address, HERE), order_of(order)));                \
  }                                                                                                \
  void __tsan_atomic##bits##_store(T* address, T desired, int order) {                             \
    memory::store(target_of(address, HERE), desired, order_of(order));                             \
  }                                                                                                \
  MODIFY_HOOK(bits, T, exchange, replace)                                                          \
  MODIFY_HOOK(bits, T, fetch_add, add)                                                             \
  MODIFY_HOOK(bits, T, fetch_sub, subtract)                                                        \
  MODIFY_HOOK(bits, T, fetch_and, both)                                                            \
  MODIFY_HOOK(bits, T, fetch_or, either)                                                           \
  int __tsan_atomic##bits##_compare_exchange_strong(T* address, T* expected, T desired,            \
                                                    int success, int failure) {                    \
    return compare_exchange(address, expected, desired, false, success, failure, HERE);            \
  }                                                                                                \
  int __tsan_atomic##bits##_compare_exchange_weak(T* address, T* expected, T desired, int success, \
                                                  int failure) {                                   \
    return compare_exchange(address, expected, desired, true, success, failure, HERE);             \
  }                                                                                                \
  T __tsan_atomic##bits##_compare_exchange_val(T* address, T expected, T desired, int success,     \
                                               int failure) {                                      \
    compare_exchange(address, &expected, desired, false, success, failure, HERE);                  \
    return expected;                                                                               \
  }

extern "C" {

PLAIN_HOOKS(, 1)
PLAIN_HOOKS(, 2)
PLAIN_HOOKS(, 4)
PLAIN_HOOKS(, 8)
PLAIN_HOOKS(, 16)
PLAIN_HOOKS(unaligned_, 2)
PLAIN_HOOKS(unaligned_, 4)
PLAIN_HOOKS(unaligned_, 8)
PLAIN_HOOKS(unaligned_, 16)

ATOMIC_HOOKS(8, std::uint8_t)
ATOMIC_HOOKS(16, std::uint16_t)
ATOMIC_HOOKS(32, std::uint32_t)
ATOMIC_HOOKS(64, std::uint64_t)

void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}

void __tsan_read_range(void* address, std::size_t size) {
  touch(address, size, access::read, HERE);
}
void __tsan_write_range(void* address, std::size_t size) {
  touch(address, size, access::write, HERE);
}
void __tsan_vptr_read(void* address) { touch(address, sizeof(void*), access::read, HERE); }
void __tsan_vptr_update(void* address, void*) {
  touch(address, sizeof(void*), access::write, HERE);
}

void* __tsan_memset(void* to, int byte, std::size_t size) {
  touch(to, size, access::write, HERE);
  return std::memset(to, byte, size);
}
void* __tsan_memmove(void* to, const void* from, std::size_t size) {
  touch(from, size, access::read, HERE);
  touch(to, size, access::write, HERE);
  return std::memmove(to, from, size);
}
[[gnu::alias("__tsan_memmove")]] void* __tsan_memcpy(void*, const void*, std::size_t);

void __tsan_atomic_thread_fence(int order) { memory::fence(order_of(order), HERE); }
void __tsan_atomic_signal_fence(int) { memory::light_fence(HERE); }

// The linker sends the calls of `std::mutex` here. Its first word says whether it is held.
int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  while (memory::modify({mutex, sizeof(int), HERE}, &replace, 1, memory_order::acquire) != 0) {
    threads::block_on(mutex, HERE);
  }
  return 0;
}

int __wrap_pthread_mutex_unlock(pthread_mutex_t* mutex) {
  memory::store({mutex, sizeof(int), HERE}, 0, memory_order::release);
  threads::wake_all(mutex);
  return 0;
}

pthread_t __wrap_pthread_self() { return static_cast<pthread_t>(threads::running) + 1; }
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

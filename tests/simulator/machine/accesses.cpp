// What the model checker's hooks call. Threads run one at a time, so each access is charged and
// then made on real memory, and every load sees the newest store.
#include <pthread.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "checker/memory.hpp"
#include "checker/shadow.hpp"
#include "machine/caches.hpp"
#include "machine/kernel.hpp"
#include "machine/threads.hpp"

namespace model {
namespace {

using memory::target;
using memory::value;
using cache_access = sim::caches::access;

template <class T>
value read_as(const void* address) noexcept {
  T bits = 0;
  std::memcpy(&bits, address, sizeof(bits));
  return bits;
}

// Returns the value that the access finds. Static constructors run outside the simulation.
value reach(target atomic, cache_access kind) noexcept {
  if (sim::current != nullptr) sim::caches::touch_atomic(atomic.address, kind, atomic.here);
  switch (atomic.size) {
    case 1:
      return read_as<std::uint8_t>(atomic.address);
    case 2:
      return read_as<std::uint16_t>(atomic.address);
    case 4:
      return read_as<std::uint32_t>(atomic.address);
    default:
      return read_as<std::uint64_t>(atomic.address);
  }
}

void overwrite(target atomic, value desired) noexcept {
  std::memcpy(atomic.address, &desired, atomic.size);
}

// The hooks keep "held" in a mutex's first word. Its second says that a thread may be asleep on it.
std::uint32_t& contended_flag(const void* mutex) noexcept {
  return static_cast<std::uint32_t*>(const_cast<void*>(mutex))[1];
}

}  // namespace

void shadow::check(const void* address, std::size_t size, access kind, code_address here) noexcept {
  const cache_access as = kind == access::read ? cache_access::read : cache_access::write;
  for (std::size_t offset = 0; offset < size; offset += 64) {
    sim::caches::touch(static_cast<const std::byte*>(address) + offset, as, here);
  }
}

value memory::load(target atomic, std::memory_order) noexcept {
  return reach(atomic, cache_access::read);
}

void memory::store(target atomic, value desired, std::memory_order order) noexcept {
  reach(atomic, order == std::memory_order::seq_cst ? cache_access::locked : cache_access::write);
  overwrite(atomic, desired);
}

value memory::modify(target atomic, value (*combine)(value, value), value operand,
                     std::memory_order) noexcept {
  const value old = reach(atomic, cache_access::locked);
  overwrite(atomic, combine(old, operand));
  return old;
}

bool memory::compare_exchange(target atomic, value& expected, value desired, bool,
                              std::memory_order, std::memory_order) noexcept {
  const value wanted = std::exchange(expected, reach(atomic, cache_access::locked));
  if (expected == wanted) overwrite(atomic, desired);
  return expected == wanted;
}

void memory::fence(std::memory_order order, code_address) noexcept {
  if (order == std::memory_order::seq_cst && sim::current != nullptr) sim::caches::fence();
}

void memory::light_fence(code_address) noexcept {}

// As in the GNU C library, a thread that finds a mutex held sleeps without spinning, and an unlock
// wakes one sleeper, which then competes with newcomers. `key` is the mutex.
void threads::block_on(const void* key, code_address here) noexcept {
  std::uint32_t& contended = contended_flag(key);
  contended = 1;
  sim::kernel::futex_wait(&contended, 1, sim::never, here);
  contended = 1;  // others may still be asleep
}

void threads::wake_all(const void* key) noexcept {
  if (sim::current == nullptr) return;
  std::uint32_t& contended = contended_flag(key);
  sim::caches::fence();  // a real unlock is a locked instruction
  if (std::exchange(contended, 0) != 0) sim::kernel::futex_wake(&contended, 1, nullptr);
}

}  // namespace model

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is the linker's
extern "C" int __wrap_pthread_mutex_trylock(pthread_mutex_t* mutex) {
  const model::memory::target held{mutex, sizeof(int), __builtin_return_address(0)};
  if (model::reach(held, sim::caches::access::locked) != 0) return EBUSY;
  model::overwrite(held, 1);
  return 0;
}

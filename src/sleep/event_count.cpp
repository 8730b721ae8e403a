#include "sleep/event_count.hpp"

#include "memory/hash.hpp"

namespace filch::detail {

constinit decltype(event_counts) event_counts;

std::size_t event_count_index(const void* key) noexcept {
  return hash_address(key, event_count_bits);
}

event_count& event_count_at(std::size_t index) noexcept { return (*event_counts)[index]; }

FILCH_NOINLINE void wake_waiters(const void* key) noexcept { event_count_for(key).notify(); }

void wake_every_waiter() noexcept {
  for (event_count& each : *event_counts) each.notify();
}

}  // namespace filch::detail

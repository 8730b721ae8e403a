#include "sleep/event_count.hpp"

#include <array>

#include "memory/hash.hpp"

namespace filch::detail {
namespace {

constexpr unsigned event_count_bits = 10;
constinit std::array<event_count, std::size_t{1} << event_count_bits> event_counts{};

}  // namespace

event_count& event_count_for(const void* key) noexcept {
  return event_counts[hash_address(key, event_count_bits)];
}

FILCH_NOINLINE void wake_waiters(const void* key) noexcept { event_count_for(key).notify(); }

void wake_every_waiter() noexcept {
  for (event_count& each : event_counts) each.notify();
}

}  // namespace filch::detail

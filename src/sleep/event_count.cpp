#include "sleep/event_count.hpp"

#include <array>

#include "memory/hash.hpp"

namespace filch::detail {
namespace {

constexpr unsigned event_count_bits = 10;
constinit std::array<event_count, std::size_t{1} << event_count_bits> event_counts{};

}  // namespace

std::size_t event_count_index(const void* key) noexcept {
  return hash_address(key, event_count_bits);
}

event_count& event_count_at(std::size_t index) noexcept { return event_counts[index]; }

FILCH_NOINLINE void wake_waiters(const void* key) noexcept { event_count_for(key).notify(); }

void wake_every_waiter() noexcept {
  for (event_count& each : event_counts) each.notify();
}

}  // namespace filch::detail

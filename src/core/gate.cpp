#include "core/gate.hpp"

#include <array>

#include "filch/detail/trace.hpp"
#include "memory/hash.hpp"

namespace filch::detail {
namespace {

// A gate counts its wakes, above one bit that says someone holds a ticket.
constexpr std::uint32_t ticket_held = 1;
constexpr unsigned gate_bits = 10;

constinit std::array<atomic<std::uint32_t>, std::size_t{1} << gate_bits> gates{};

atomic<std::uint32_t>& gate_for(const void* key) noexcept {
  return gates[hash_address(key, gate_bits)];
}

// The load is seq_cst against the waiter's check of its condition. If the CAS fails, another waker
// has voided the same tickets.
void open(atomic<std::uint32_t>& gate) noexcept {
  std::uint32_t seen = gate.load(seq_cst);
  if ((seen & ticket_held) != 0 && gate.compare_exchange_strong(seen, seen + 1, relaxed)) {
    futex_wake_all(gate);
  }
}

}  // namespace

gate_ticket::gate_ticket(const void* key) noexcept
    : gate_(gate_for(key)), value_(gate_.fetch_or(ticket_held, seq_cst) | ticket_held) {}

void gate_ticket::park(nanoseconds timeout) const noexcept {
  const trace::parked traced;
  futex_wait(gate_, value_, timeout);
}

void wake_waiters(const void* key) noexcept { open(gate_for(key)); }

void wake_every_waiter() noexcept {
  for (auto& gate : gates) open(gate);
}

}  // namespace filch::detail

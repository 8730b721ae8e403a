// The requests for a line are served in the order in which they are made. So an access can take
// effect when it is requested: whoever could notice must queue behind it.
#include "machine/caches.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>

#include "checker/chance.hpp"
#include "machine/address_space.hpp"
#include "machine/profile.hpp"
#include "machine/threads.hpp"

namespace sim::caches {
namespace {

constexpr std::uintptr_t line_size = 64;

// How far a thread may run ahead of the others while its atomics hit. It saves most switches.
constexpr duration longest_lead = 30;
// A core keeps a line that has just arrived for long enough to run a few instructions on it.
constexpr duration hold_time = 10;
// A core stalls once its stores are this many transfers behind.
constexpr double store_buffer_depth = 4;
// One request in this many is made late. Two threads that each back off for the other, as in
// `std::lock`, would otherwise stay in step for ever.
constexpr int late_request_odds = 256;

// All zeros for a line that nobody has touched.
struct alignas(line_size) line_state {
  std::bitset<max_cores> holders;
  duration busy_until;
  int holder_count;
  bool is_modified;
};
static_assert(sizeof(line_state) == line_size);

struct miss {
  std::uintptr_t line = 0;
  const void* site = nullptr;
  duration done = 0;
};

struct misses_of_core {
  miss last_awaited;
  miss slowest_store;
};

std::array<misses_of_core, max_cores> recent_misses;

std::size_t this_core() noexcept { return static_cast<std::size_t>(current->core); }

std::uintptr_t line_of(const void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address) & ~(line_size - 1);
}

bool is_read(access kind) noexcept { return kind == access::read || kind == access::prefetch; }

bool hits(const line_state& state, access kind) noexcept {
  return state.holders[this_core()] && (is_read(kind) || state.holder_count == 1);
}

void stall(const miss& cause, duration until) noexcept {
  if (until <= current->clock) return;
  profile::note_stall(cause.line, cause.site, until - current->clock);
  current->clock = until;
}

// Each of these returns when the line arrives.

duration share(line_state& state) noexcept {
  const duration start = std::max(current->clock, state.busy_until);
  const duration arrival = start + jittered(costs.transfer);
  // Copies of a clean line are sent without waiting for the last one to arrive.
  state.busy_until = state.is_modified ? arrival : start + costs.shared_read;
  state.is_modified = false;
  state.holders[this_core()] = true;
  ++state.holder_count;
  return arrival;
}

duration take(line_state& state) noexcept {
  const int others = state.holder_count - (state.holders[this_core()] ? 1 : 0);
  state.busy_until = std::max(current->clock, state.busy_until) + jittered(costs.transfer) +
                     costs.invalidation * std::max(others - 1, 0);
  state.is_modified = true;
  state.holders.reset();
  state.holders[this_core()] = true;
  state.holder_count = 1;
  return state.busy_until;
}

[[gnu::noinline]] void fetch(line_state& state, std::uintptr_t line, access kind,
                             const void* site) noexcept {
  if (state.holder_count == 0) {  // the first touch is free
    state.holders[this_core()] = true;
    state.holder_count = 1;
    return;
  }
  if (model::chance::one_in(late_request_odds)) spend(2 * costs.transfer);
  catch_up();
  if (hits(state, kind)) return;  // on the core that the thread has moved to
  const miss request{line, site, is_read(kind) ? share(state) : take(state)};
  profile::note_miss(line, site, !is_read(kind));
  misses_of_core& own = recent_misses[this_core()];
  if (kind == access::write) {
    if (request.done > own.slowest_store.done) own.slowest_store = request;
    stall(request, request.done - store_buffer_depth * costs.transfer);
  } else if (kind != access::prefetch && kind != access::prefetch_to_write) {
    own.last_awaited = request;
    stall(request, request.done);
  }
}

}  // namespace

void touch(const void* address, access kind, const void* site) noexcept {
  spend(costs.access);
  const std::uintptr_t line = line_of(address);
  if (line >= address_space::end) return;  // a thread-local, or the system's own data
  line_state& state = *address_space::at<line_state>(address_space::line_states + line);
  if (!hits(state, kind)) fetch(state, line, kind, site);
  if (!is_read(kind)) state.is_modified = true;
}

void touch_atomic(const void* address, access kind, const void* site) noexcept {
  const miss& last = recent_misses[this_core()].last_awaited;
  const bool is_held = last.line == line_of(address) && current->clock < last.done + hold_time;
  if (kind == access::locked) fence();
  if (!is_held) catch_up_if_ahead(longest_lead);
  touch(address, kind, site);
}

void fence() noexcept {
  const miss& store = recent_misses[this_core()].slowest_store;
  stall(store, store.done);
  spend(costs.locked);
}

}  // namespace sim::caches

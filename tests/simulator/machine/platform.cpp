// Takes the place of src/platform.
#include "platform/platform.hpp"

#include <climits>
#include <numeric>

#include "machine/caches.hpp"
#include "machine/kernel.hpp"
#include "machine/profile.hpp"
#include "machine/threads.hpp"
#include "platform/thread_traits.hpp"
#include "platform/topology.hpp"

namespace filch::detail {

void full_fence() noexcept {
  if (sim::current != nullptr) sim::caches::fence();
}

bool heavy_fence() noexcept {
  if (sim::current != nullptr) sim::kernel::heavy_fence(__builtin_return_address(0));
  return true;
}

void futex_wait(atomic<std::uint32_t>& word, std::uint32_t expected, nanoseconds timeout) noexcept {
  const sim::duration limit =
      timeout == no_limit ? sim::never : static_cast<sim::duration>(timeout);
  sim::kernel::futex_wait(&word, expected, limit, __builtin_return_address(0));
}

void futex_wake_all(atomic<std::uint32_t>& word) noexcept {
  sim::kernel::futex_wake(&word, INT_MAX, __builtin_return_address(0));
}

namespace platform {

nanoseconds now() noexcept {
  constexpr nanoseconds uptime = 1'000'000'000'000;  // a real clock is never near 0
  if (sim::current == nullptr) return uptime;
  sim::spend(sim::costs.clock);
  return uptime + static_cast<nanoseconds>(sim::current->clock);
}
void calibrate_clock() noexcept {}

void relax() noexcept { sim::spend(sim::costs.pause); }
void prefetch_to_write(const void* address) noexcept {
  sim::caches::touch(address, sim::caches::access::prefetch_to_write, __builtin_return_address(0));
}

void prefetch(const void* address) noexcept {
  sim::caches::touch(address, sim::caches::access::prefetch, __builtin_return_address(0));
}

float_mode get_float_mode() noexcept { return {}; }
void set_float_mode(float_mode) noexcept {}

std::optional<thread_handle> start_thread(thread_entry entry, std::size_t) noexcept {
  sim::catch_up();
  const sim::duration arrival = sim::current->clock + sim::jittered(sim::costs.start_latency);
  sim::thread& fresh = sim::start_thread(entry.run, entry.argument, arrival);
  sim::profile::note_call(sim::profile::event::thread_start, __builtin_return_address(0),
                          sim::costs.thread_start);
  sim::compute(sim::costs.thread_start);
  return reinterpret_cast<thread_handle>(&fresh);
}

void join_thread(thread_handle thread) noexcept {
  sim::catch_up();
  sim::join_thread(*reinterpret_cast<sim::thread*>(thread));  // NOLINT(performance-no-int-to-ptr)
}
void detach_thread(thread_handle) noexcept {}
thread_traits thread_traits::of_process() noexcept { return {}; }
bool thread_traits::adopt() const noexcept { return true; }
void name_this_thread(const std::string&, std::size_t) noexcept {}

void yield() noexcept {
  sim::compute(sim::costs.yield);
  sim::offer_core();
}

// The simulated kernel never leaves a thread waiting while a core is free, so none needs moving.
bool confine_thread(thread_handle, std::span<const std::size_t>) noexcept { return true; }
bool can_confine_threads() noexcept { return true; }
int current_cpu() noexcept { return sim::current->core; }
void leave_cpu(int) noexcept {}

bool has_stack_to_spare() noexcept {
  const std::span stack = sim::current->stack;
  return static_cast<std::byte*>(__builtin_frame_address(0)) > &stack[stack.size() / 2];
}

bool enable_heavy_fence() noexcept { return true; }

std::vector<std::size_t> allowed_cpus() {
  std::vector<std::size_t> cpus(count_cpus());
  std::iota(cpus.begin(), cpus.end(), std::size_t{0});
  return cpus;
}
std::size_t count_cpus() { return static_cast<std::size_t>(sim::core_count()); }
std::optional<std::size_t> read_cpu_quota() { return std::nullopt; }
machine read_machine() { return {.unknown_why = "the simulated machine has no topology"}; }

void on_fork(void (*)(), void (*)(), void (*)()) noexcept {}
void pin_module() noexcept {}

}  // namespace platform
}  // namespace filch::detail

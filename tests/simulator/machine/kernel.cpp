#include "machine/kernel.hpp"

#include <cstring>
#include <vector>

#include "machine/caches.hpp"
#include "machine/profile.hpp"
#include "machine/threads.hpp"

namespace sim::kernel {
namespace {

struct sleeper {
  const void* word;
  thread* owner;
};

std::vector<sleeper> sleepers;

void enter_kernel() noexcept {
  caches::fence();
  spend(costs.system_call);
  catch_up();
}

}  // namespace

void futex_wait(const void* word, std::uint32_t expected, duration timeout,
                const void* site) noexcept {
  enter_kernel();
  caches::touch(word, caches::access::read, site);
  if (std::memcmp(word, &expected, sizeof(expected)) != 0) return;
  sleepers.push_back({word, current});
  profile::note_call(profile::event::park, site, costs.park);
  spend(costs.park);
  sleep(timeout);
  std::erase_if(sleepers, [](const sleeper& each) { return each.owner == current; });
}

void futex_wake(const void* word, int most, const void* site) noexcept {
  enter_kernel();
  for (const sleeper& each : sleepers) {
    if (each.word != word) continue;
    if (!wake(*each.owner, current->clock + jittered(costs.wake_latency))) continue;
    profile::note_call(profile::event::wake, site, costs.wake);
    spend(costs.wake);
    if (--most == 0) break;
  }
  catch_up();
}

void heavy_fence(const void* site) noexcept {
  enter_kernel();
  const auto [cores, time_stolen] = interrupt_others(costs.interrupt);
  const duration wait = cores == 0 ? 0 : costs.heavy_fence + costs.fence_per_core * (cores - 1);
  profile::note_call(profile::event::heavy_fence, site, wait + time_stolen);
  spend(wait);
  catch_up();
}

}  // namespace sim::kernel

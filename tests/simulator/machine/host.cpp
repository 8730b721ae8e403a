// A scenario's view of the simulated machine.
#include "scenarios/host.hpp"

#include "machine/profile.hpp"
#include "machine/threads.hpp"

namespace sim::host {

double now() noexcept {
  catch_up();  // which adds the time that interrupts have taken
  return current->clock;
}

void work(double time) noexcept { compute(time); }

void sleep(double time) noexcept {
  catch_up();
  sim::sleep(time);
}

void start_counting() noexcept { profile::start(); }
void stop_counting() noexcept { profile::stop(); }

}  // namespace sim::host

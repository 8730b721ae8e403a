#include "scenarios/census.hpp"

#include <atomic>
#include <utility>

#include "scenarios/host.hpp"

namespace sim::census {
namespace {

std::atomic<unsigned> this_count{0};
std::atomic<std::size_t> attendance{0};
std::atomic<double> latest{0};
constinit thread_local unsigned last_count_attended = 0;

}  // namespace

void reset() noexcept {
  ++this_count;
  attendance = 0;
}

void attend() noexcept {
  if (std::exchange(last_count_attended, this_count) == this_count) return;
  latest = host::now();
  ++attendance;
}

std::size_t threads() noexcept { return attendance; }
double last_arrival() noexcept { return latest; }

}  // namespace sim::census

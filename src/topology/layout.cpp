#include "topology/layout.hpp"

#include <algorithm>
#include <memory>
#include <string>

#include "common/fail.hpp"
#include "common/tuning.hpp"
#include "filch/errors.hpp"
#include "topology/cpu_choice.hpp"
#include "topology/sizing.hpp"

namespace filch::detail {
namespace {

// Pools with no placement share one reading, which is kept for the reasons that the default pool
// is.
const platform::machine& remembered_machine() {
  static constinit std::atomic<const platform::machine*> instance{nullptr};
  const platform::machine* known = instance.load(acquire);  // partner: the exchange below
  if (known != nullptr) return *known;
  auto fresh = std::make_unique<platform::machine>(platform::read_machine());
  return instance.compare_exchange_strong(known, fresh.get(), acq_rel) ? *fresh.release() : *known;
}

}  // namespace

layout::layout(const placement& wanted, count threads, std::size_t quota)
    : is_placed_(wanted != placement{}), allowed_(platform::allowed_cpus()) {
  cpus_ = std::min(allowed_.empty() ? platform::count_cpus() : allowed_.size(), quota);
  default_size_ = cpus_;
  if (is_placed_) {
    const platform::machine chosen = choose_cpus(wanted, allowed_);
    is_foreign_ = chosen.is_foreign;
    chosen_ = chosen.cpus.size();
    default_size_ = std::min(chosen_, quota);
    if (wanted.pin) pins_ = order_of_pinning(chosen, wanted);
    neighbours_ = neighbours(chosen.cpus);
    if (!is_foreign_) allowed_ = ids_of(chosen);
    cpus_ = std::min(cpus_, chosen_);
  } else if (allowed_.size() > tuning::threads_per_look &&
             size_for(threads) > tuning::threads_per_look) {
    if (const auto& whole = remembered_machine(); !whole.is_foreign && !whole.cpus.empty()) {
      neighbours_ = neighbours(part_of(whole, allowed_).cpus);
    }
  }
}

std::size_t layout::size_for(count threads) const {
  const std::size_t size = choose_size(threads, default_size_);
  if (threads == 0) return std::min(size, chosen_);
  if (!pins_.empty() && size > pins_.size()) {
    const std::string message = "cannot pin " + std::to_string(size) +
                                " threads to a CPU each: the placement has " +
                                std::to_string(pins_.size());
    raise_invalid_argument(message.c_str());
  }
  return size;
}

void layout::confine(platform::thread_handle thread, std::size_t rank) const noexcept {
  const bool is_pinned = rank < pins_.size() && !is_foreign_;
  const bool done = platform::confine_thread(
      thread, is_pinned ? std::span(pins_).subspan(rank, 1) : std::span(allowed_));
  static constinit std::atomic<bool> warned{false};
  if (!done && is_placed_ && !is_foreign_ && !warned.exchange(true, relaxed)) {
    warn("a thread runs outside its pool's placement: the system no longer allows those CPUs");
  }
}

void layout::settle(std::size_t rank) noexcept {
  if (!knows_neighbours()) return;
  const std::size_t cpu =
      rank < pins_.size() ? pins_[rank] : static_cast<std::size_t>(platform::current_cpu());
  neighbours_.settle(rank, cpu);
}

neighbours::walk layout::walk_from(std::size_t rank, std::size_t turn) noexcept {
  settle(rank);
  return {neighbours_, rank, turn};
}

}  // namespace filch::detail

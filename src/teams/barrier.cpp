#include "filch/barrier.hpp"

#include <algorithm>
#include <utility>

#include "filch/detail/trace.hpp"
#include "filch/errors.hpp"
#include "filch/pool.hpp"
#include "filch/wait_until.hpp"

namespace filch {
namespace detail {

void arrivals::reserve(std::size_t size) {
  std::size_t nodes = 0;
  while (size > fan_in) nodes += size = (size + fan_in - 1) / fan_in;
  if (nodes <= nodes_below_) return;
  below_ = std::make_unique<node[]>(nodes);  // NOLINT(modernize-avoid-c-arrays)
  nodes_below_ = nodes;
}

arrivals::phase arrivals::arrive(std::size_t index, std::size_t size) noexcept {
  // Acquires from the earlier children, and releases them with this one to the later ones.
  const auto add_share = [](node& to, std::size_t child, std::size_t children) {
    const auto share = static_cast<std::uint32_t>(child == 0 ? fan_in + 1 - children : 1);
    const std::uint32_t before = to.word.fetch_add(share, acq_rel);
    return std::pair(phase_in(before), phase_in(before + share) != phase_in(before));
  };
  if (size > fan_in) {
    const phase joined = present();
    for (node* level = below_.get(); size > fan_in; index /= fan_in) {
      const std::size_t siblings = std::min<std::size_t>(fan_in, size - index / fan_in * fan_in);
      if (!add_share(level[index / fan_in], index % fan_in, siblings).second) return joined;
      size = (size + fan_in - 1) / fan_in;
      level += size;
    }
  }
  const void* const key = this;  // a sole waiter may destroy this once the phase has passed
  const auto [joined, is_last] = add_share(root_, index, size);
  if (is_last) notify_all(key);
  return joined;
}

namespace {

// Two keys in turn: a thread may arrive for the next phase before another has left this one.
trace::key trace_key(const barrier& meeting, barrier::phase joined) noexcept {
  return {&meeting, static_cast<std::uint32_t>(joined) % 2};
}

}  // namespace
}  // namespace detail

barrier::barrier(count size) : size_(static_cast<std::size_t>(size.value())) {
  if (size.negative() || size == 0 || size.value() > max_pool_size) {
    detail::raise_invalid_argument("a barrier is for 1 to 4096 threads");
  }
  arrivals_.reserve(size_);
}

barrier::phase barrier::arrive(count index) {
  if (index.value() >= size_) detail::raise_invalid_argument("a barrier has no such index");
  if (detail::trace::is_on()) detail::trace::precede(detail::trace_key(*this, arrivals_.present()));
  return arrivals_.arrive(static_cast<std::size_t>(index.value()), size_);
}

void barrier::wait(phase joined) const {
  wait_until(key(), [&] { return has_passed(joined); });
  detail::trace::follow(detail::trace_key(*this, joined));
}

}  // namespace filch

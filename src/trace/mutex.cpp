#include "filch/mutex.hpp"

#include <chrono>
#include <utility>

#include "filch/detail/trace_calls.hpp"
#include "scheduler/interface.hpp"
#include "trace/tracy.hpp"

namespace filch {

namespace to_tracy = detail::trace::to_tracy;

mutex::mutex(std::string_view name, detail::source_line where)
    : name_(name), where_(where), in_tracy_(to_tracy::make_lock(name, where)) {
  using namespace detail::trace;
  if (is_on()) note_site({kind::lock, name_.view(), where_});
}

mutex::~mutex() { to_tracy::destroy_lock(in_tracy_); }

void mutex::wait() {
  using namespace std::chrono_literals;
  if (detail::context::current() == nullptr) return inner_.lock();
  for (std::uint32_t seen = holds_.load(detail::relaxed);;) {
    // Not the steady clock: older ThreadSanitizers do not know the call that waits by it.
    if (inner_.try_lock_until(std::chrono::system_clock::now() + 100ms)) return;
    const std::uint32_t now = holds_.load(detail::relaxed);
    if (std::exchange(seen, now) == now) break;
  }
  const detail::lent_slots lent(detail::lent_slots::reason::block);
  inner_.lock();
}

void mutex::lock() {
  using namespace detail::trace;
  const bool tracy_waits = to_tracy::before_lock(in_tracy_);
  if (is_on()) {
    take_recorded(inner_, this, lock_kind::mutex, {kind::lock, name_.view(), where_},
                  [&] { wait(); });
  } else if (!inner_.try_lock()) {
    wait();
  }
  if (tracy_waits) to_tracy::after_lock(in_tracy_);
  holds_.store(holds_.load(detail::relaxed) + 1, detail::relaxed);
}

bool mutex::try_lock() noexcept {
  using namespace detail::trace;
  const bool is_taken =
      is_on() ? try_recorded(inner_, this, lock_kind::mutex, {kind::lock, name_.view(), where_})
              : inner_.try_lock();
  if (!is_taken) return false;
  to_tracy::after_try_lock(in_tracy_);
  holds_.store(holds_.load(detail::relaxed) + 1, detail::relaxed);
  return true;
}

void mutex::unlock() noexcept {
  using namespace detail::trace;
  if (is_on()) note_lock(lock_step::release, this);
  to_tracy::before_unlock(in_tracy_);
  inner_.unlock();
}

}  // namespace filch

#include "filch/mutex.hpp"

#include <chrono>

#include "scheduler/interface.hpp"
#include "trace/session.hpp"
#include "trace/tracy.hpp"

namespace filch {

namespace to_tracy = detail::trace::to_tracy;

mutex::mutex(std::string_view name, detail::source_line where)
    : name_(name), where_(where), in_tracy_(to_tracy::make_lock(name, where)) {}

mutex::~mutex() { to_tracy::destroy_lock(in_tracy_); }

// Before the mutex is taken, so that looking up its name lengthens no hold.
mutex::account mutex::open_account() const noexcept {
  using namespace detail::trace;
  account opened;
  if (!is_on()) return opened;
  with_recorder([&](recorder& own) {
    opened.row = own.before_lock(this, {kind::lock, name_, where_});
    opened.session = access::session();
  });
  return opened;
}

void mutex::begin_hold(account opened) noexcept {
  holds_.store(holds_.load(detail::relaxed) + 1, detail::relaxed);
  account_ = opened;
  if (opened.session != 0) held_since_ = detail::platform::now();
}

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
  const account opened = open_account();
  const bool tracy_waits = to_tracy::before_lock(in_tracy_);
  if (!inner_.try_lock()) {
    const detail::nanoseconds since = detail::platform::now();
    wait();
    if (opened.session != 0 && opened.session == access::session()) {
      unnoted_wait = {opened.row, since, detail::platform::now()};
    }
  }
  if (tracy_waits) to_tracy::after_lock(in_tracy_);
  begin_hold(opened);
}

bool mutex::try_lock() noexcept {
  const account opened = open_account();
  if (!inner_.try_lock()) return false;
  to_tracy::after_try_lock(in_tracy_);
  begin_hold(opened);
  return true;
}

// The next holder may destroy the mutex, so nothing of it is touched once it is free.
void mutex::unlock() noexcept {
  using namespace detail::trace;
  const account opened = account_;
  const detail::nanoseconds since = held_since_;
  const detail::nanoseconds until = opened.session != 0 ? detail::platform::now() : 0;
  to_tracy::before_unlock(in_tracy_);
  inner_.unlock();
  with_recorder_of(opened.session,
                   [&](recorder& own) { own.note_lock_hold(opened.row, since, until); });
}

}  // namespace filch

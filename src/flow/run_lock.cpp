#include "flow/run_lock.hpp"

#include "common/fail.hpp"
#include "filch/detail/trace.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail {
namespace {

constexpr const char* already_running = "a graph was run while it was already running";

}  // namespace

run_lock::part::part(run_lock& whole, const latch& goal) noexcept
    : whole_(whole), goal_(goal), back_(&whole.parts_) {
  const std::lock_guard guard(whole.mutex_);
  next_ = std::exchange(whole.parts_, this);
  if (next_ != nullptr) next_->back_ = &next_;
}

run_lock::part::~part() {
  const std::lock_guard guard(whole_.mutex_);
  if (next_ != nullptr) next_->back_ = back_;
  *back_ = next_;
}

// A thread that waits may run the tasks of its `thread_queue`, and so come here a second time.
bool run_lock::may_wait() const noexcept {
  const worker* const me = context::current();
  const std::thread::id thread = std::this_thread::get_id();
  if (me == nullptr || !is_at_work(*me)) return false;
  if (holder_ == std::thread::id{} || holder_ == thread) return false;
  for (const waiting_run* each = first_waiting_; each != nullptr; each = each->next) {
    if (each->thread == thread) return false;
  }
  for (const part* each = parts_; each != nullptr; each = each->next_) {
    if (is_at_work_for(*me, each->goal_)) return false;
  }
  return true;
}

void run_lock::lock() {
  waiting_run mine;
  trace::reset(&mine.turn);
  {
    const std::lock_guard guard(mutex_);
    if (!is_held()) {
      is_held_.store(true, relaxed);
      holder_ = mine.thread;
      return;
    }
    if (!may_wait()) raise_misuse(already_running);
    waiting_run** end = &first_waiting_;
    while (*end != nullptr) end = &(*end)->next;
    *end = &mine;
  }
  static_cast<void>(wait_passively(mine.turn));
}  // NOLINT(clang-analyzer-core.StackAddressEscape): `unlock` has taken it out of the list

void run_lock::lock_as_node() {
  const std::lock_guard guard(mutex_);
  if (is_held()) raise_misuse(already_running);
  is_held_.store(true, relaxed);
  holder_ = {};
}

void run_lock::unlock() noexcept {
  std::unique_lock guard(mutex_);
  waiting_run* const next = first_waiting_;
  if (next == nullptr) return is_held_.store(false, relaxed);
  first_waiting_ = next->next;
  holder_ = next->thread;
  guard.unlock();
  trace::precede(&next->turn);
  next->turn.count_down();
}

}  // namespace filch::detail

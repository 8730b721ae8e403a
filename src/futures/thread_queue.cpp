#include "filch/thread_queue.hpp"

#include <algorithm>

#include "common/fail.hpp"
#include "futures/thread_queue_state.hpp"

namespace filch {
namespace detail {

// ---- The owner's list of its queues, which nothing else is in.

void thread_queue_state::join_list() noexcept {
  pinned_work** end = &first_pinned_work();
  while (*end != nullptr) end = &(*end)->next;
  *end = this;
}

void thread_queue_state::leave_list() noexcept {
  pinned_work** link = &first_pinned_work();
  while (*link != this) link = &(*link)->next;
  *link = std::exchange(next, nullptr);
}

// Only the owner may change its list, so a queue that another thread has closed stays until now.
void thread_queue_state::drop_closed() noexcept {
  for (pinned_work* rest = first_pinned_work(); rest != nullptr;) {
    auto& queue = static_cast<thread_queue_state&>(*std::exchange(rest, rest->next));
    if (!queue.is_closed_.load(relaxed)) continue;
    queue.leave_list();
    const shared_thread_queue last = std::move(queue.listed_);
  }
}

void thread_queue_state::open() {
  static_cast<void>(default_scheduler());  // now, so that `run_oldest` need not make it
  drop_closed();
  listed_ = shared_from_this();
  join_list();
}

// Not by the thread's id, which a later thread may be given.
bool thread_queue_state::is_owned_by_this_thread() const noexcept {
  const pinned_work* each = first_pinned_work();
  while (each != nullptr && each != this) each = each->next;
  return each != nullptr && !is_closed_.load(relaxed) && !is_inherited();
}

// ---- Adding tasks.

bool thread_queue_state::push(task& work, canceller cancel) noexcept {
  if (is_inherited()) return false;
  std::unique_lock lock(mutex_);
  if (is_closed_.load(relaxed)) return false;
  FILCH_TRY { entries_.push_back({&work, cancel, pushed_++}); }
  FILCH_CATCH_ALL { return false; }
  const void* const parked_on = std::exchange(parked_on_, nullptr);
  const bool calls_wake = !std::exchange(is_wake_unanswered_, true);
  if (calls_wake) calls_of_wake_.add();
  lock.unlock();
  if (parked_on != nullptr) wake_waiters(parked_on);
  if (calls_wake) {
    if (wake_) wake_();
    calls_of_wake_.count_down();
  }
  return true;
}

// ---- Running them.

// Runs the oldest task whose number is in this range. False if there is none.
bool thread_queue_state::run_oldest(std::uint64_t first, std::uint64_t end) noexcept {
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::lower_bound(entries_, first, {}, &entry::number);
  if (found == entries_.end() || found->number >= end) return false;
  task& work = *found->work;
  entries_.erase(found);
  if (entries_.empty()) is_wake_unanswered_ = false;
  const running_task record{&work, running_, pushed_};
  lock.unlock();

  const shared_thread_queue alive = listed_;  // the task may destroy the `thread_queue`
  leave_list();
  join_list();  // at the end, so that the queues of one thread take turns
  running_ = &record;
  FILCH_TRY {
    const context here(default_scheduler());
    const helping working(here.me);
    work.execute(here.me, runner::waiter);
  }
  FILCH_CATCH_ALL { fatal("there is no memory to run a task of a thread_queue"); }
  running_ = record.outer;
  return true;
}

std::size_t thread_queue_state::run_pending() noexcept {
  std::unique_lock lock(mutex_);
  is_wake_unanswered_ = false;
  const std::uint64_t end = pushed_;
  lock.unlock();
  std::size_t taken = 0;
  while (run_oldest(0, end)) ++taken;
  return taken;
}

// If each task of a long queue waits, each starts the next on top of itself. Once that has used
// half the stack, a wait takes only what has come since its own task began, which it most likely
// needs.
std::uint64_t thread_queue_state::first_for_wait() const noexcept {
  return running_ == nullptr || platform::has_stack_to_spare() ? 0 : running_->pushed_before;
}

bool thread_queue_state::run_one() noexcept {
  return runs_in_waits() && run_oldest(first_for_wait(), UINT64_MAX);
}

bool thread_queue_state::has_work_or_watch(const void* key) noexcept {
  if (!runs_in_waits()) return false;
  const std::uint64_t first = first_for_wait();
  const std::lock_guard lock(mutex_);
  if (!entries_.empty() && entries_.back().number >= first) return true;
  parked_on_ = key;
  return false;
}

void thread_queue_state::defer_during(function_ref<> body) {
  ++deferrals_;
  FILCH_TRY { body(); }
  FILCH_CATCH_ALL {
    --deferrals_;
    FILCH_RETHROW;
  }
  --deferrals_;
}

void thread_queue_state::refuse_endless_wait(const task& work) const {
  if (!is_owned_by_this_thread()) return;
  if (deferrals_ != 0) raise_misuse("a thread_queue's task was waited for inside its defer_during");
  for (const running_task* each = running_; each != nullptr; each = each->outer) {
    if (each->work == &work) {
      raise_misuse("a thread_queue's task was waited for from inside it, or from one of its waits");
    }
  }
}

// A forked child leaves its parent's tasks alone, and the mutex, which may have been held.
void thread_queue_state::close() noexcept {
  if (is_inherited()) {
    is_closed_.store(true, relaxed);
    return drop_closed();
  }
  const bool is_owner = is_owned_by_this_thread();
  std::unique_lock lock(mutex_);
  while (is_owner && !entries_.empty()) {
    lock.unlock();
    run_pending();
    lock.lock();
  }
  is_closed_.store(true, relaxed);
  while (!entries_.empty()) {
    const entry unrun = entries_.front();
    entries_.pop_front();
    lock.unlock();
    unrun.cancel(*unrun.work);
    lock.lock();
  }
  lock.unlock();
  static_cast<void>(wait_passively(calls_of_wake_));
  wake_ = nullptr;
  drop_closed();
}

const shared_thread_queue& state_of(thread_queue& queue) noexcept { return queue.state_; }

bool is_served_here(const thread_queue_state& queue) noexcept {
  return queue.is_owned_by_this_thread();
}

namespace {

// A share of the queue, which the call may destroy.
shared_thread_queue for_owner(const shared_thread_queue& queue) {
  if (!queue->is_owned_by_this_thread()) {
    raise_misuse("only the thread that made a thread_queue may run or defer its tasks");
  }
  return queue;
}

}  // namespace
}  // namespace detail

thread_queue::thread_queue(std::function<void()> wake)
    : state_(std::make_shared<detail::thread_queue_state>(std::move(wake))) {
  state_->open();
}

thread_queue::~thread_queue() { state_->close(); }

std::size_t thread_queue::run_pending() { return detail::for_owner(state_)->run_pending(); }

void thread_queue::defer(detail::function_ref<> body) {
  detail::for_owner(state_)->defer_during(body);
}

bool thread_queue::is_this_thread() const noexcept { return state_->is_owned_by_this_thread(); }

}  // namespace filch

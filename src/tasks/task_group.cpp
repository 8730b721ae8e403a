#include "filch/task_group.hpp"

#include <algorithm>
#include <string>

#include "common/fail.hpp"
#include "filch/detail/trace.hpp"
#include "filch/pool.hpp"
#include "scheduler/interface.hpp"

namespace filch {
namespace detail {

FILCH_FLATTEN void group_task::execute(worker& me, runner role) noexcept {
  task_group& owner = *group;
  {
    const running setting(me, role, owner.pending_, mode);
    const trace::piece traced(this, &owner.pending_);
    if (owner.admits()) {
      FILCH_TRY { invoke(); }
      FILCH_CATCH_ALL { owner.stop(std::current_exception()); }
    }
    free();
  }
  finish_pending(me, owner.pending_);
}

namespace {

void wait_for_group(scheduler& pool, latch& pending, help at_least) {
  if (pending.is_open()) return trace::follow(&pending);
  const weak_context here(pool, pending);
  if (!here) return trace::follow(&pending);
  wait_for_tasks(here->me, pending, std::max(here->help_allowed(), at_least));
}

// The tasks point at the group, so it cannot go while one might still run.
void wait_in_destructor(scheduler& pool, latch& pending) noexcept {
  if (is_left_behind(pool, pending)) return;
  // What this may throw is misuse or exhaustion, and ends the program with its message.
  wait_for_group(pool, pending, help::when_stranded);
}

void report_uncollected([[maybe_unused]] const std::exception_ptr& error) noexcept {
#if FILCH_EXCEPTIONS
  constexpr const char* message = "a task_group was destroyed with an error that no wait collected";
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& cause) {
    warn(message, cause.what());
  } catch (...) {
    warn(message);
  }
#endif
}

}  // namespace
}  // namespace detail

task_group::task_group() : task_group(detail::current_scheduler()) {}

task_group::task_group(pool& owner) : task_group(owner.core()) {}

task_group::task_group(detail::scheduler& core) noexcept
    : pool_(&core), exceptions_at_birth_(std::uncaught_exceptions()) {
  detail::trace::reset(&pending_);
}

task_group::~task_group() {
  if (!pending_.is_open()) {
    if (std::uncaught_exceptions() > exceptions_at_birth_) cancel();
    detail::wait_in_destructor(*pool_.load(detail::relaxed), pending_);
  }
  detail::trace::follow(&pending_);
  if (error_) detail::report_uncollected(error_);
}

FILCH_FLATTEN void task_group::enqueue(detail::group_task& work, detail::source_line where) {
  FILCH_TRY {
    detail::scheduler* core = pool_.load(detail::acquire);
    if (detail::is_inherited(*core)) [[unlikely]] {
      if (!pending_.is_open()) {
        detail::raise_misuse("a forked child spawned into a group that holds work of its parent");
      }
      core = &detail::successor_of(*core);
      pool_.store(core, detail::release);
    }
    const detail::context here(*core);
    work.group = this;
    work.mode = detail::current_mode();
    detail::reserve_task(here.me);
    detail::add_pending(here.me, pending_);
    detail::trace::spawn(&work, {.where = where});
    detail::spawn(here.me, {&work, &pending_});
  }
  FILCH_CATCH_ALL {
    work.free();
    FILCH_RETHROW;
  }
}

// A task is skipped only under the lock, so the stop that skipped it has not been reported yet.
bool task_group::admits() noexcept {
  if (!stopped_.load(detail::relaxed)) [[likely]] {
    return true;
  }
  const std::lock_guard lock(mutex_);
  return !stopped_.load(detail::relaxed);
}

FILCH_NOINLINE void task_group::stop(std::exception_ptr error) noexcept {
  std::unique_lock lock(mutex_);
  stopped_.store(true, detail::relaxed);
  if (!error_) error_ = std::move(error);
  std::stop_source source = source_;  // NOLINT(performance-unnecessary-copy-initialization)
  lock.unlock();
  source.request_stop();  // runs callbacks, so not under the lock
}

void task_group::cancel() noexcept { stop(nullptr); }

std::stop_token task_group::stop_token() const {
  const std::lock_guard lock(mutex_);
  if (!source_.stop_possible()) {
    source_ = std::stop_source();
    if (stopped_.load(detail::relaxed)) source_.request_stop();
  }
  return source_.get_token();
}

status task_group::collect(std::uint32_t reports_before) {
  std::exception_ptr error;
  {
    const std::lock_guard lock(mutex_);
    if (!stopped_.load(detail::relaxed)) {
      return reports_.load(detail::relaxed) == reports_before ? status::done : status::cancelled;
    }
    reports_.fetch_add(1, detail::relaxed);
    stopped_.store(false, detail::release);  // `reports_`, to `try_wait`
    source_ = std::stop_source(std::nostopstate);
    error = std::exchange(error_, nullptr);
  }
  if (error) std::rethrow_exception(error);
  return status::cancelled;
}

status task_group::try_wait() {
  const std::uint32_t reports_before = reports_.load(detail::relaxed);
  detail::wait_for_group(*pool_.load(detail::acquire), pending_, detail::help::nothing);
  if (!stopped_.load(detail::acquire) && reports_.load(detail::relaxed) == reports_before) {
    return status::done;
  }
  return collect(reports_before);
}

void task_group::wait() {
  if (try_wait() == status::cancelled) detail::raise_cancelled();
}

}  // namespace filch

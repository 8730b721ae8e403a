#include "core/dig.hpp"
#include "core/fail.hpp"
#include "core/run.hpp"
#include "core/wait.hpp"
#include "filch/detail/future_state.hpp"

namespace filch::detail {
namespace {

// Whoever sets `claimed` first runs or cancels the task. Whoever comes second to `produced` and
// `abandoned` disposes of the result. Whoever comes second to `abandoned` and `dequeued` frees the
// memory. The first releases and the second acquires, so it sees all that the first did.
constexpr std::uint32_t claimed = 1;
constexpr std::uint32_t produced = 2;
constexpr std::uint32_t abandoned = 4;
constexpr std::uint32_t dequeued = 8;

}  // namespace

void future_state::submit(scheduler* pool) {
  FILCH_TRY {
    pool_ = pool != nullptr ? pool : &scheduler::current();
    const seat here(*pool_);
    reserve_task(here.me);
    enqueue(here.me, {this, &done_});
  }
  FILCH_CATCH_ALL {
    free();
    FILCH_RETHROW;
  }
}

// Releases the count that `run_here` added to `execute`, and so to `wait_idle`.
bool future_state::claim() noexcept {
  return !is_spent() && (flags_.fetch_or(claimed, release) & claimed) == 0;
}

bool future_state::is_spent() const noexcept { return (flags_.load(relaxed) & claimed) != 0; }

void future_state::store_result(bool skip) noexcept {
  produce(skip);
  if ((flags_.fetch_or(produced, acq_rel) & abandoned) != 0) dispose();
}

void future_state::run_claimed(worker& me, runner role) noexcept {
  {
    const running setting(me, role, done_, mode);
    store_result(stop_.stop_requested());
  }
  done_.count_down();
}

void future_state::execute(worker& me, runner role) noexcept {
  if (claim()) run_claimed(me, role);
  if ((flags_.fetch_or(dequeued, acq_rel) & abandoned) != 0) free();
}

void future_state::abandon() noexcept {
  std::uint32_t seen = flags_.load(acquire);
  while ((seen & produced) == 0) {
    if (flags_.compare_exchange_weak(seen, seen | abandoned, release, acquire)) return;
  }
  dispose();
  if ((seen & dequeued) != 0 || (flags_.fetch_or(abandoned, acq_rel) & dequeued) != 0) free();
}

bool future_state::cancel() {
  if (is_spent()) return false;
  const waiting_seat here(*pool_, done_);  // the pool must outlive the latch's being shut
  if (!claim()) return false;
  store_result(true);
  done_.count_down();
  return true;
}

// Runs the task on this thread unless another has it, and keeps spent tasks from piling up.
void future_state::run_here(worker& me) noexcept {
  if (is_spent()) return;
  const helping working(me);
  if (const auto entry = dig_nearby(me, done_, 1)) {
    run_task(me, runner::waiter, *entry);
  } else {
    me.queued.add();  // the queue's count ends with its entry, which may go before this run ends
    if (claim()) run_claimed(me, runner::waiter);
    me.retired.add();
    if (++me.spent_tasks > std::max(me.tasks.size() / 2, tuning::spent_tasks_kept)) {
      me.spent_tasks = 0;
      sweep(me);
    }
  }
  finish_tasks(me);
}

void future_state::wait() {
  const waiting_seat here(*pool_, done_);
  if (!here) return;
  const bool may_run = here->may_run_tasks();
  if (may_run) {
    run_here(here->me);
  } else if (stop_.stop_requested()) {
    cancel();
  }
  wait_for_tasks(here->me, done_, may_run ? help::forks_and_tasks : help::nothing);
}

bool future_state::wait_for(nanoseconds timeout) {
  if (timeout > 0) {
    // Refuses a wait for a parent process's work, and asks again for a thread that was refused.
    if (const waiting_seat here(*pool_, done_); here) pool_->cover(&here->me);
  }
  return wait_passively(done_, timeout);
}

void future_state::ensure_progress() {
  const waiting_seat here(*pool_, done_);
  if (!here || is_spent()) return;
  worker& me = here->me;
  const auto is_other_thread = [&](worker* each) {
    return each != &me && each->mail.get() > mailbox::state::starting;
  };
  if (std::ranges::any_of(pool_->threads(), is_other_thread)) return;
  worker* const other = pool_->thread_at(me.rank == 0 ? 1 : 0);
  if (other == nullptr || !pool_->start(&me, *other)) run_here(me);
}

}  // namespace filch::detail

// The life of a future's state: who runs it, who disposes of its result, and who frees it.
#include "core/dig.hpp"
#include "core/fail.hpp"
#include "core/run.hpp"
#include "core/wait.hpp"
#include "filch/detail/future_state.hpp"

namespace filch::detail {
namespace {

// Whoever sets `claimed` first runs or cancels the task. Whoever comes second to `produced` and
// `abandoned` disposes of the result, and to `produced` and `followed` sees to the links. The last
// holder frees the memory. In each case the others release and that one acquires, so it sees all
// that they did.
constexpr std::uint64_t claimed = 1;
constexpr std::uint64_t produced = 2;
constexpr std::uint64_t abandoned = 4;
constexpr std::uint64_t followed = 8;

}  // namespace

void future_state::submit(scheduler* pool, submit_options&& options, source_line where) {
  FILCH_TRY {
    const priority level = options.priority ? checked(*options.priority) : thread_priority;
    stop_ = std::move(options.stop);
    pool_ = pool != nullptr ? pool : &scheduler::current();
    home_ = pool_->id();
    const seat here(*pool_);
    reserve_task(here.me, level);
    trace::reset(&done_);
    trace::spawn(this, {trace::kind::task, options.name, where});
    mode = {platform::get_float_mode(), level};
    enqueue(here.me, {this, &done_});
  }
  FILCH_CATCH_ALL {
    free();
    FILCH_RETHROW;
  }
}

void future_state::hold() noexcept { flags_.fetch_add(one_holder, relaxed); }

void future_state::let_go() noexcept {
  if (flags_.fetch_sub(one_holder, acq_rel) < 2 * one_holder) free();
}

// Releases the count that `run_here` added to `execute`, and so to `wait_idle`.
bool future_state::claim() noexcept {
  return !is_spent() && (flags_.fetch_or(claimed, release) & claimed) == 0;
}

bool future_state::is_spent() const noexcept { return (flags_.load(relaxed) & claimed) != 0; }

// True if the caller must `notify` once it has opened the latch.
bool future_state::store_result(bool skip) noexcept {
  produce(skip);
  const std::uint64_t before = flags_.fetch_or(produced, acq_rel);
  if ((before & abandoned) != 0) dispose();
  return (before & followed) != 0;
}

// False if that came too late for `store_result` to see.
bool future_state::mark_followed() noexcept {
  return (flags_.fetch_or(followed, release) & produced) == 0;
}

void future_state::publish() noexcept {
  const bool is_followed = store_result(true);
  trace::precede(&done_);
  done_.count_down();
  if (is_followed) notify();
}

// Notifying may run a user's code, so a worker must not seem to be looking for work meanwhile.
void future_state::run_claimed(worker& me, runner role) noexcept {
  bool is_followed = false;
  {
    running setting(me, role, done_, mode);
    const trace::piece traced(this, &done_);
    if (trace::is_on()) note_inputs();
    is_followed = store_result(stop_.stop_requested());
    if (is_followed) setting.stay_busy();
  }
  done_.count_down();
  if (!is_followed) return;
  notify();
  if (role == runner::idle_worker) running::end_busy(me);
}

void future_state::execute(worker& me, runner role) noexcept {
  if (claim()) run_claimed(me, role);
  let_go();
}

// Until there is a result, whoever will produce it is a holder, so the future is not the last.
void future_state::abandon() noexcept {
  std::uint64_t seen = flags_.load(acquire);
  while ((seen & produced) == 0) {
    if (flags_.compare_exchange_weak(seen, (seen | abandoned) - one_holder, release, acquire))
      return;
  }
  dispose();
  seen < 2 * one_holder ? free() : let_go();
}

bool future_state::cancel() {
  if (is_spent()) return false;
  if (dependence* const needs = inputs()) {
    if (needs->when != trigger::queued_after_all) return false;
    if (cancel_unreleased(*needs)) return true;
    if (!is_queued(true)) return false;
  }
  const waiting_seat here(*pool_, done_);  // the pool must outlive the latch's being shut
  if (!here) return false;
  here->me.queued.add();  // so that the pool is not idle before what this leads to is queued
  const bool is_mine = claim();
  if (is_mine) publish();
  here->me.retired.add();
  finish_tasks(here->me);
  return is_mine;
}

// Runs the task on this thread unless another has it, and keeps spent tasks from piling up.
void future_state::run_here(worker& me) noexcept {
  if (is_spent()) return;
  const helping working(me);
  if (const auto entry = dig_nearby(me, done_, 1)) {
    run_task(me, runner::waiter, entry);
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

}  // namespace filch::detail

// The life of a future's state: who runs it, who disposes of its result, and who frees it.
#include <future>

#include "common/fail.hpp"
#include "filch/detail/future_state.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail {
namespace {

// The flags share a word with the count of holders, the last of whom frees the memory.
constexpr std::uint64_t claimed = 1;   // whoever sets it first runs or cancels the task
constexpr std::uint64_t produced = 2;  // the result is stored

// Each of these races with `produced`, and whoever comes second has a duty.
constexpr std::uint64_t abandoned = 4;      // to dispose of the result
constexpr std::uint64_t followed = 8;       // to see to the links
constexpr std::uint64_t stop_watched = 16;  // to end the watch

}  // namespace

// Cancels the task when its token is stopped. The thread that ends the watch is a holder, and waits
// for a callback that is under way, so the callback finds the state alive.
struct future_state::stop_watch {
  struct canceller {
    void operator()() const noexcept {
      const std::unique_ptr<future_state, let_go_of_state> held((state->hold(), state));
      FILCH_TRY { held->cancel(); }
      FILCH_CATCH_ALL {}  // NOLINT(bugprone-empty-catch): it is skipped when it comes to run
    }

    future_state* state;
  };

  stop_watch(const std::stop_token& token, future_state& state) noexcept
      : callback(token, canceller{&state}) {}

  std::stop_callback<canceller> callback;
};

// With no memory for a watch, the task is skipped when it comes to run.
FILCH_NOINLINE void future_state::watch_stop() noexcept {
  FILCH_TRY { stop_watch_ = &create<stop_watch>(stop_, *this); }
  FILCH_CATCH_ALL { return; }
  if ((flags_.fetch_or(stop_watched, release) & produced) != 0) destroy(*stop_watch_);
}

FILCH_FLATTEN void future_state::submit(scheduler* pool, submit_options&& options,
                                        source_line where) {
  FILCH_TRY {
    const priority level = options.priority ? checked(*options.priority) : thread_priority();
    stop_ = std::move(options.stop);
    pool_ = pool != nullptr ? pool : &current_scheduler();
    home_ = id_of(*pool_);
    const context here(*pool_);
    reserve_task(here.me, level);
    trace::reset(&done_);
    trace::spawn(this, {trace::kind::task, options.name, where});
    mode = {platform::get_float_mode(), level};
    queued_with_ = &here.me;
    spawn(here.me, {this, &done_});
  }
  FILCH_CATCH_ALL {
    free();
    FILCH_RETHROW;
  }
  if (stop_.stop_possible()) watch_stop();
}

void future_state::hold() noexcept { flags_.fetch_add(one_holder, relaxed); }

void future_state::let_go() noexcept {
  if (flags_.fetch_sub(one_holder, acq_rel) < 2 * one_holder) free();
}

// Release: whoever retires the queue's entry must see the `unqueued_task` of `run_here`, or
// `wait_idle` could return early.
bool future_state::claim() noexcept {
  return !is_spent() && (flags_.fetch_or(claimed, release) & claimed) == 0;
}

bool future_state::is_spent() const noexcept { return (flags_.load(relaxed) & claimed) != 0; }

// True if the caller must `notify` once it has opened the latch.
bool future_state::store_result(bool skip) noexcept {
  produce(skip);
  const std::uint64_t before = flags_.fetch_or(produced, acq_rel);
  if ((before & stop_watched) != 0) destroy(*stop_watch_);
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
FILCH_FLATTEN FILCH_NOINLINE void future_state::run_claimed(worker& me, runner role) noexcept {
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

void report_unread([[maybe_unused]] const std::exception_ptr& error) noexcept {
#if FILCH_EXCEPTIONS
  constexpr const char* message = "a future was dropped with an error that no get collected";
  try {
    std::rethrow_exception(error);
  } catch (const cancelled&) {
    return;
  } catch (const std::future_error& cause) {
    if (cause.code() != std::future_errc::broken_promise) warn(message, cause.what());
  } catch (const std::exception& cause) {
    warn(message, cause.what());
  } catch (...) {
    warn(message);
  }
#endif
}

bool future_state::cancel() {
  if (is_spent()) return false;
  if (dependence* const needs = inputs()) {
    if (needs->when != trigger::queued_after_all) return false;
    if (cancel_unreleased(*needs)) return true;
    if (needs->thread) {
      needs->await_release();  // another `cancel` may have sealed it, and must claim it too
      return claim() && (publish(), true);
    }
    if (!is_queued(true)) return false;
  }
  const weak_context here(*pool_, done_);  // the pool must outlive the latch's being shut
  if (!here) return false;
  const unqueued_task counted(
      here->me);  // the pool is not idle before what this leads to is queued
  if (!claim()) return false;
  publish();
  if (!run_if_at_hand(here->me, mode.level(), done_)) note_spent(here->me, *queued_with_);
  return true;
}

// Runs the task on this thread unless another has it.
FILCH_FLATTEN void future_state::run_here(worker& me) noexcept {
  if (is_spent()) return;
  const helping working(me);
  if (run_if_at_hand(me, mode.level(), done_)) return;
  const unqueued_task counted(me);  // the queue's count ends with its entry, which may go first
  if (!claim()) return;
  run_claimed(me, runner::waiter);
  note_spent(me, *queued_with_);
}

}  // namespace filch::detail

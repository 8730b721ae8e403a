// The life of the pool's own threads: starting, parking, waking and ending.
#include "core/threads.hpp"

#include "core/gate.hpp"
#include "core/run.hpp"
#include "core/serve.hpp"
#include "memory/storage.hpp"
#include "trace/hooks.hpp"

namespace filch::detail {

using state = mailbox::state;

constinit thread_local pool_id home_pool = pool_id::none;

namespace {

// Releases the change of mailbox, or of `stopping_`, to the sleeper's read of the bell.
void ring(worker& sleeper) noexcept {
  sleeper.bell.fetch_add(1, release);
  futex_wake_all(sleeper.bell);
}

void rouse(worker* me, worker& sleeper) noexcept {
  if (me != nullptr) me->stats.wakes.add();
  // A waker that is giving up its place leaves its core free.
  sleeper.waker_cpu.store(me != nullptr && me->holds_place ? platform::current_cpu() : -1, relaxed);
  ring(sleeper);
}

}  // namespace

worker* scheduler::thread_at(std::size_t rank) noexcept {
  for (;;) {
    const auto all = threads();
    if (rank < all.size()) return all[rank];
    FILCH_TRY { add_worker(threads_, all.size()); }
    FILCH_CATCH_ALL { return nullptr; }
  }
}

worker* scheduler::first_vacant(state at_most) noexcept {
  for (std::size_t rank = 0; rank < max_pool_size; ++rank) {
    worker* const each = thread_at(rank);
    if (each == nullptr || each->mail.get() <= at_most) return each;
  }
  return nullptr;
}

// The caller has taken a place for the sleeper.
bool scheduler::wake(worker* me, worker& sleeper) noexcept {
  if (!sleeper.mail.change(state::asleep, state::open)) return false;
  rouse(me, sleeper);
  return true;
}

bool scheduler::wake_with(worker& me, worker& sleeper, offer& work) noexcept {
  take_place();
  if (!sleeper.mail.post(state::asleep, work)) {
    give_up_place(&me);
    return false;
  }
  rouse(&me, sleeper);
  return true;
}

// The caller has taken a place for the thread, and has set its mailbox `starting`.
bool scheduler::launch(worker* me, worker& claimed) noexcept {
  const auto run = [](void* argument) noexcept {
    auto& self = *static_cast<worker*>(argument);
    self.pool.thread_main(self);
  };
  live_threads_.add();
  full_fence();  // `end_threads` waits for this thread, or this acquires from its `watch`
  const auto stack_size = static_cast<std::size_t>(options_.stack_size.value());
  const auto thread =
      is_stopping() ? std::nullopt : platform::start_thread({run, &claimed}, stack_size);
  if (!thread) {
    no_start_before_.store(platform::now() + tuning::refusal_pause, relaxed);
    static_cast<void>(claimed.mail.change(state::starting, state::vacant));
    live_threads_.count_down();
    return false;
  }
  layout_.confine(*thread, claimed.rank);
  claimed.thread = *thread;
  claimed.is_leaving.store(false, relaxed);
  claimed.mail.set(state::open);
  rouse(me, claimed);
  return true;
}

bool scheduler::start(worker* me, worker& vacant) noexcept {
  while (!vacant.mail.change(state::vacant, state::starting)) {
    if (vacant.mail.get() > state::starting) return true;
    platform::yield();  // another thread's attempt may yet fail
  }
  take_place();
  if (launch(me, vacant)) return true;
  give_up_place(me);
  return false;
}

bool scheduler::try_start() noexcept {
  for (std::size_t rank = 0; rank < size(); ++rank) {
    worker* const each = thread_at(rank);
    if (each == nullptr || !start(nullptr, *each)) return false;
  }
  return true;
}

// Each of these two fences before it reads what the other writes. So a thread that is counted on
// here sees the tasks there.
bool scheduler::secure_thread(worker& me) noexcept {
  full_fence();
  const auto is_staying = [&](worker* each) {
    return each != &me && each->mail.get() > state::starting && !each->is_leaving.load(relaxed);
  };
  if (std::ranges::any_of(threads(), is_staying)) return true;
  worker* const other = first_vacant(state::starting);
  return other != nullptr && start(&me, *other);
}

// The last idle thread stays while any task is unfinished, since the system may grant no other.
bool scheduler::try_to_leave(worker& me) noexcept {
  me.is_leaving.store(true, relaxed);
  full_fence();
  const auto stays_idle = [](worker* each) {
    return each->mail.get() == state::asleep && !each->is_leaving.load(relaxed);
  };
  const bool is_spare = is_stopping() || std::ranges::any_of(threads(), stays_idle) || is_idle();
  if (is_spare && me.mail.change(state::asleep, state::busy)) return true;
  me.is_leaving.store(false, relaxed);
  return false;
}

void scheduler::thread_main(worker& me) noexcept {
  static_cast<void>(traits_.adopt());
  for (;;) {
    const std::uint32_t rung = me.bell.load(acquire);
    if (me.mail.get() != state::starting) break;
    futex_wait(me.bell, rung, forever);
  }
  home_pool = id();
  platform::name_this_thread(options_.name, me.id);
  {
    const storage_keeper cached_blocks;
    const seat here(me);
    me.holds_place = true;
    trace::note_worker();
    if (options_.on_start) options_.on_start(me.id);
    do {
      layout_.settle(me);
      serve(me);
    } while (doze(me));
    refresh_signals(me);
    if (options_.on_stop) options_.on_stop(me.id);
  }
  retire(me);
}

// False if the thread is to end, with its mailbox `busy`.
bool scheduler::doze(worker& me) noexcept {
  if (!me.mail.change(state::open, state::asleep)) return true;
  const nanoseconds since = platform::now();
  me.holds_place = false;
  me.stats.parks.add();
  give_up_place(&me);

  const nanoseconds lifetime = me.rank < size() ? tuning::worker_lifetime : tuning::spare_lifetime;
  for (nanoseconds until = since + lifetime;;) {
    const std::uint32_t rung = me.bell.load(acquire);
    if (me.mail.get() != state::asleep) break;
    const nanoseconds left = until - platform::now();
    if (left > 0 && !is_stopping()) {
      const trace::parked traced;
      futex_wait(me.bell, rung, left);
    } else if (try_to_leave(me)) {
      return false;
    } else {
      until = platform::now() + tuning::worker_lifetime;
    }
  }
  me.holds_place = true;
  me.idle_spin.learn(me.idle_spin.get() + platform::now() - since);
  // The kernel may have queued this thread behind its waker although another core is idle.
  const int cpu = me.waker_cpu.load(relaxed);
  if (cpu >= 0 && cpu == platform::current_cpu() && places_taken() <= cpus()) {
    platform::leave_cpu(cpu);
  }
  return true;
}

// Each thread joins the one that retired before it, so only the last is left to join.
void scheduler::retire(worker& me) noexcept {
  std::optional<platform::thread_handle> previous;
  if (immortal) {
    platform::detach_thread(me.thread);
  } else {
    const std::lock_guard lock(mutex_);
    previous = std::exchange(last_retired_, me.thread);
  }
  static_cast<void>(me.mail.change(state::busy, state::vacant));
  cover(nullptr);  // at the limit on threads, this worker is the only one to be had
  live_threads_.count_down();
  if (previous) platform::join_thread(*previous);
}

void scheduler::end_threads() noexcept {
  stopping_.store(true, seq_cst);
  for (worker* each : threads()) {
    if (each->mail.get() == state::asleep) ring(*each);
  }
  for (;;) {
    const gate_ticket ticket(&live_threads_);
    if (live_threads_.watch()) break;
    ticket.park();
  }
  const auto last = std::exchange(last_retired_, std::nullopt);
  if (!last) return;
  // In a thread-local destructor, a retired thread is itself in the chain of joins. Those after it
  // are done with this object, and end when it does.
  if (home_pool == id()) return platform::detach_thread(*last);
  platform::join_thread(*last);
}

}  // namespace filch::detail

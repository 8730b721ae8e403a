#include "scheduler/scheduler.hpp"

#include "memory/storage.hpp"
#include "scheduler/hooks.hpp"
#include "scheduler/hosted.hpp"
#include "scheduler/serve.hpp"
#include "scheduler/wait.hpp"

namespace filch::detail {

// A bounded pool registers its threads first, so that their ids are their ranks.
scheduler::scheduler(pool& public_face, pool_options settings, layout cpus)
    : options(std::move(settings)),
      where(std::move(cpus)),
      sleep(*this, static_cast<std::size_t>(options.threads.value()), where.cpus(),
            options.bounded),
      owner_(public_face),
      launch_(&platform::start_thread),
      thread_entry_([](void* its_worker) noexcept {
        auto& self = *static_cast<worker*>(its_worker);
        self.pool.thread_main(self);
      }) {
  for (std::size_t rank = 0; options.bounded && rank < sleep.size(); ++rank) {
    add_worker(key_of_thread(rank));
  }
}

// ---- Workers.

worker* scheduler::add_worker(std::size_t key) {
  sleep.reserve(key);
  tasks.reserve(key);
  worker* const added = workers.add(*this, key);
  if (added != nullptr && !added->is_caller()) sleep.note_vacant(*added);
  return added;
}

bool scheduler::add_thread() noexcept {
  const std::size_t rank = workers.threads().size();
  if (options.bounded || rank == max_pool_size) return false;
  FILCH_TRY { return add_worker(key_of_thread(rank)), true; }
  FILCH_CATCH_ALL { return false; }
}

worker* scheduler::thread_at(std::size_t rank) noexcept {
  for (;;) {
    const auto all = workers.threads();
    if (rank < all.size()) return all[rank];
    FILCH_TRY { add_worker(key_of_thread(all.size())); }
    FILCH_CATCH_ALL { return nullptr; }
  }
}

FILCH_NOINLINE worker& scheduler::admit_caller() {
  // The worker that this thread had last time is likely free, in its cache, and holds its tasks.
  static constinit thread_local std::size_t usual = 0;
  for (;;) {
    const auto all = workers.callers();
    for (std::size_t left = all.size(); left != 0; --left, ++usual) {
      if (usual >= all.size()) usual = 0;
      worker& each = *all[usual];
      if (each.mail.get() == mailbox::state::closed &&
          each.take_mailbox(mailbox::state::closed, mailbox::state::busy)) {
        tasks.track(each);
        return each;
      }
    }
    add_worker(key_of_caller(all.size()));
    usual = all.size();
  }
}

pool_stats scheduler::stats() const {
  pool_stats all;
  all.wakes = sleep.other_wakes();
  for (const auto list : {workers.callers(), workers.threads()}) {
    for (const worker* each : list) {
      if (all.workers.size() <= each->id) all.workers.resize(each->id + 1);
      const auto record = [&](std::uint64_t worker_stats::* field, std::uint64_t value) {
        all.*field += all.workers[each->id].*field = value;
      };
      record(&worker_stats::tasks, each->stats.tasks.get());
      record(&worker_stats::steals, each->stats.steals.get());
      record(&worker_stats::parks, each->stats.parks.get());
      record(&worker_stats::steal_attempts, each->stats.steal_attempts.get());
      record(&worker_stats::offers, each->stats.offers.get());
      record(&worker_stats::wakes, each->wakes.get());
      record(&worker_stats::queued, each->tasks.size() + each->forks.backlog());
    }
  }
  return all;
}

// ---- The life of a thread.

bool scheduler::start_thread(member& vacant) noexcept {
  return start_thread(static_cast<worker&>(vacant), 0);
}

bool scheduler::start_thread(worker& claimed, std::size_t stack_size) noexcept {
  live_threads_.add();
  full_fence();  // `end_threads` waits for this thread, or this sees that it is stopping
  if (has_supplied_threads() && !is_stopping()) return true;
  stack_size = std::max(stack_size, static_cast<std::size_t>(options.stack_size.value()));
  const auto thread = is_stopping() ? std::nullopt : launch_({thread_entry_, &claimed}, stack_size);
  if (!thread) return live_threads_.count_down(), false;
  where.confine(*thread, claimed.rank);
  claimed.thread = *thread;
  return true;
}

bool scheduler::try_start() noexcept {
  for (std::size_t rank = 0; rank < sleep.size(); ++rank) {
    worker* const each = thread_at(rank);
    if (each == nullptr || !ensure_started(*each)) return false;
  }
  return true;
}

bool scheduler::ensure_started(worker& thread) noexcept {
  // While its mailbox is closed and it is in neither set, another thread's attempt may yet fail.
  for (; thread.mail.get() == mailbox::state::closed && !sleep.is_idle(thread); platform::yield()) {
    const auto outcome = sleep.summon(nullptr, thread, nullptr);
    if (outcome != coordinator::summons::not_parked)
      return outcome != coordinator::summons::refused;
  }
  return true;
}

// This fences between the counts of tasks and the count of threads, as `is_idle` does for
// `try_to_retire`. So a thread that is counted on here sees the tasks there.
bool scheduler::secure_thread(const worker& me) noexcept {
  for (;; platform::yield()) {
    full_fence();
    if (sleep.threads() > (me.is_caller() && me.rank == no_rank ? 0 : 1)) return true;
    worker* const vacant = workers.find(sleep.first_vacant());
    if (vacant == nullptr || !ensure_started(*vacant)) return false;
  }
}

void scheduler::thread_main(worker& me) noexcept {
  // A thread that cannot shed its starter's low priority retires as soon as it is idle, unless the
  // whole process has been lowered since the pool was made.
  const bool is_fit = traits_.adopt() || platform::thread_traits::of_process().adopt();
  platform::name_this_thread(options.name, me.id);
  work(me, is_fit);
  retire(me);
}

void scheduler::run_supplied_thread(std::size_t rank) noexcept {
  worker& me = *workers.threads()[rank];
  if (!ensure_started(me)) return;
  work(me, true);
  this_thread_state().home_pool = pool_id::none;
  tasks.untrack(me);
  sleep.note_retired(me);
  live_threads_.count_down();
}

void scheduler::work(worker& me, bool is_fit) noexcept {
  this_thread_state().home_pool = id;
  const storage_keeper cached_blocks;
  const context here(me);  // before it parks: a recording names a thread at its first event
  me.parker.park_until([&] { return me.mail.get() != mailbox::state::closed; });
  me.holds_slot = true;
  tasks.track(me);
  trace::note_worker();
  if (options.on_start) options.on_start(me.id);
  if (me.is_dedicated()) {
    me.dedicated_to.run(me.dedicated_to.argument);
    me.dedicated_to = {};
    sleep.board.withdraw(me);
    me.holds_slot = false;
    sleep.release_slot(&me);
  } else {
    serve_until_retired(me, is_fit);
  }
  if (options.on_stop) options.on_stop(me.id);
}

void scheduler::serve_until_retired(worker& me, bool is_fit) noexcept {
  do {
    where.settle(me.rank);
    serve(me);
    wake_for_inbox(me);
  } while (park_idle(me, hosted                   ? no_limit
                         : !is_fit                ? 0
                         : me.rank < sleep.size() ? tuning::worker_lifetime
                                                  : tuning::spare_lifetime));
}

// False if the thread is to end.
bool scheduler::park_idle(worker& me, nanoseconds lifetime) noexcept {
  const auto is_woken = [&] {
    const auto now = me.mail.get();
    return now == mailbox::state::open || now == mailbox::state::offered;
  };
  const auto must_end = [&] { return is_stopping() && sleep.is_idle(me); };
  const nanoseconds since = platform::now();
  for (;; lifetime = hosted ? no_limit : tuning::worker_lifetime) {
    me.parker.park_until([&] { return is_woken() || must_end(); }, lifetime);
    if (is_woken()) break;
    if (try_to_retire(me)) return false;
  }
  me.holds_slot = true;
  me.idle_spin.learn(me.idle_spin.get() + platform::now() - since);
  // The kernel may have queued this thread behind its waker although another core is idle.
  const int cpu = me.waker_cpu;
  if (cpu >= 0 && cpu == platform::current_cpu() && sleep.slots_taken() <= where.cpus()) {
    platform::leave_cpu(cpu);
  }
  return true;
}

// The last idle thread stays while any task is unfinished, since the system may grant no other.
bool scheduler::try_to_retire(worker& me) noexcept {
  if (!sleep.claim_self(me)) return false;
  if (!is_stopping() && !sleep.is_any_thread_idle() && !tasks.is_idle()) {
    sleep.stay(me);
    return false;
  }
  static_cast<void>(me.take_mailbox(mailbox::state::closed, mailbox::state::busy));
  sleep.release_slot(&me);
  return true;
}

// Each thread joins the one that retired before it, so only the last is left to join.
void scheduler::retire(worker& me) noexcept {
  std::optional<platform::thread_handle> previous;
  if (is_immortal) {
    platform::detach_thread(me.thread);
  } else {
    const std::lock_guard lock(retired_mutex_);
    previous = std::exchange(last_retired_, me.thread);
  }
  tasks.untrack(me);
  sleep.note_retired(me);
  live_threads_.count_down();
  if (previous) platform::join_thread(*previous);
}

// ---- Dedicated threads.

// The ranks below the present size are left for loops, which offer their shares to those. The
// mailbox says `busy` for the thread's whole life.
worker* scheduler::dedicate_thread(platform::thread_entry entry, std::size_t stack_size) noexcept {
  for (std::size_t rank = sleep.size(); rank < max_pool_size; ++rank) {
    worker* const candidate = thread_at(rank);
    if (candidate == nullptr) break;
    if (!sleep.claim_vacant(*candidate)) continue;
    candidate->dedicated_to = entry;
    if (!start_thread(*candidate, stack_size)) {
      candidate->dedicated_to = {};
      sleep.note_retired(*candidate);
      sleep.release_slot(nullptr);
      break;
    }
    static_cast<void>(candidate->mail.change(mailbox::state::closed, mailbox::state::busy));
    candidate->parker.notify();
    return candidate;
  }
  return nullptr;
}

const void* dedicate_thread(scheduler& pool, platform::thread_entry entry,
                            std::size_t stack_size) noexcept {
  return pool.dedicate_thread(entry, stack_size);
}

// ---- The end of the pool.

void scheduler::end_threads() noexcept {
  stopping_.store(true, relaxed);
  full_fence();  // partners: the fence in `start_thread`, and a thread's mark on its parker
  for (worker* each : workers.threads()) {
    each->parker.notify();
    event_count_for(each).notify();  // where a dedicated thread rests
  }
  wait_untraced(live_threads_);
  const auto last = std::exchange(last_retired_, std::nullopt);
  if (!last) return;
  // In a thread-local destructor, a retired thread is itself in the chain of joins. Those after it
  // are done with this object, and end when it does.
  if (this_thread_state().home_pool == id) return platform::detach_thread(*last);
  platform::join_thread(*last);
}

void scheduler::shut_down() noexcept {
  const auto wait_for_callers = [this] {
    for (worker* each : workers.callers()) {
      while (each->mail.get() != mailbox::state::closed) platform::yield();
    }
  };
  wait_until_idle(*this);
  // A continuation that comes from outside after this goes to another pool.
  listing_.withdraw();
  const lent_slots lent(lent_slots::reason::wait);
  wait_until_idle(*this);
  end_threads();
  wait_until_idle(*this);  // stop hooks and thread-local destructors may have submitted more
  // A caller whose work is done may still be on its way out, or on its way in to wait for it.
  wait_for_callers();
  pool_pin::wait_for_all();
  wait_for_callers();
}

}  // namespace filch::detail

#include "core/scheduler.hpp"

#include "core/gate.hpp"
#include "core/run.hpp"
#include "core/seat.hpp"
#include "filch/detail/trace.hpp"

namespace filch::detail {

using state = mailbox::state;

scheduler::scheduler(pool& owner, pool_options options, layout where)
    : owner_(owner),
      options_(std::move(options)),
      layout_(std::move(where)),
      traits_(platform::thread_traits::of_process()),
      generation_(process_generation()),
      size_(static_cast<std::size_t>(options_.threads.value())),
      heavy_fence_works_(platform::enable_heavy_fence()) {}

scheduler& scheduler::current() {
  worker* const me = seat::current();
  return me != nullptr ? me->pool : default_pool().core();
}

// Does nothing if another thread adds a worker first. No memory is taken or freed under the lock:
// the program's allocator may lend its place, and covering that may lead back here.
void scheduler::add_worker(roster& list, std::size_t position) {
  const auto next_id = [this] { return threads().size() + callers().size(); };
  const std::size_t id = next_id();
  const std::size_t rank = &list == &callers_ ? worker::caller : position;
  roster::newcomer made(std::make_unique<worker>(*this, id, rank), position);
  const std::lock_guard lock(mutex_);
  if (list.all().size() == position && next_id() == id) list.add(made);
}

worker& scheduler::admit_caller() {
  // The worker that this thread had last time is likely free, in its cache, and holds its tasks.
  static constinit thread_local std::size_t usual = 0;
  for (;;) {
    const auto all = callers();
    for (std::size_t left = all.size(); left != 0; --left, ++usual) {
      if (usual >= all.size()) usual = 0;
      worker& each = *all[usual];
      if (each.mail.get() == state::vacant && each.mail.change(state::vacant, state::busy)) {
        refresh_signals(each);
        return each;
      }
    }
    add_worker(callers_, all.size());
    usual = all.size();
  }
}

void scheduler::resize(std::size_t size) noexcept {
  size_.store(size, seq_cst);
  cover(nullptr);
}

// A task is counted as queued before it can be retired, and before its parent is. So if the sums
// are equal when read in this order, there was a moment between them with no task alive.
bool scheduler::is_idle() const noexcept {
  std::uint64_t retired = 0;
  std::uint64_t queued = 0;
  each_worker([&](worker& each) { retired += each.retired.get(); });
  each_worker([&](worker& each) { queued += each.queued.get(); });
  return retired == queued;
}

void scheduler::notice_idle() noexcept {
  full_fence();  // partners: this fence on other threads, and the one in `wait_idle`
  if (idle_waiters_.load(relaxed) != 0 && is_idle()) wake_waiters(&idle_waiters_);
}

void scheduler::wait_idle() {
  const trace::waiting_for_all traced;
  if (is_idle()) return;
  const lent_places lent;
  const struct watcher {
    explicit watcher(atomic<std::uint32_t>& count) : waiters(count) {
      waiters.fetch_add(1, relaxed);
    }
    ~watcher() { waiters.fetch_sub(1, relaxed); }
    atomic<std::uint32_t>& waiters;
  } watching(idle_waiters_);

  std::uint32_t stranded = times_stranded();
  cover(nullptr);
  for (;;) {
    const gate_ticket ticket(&idle_waiters_);
    full_fence();
    if (is_idle()) return;
    if (const std::uint32_t now = times_stranded(); now == stranded) {
      ticket.park();
    } else {
      stranded = now;
      const seat here(*this);
      run_stranded_tasks(here.me);
    }
  }
}

void scheduler::shut_down() noexcept {
  const auto wait_for_callers = [this] {
    for (worker* each : callers()) {
      while (each->mail.get() != state::vacant) platform::yield();
    }
  };
  wait_idle();
  // A continuation that comes from outside after this goes to another pool.
  listing_.withdraw();
  pool_pin::wait_for_all();
  const lent_places lent;
  wait_idle();
  end_threads();
  wait_idle();  // stop hooks and thread-local destructors may have submitted more
  // A caller whose work is done may still be on its way out, or on its way in to wait for it.
  wait_for_callers();
  pool_pin::wait_for_all();
  wait_for_callers();
}

pool_stats scheduler::stats() const {
  pool_stats all;
  each_worker([&](worker& each) {
    if (all.workers.size() <= each.id) all.workers.resize(each.id + 1);
    const auto record = [&](std::uint64_t worker_stats::* field, const counter& source) {
      all.*field += all.workers[each.id].*field = source.get();
    };
    record(&worker_stats::tasks, each.stats.tasks);
    record(&worker_stats::steals, each.stats.steals);
    record(&worker_stats::parks, each.stats.parks);
    record(&worker_stats::steal_attempts, each.stats.steal_attempts);
    record(&worker_stats::offers, each.stats.offers);
    record(&worker_stats::wakes, each.stats.wakes);
    all.queued += all.workers[each.id].queued = each.tasks.size() + each.forks.backlog();
  });
  return all;
}

}  // namespace filch::detail

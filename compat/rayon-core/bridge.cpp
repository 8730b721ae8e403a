// What the crate needs of the core. src/bridge.rs declares these functions and says what each does.
// They have no way to fail: like Rust, they end the program if memory runs out.
#include <optional>
#include <utility>

#include "c/boundary.hpp"
#include "common/fail.hpp"
#include "extra_splits.hpp"
#include "filch/join.hpp"
#include "scheduler/bounded.hpp"
#include "scheduler/hooks.hpp"
#include "scheduler/hosted.hpp"

extern "C" filch::pool* filch_rayon_global_pool() noexcept;

namespace filch::detail {
namespace {

using callback = void (*)(void* data);
using callback_with = void (*)(void* data, void* argument);

[[maybe_unused]] const bool shares_default_pool =
    (default_pool_of_host = []() -> pool& { return *filch_rayon_global_pool(); }, true);

// ---- Indices.

// The pool whose first index this thread has taken for good, with `use_current_thread`.
constinit thread_local scheduler* adopter = nullptr;

struct seat {
  scheduler* pool = nullptr;
  std::size_t index = 0;
};

const worker* seated_worker() noexcept {
  const worker* const me = context::current();
  return me != nullptr && inbox_of(*me) != nullptr ? me : nullptr;
}

seat current_seat() noexcept {
  if (const worker* const me = seated_worker()) return {&me->pool, me->rank};
  return adopter != nullptr && !adopter->is_inherited() ? seat{adopter, 0} : seat{};
}

// A context in which an adopted thread has its index.
class entry : public context {
 public:
  explicit entry(scheduler& pool) : context(pool) {
    if (&pool != adopter || me.rank != no_rank) return;
    slot_.emplace(me);
    me.rank = 0;
  }
  ~entry() {
    if (slot_) me.rank = no_rank;
  }

 private:
  std::optional<slot> slot_;
};

// ---- Joins.

// In a recording, a join is known by the function that runs its second closure. The outermost join
// of a task has a function that all share, so it is known by the one that it would have had.
using fork_function = void (*)(job&) noexcept;
constinit thread_local fork_function outermost_join = nullptr;

trace::label label_of(trace::kind kind, auto* function) noexcept {
  return {kind, {}, trace::at_address(reinterpret_cast<const void*>(function), trace::api::rayon)};
}

FILCH_COLD fork_stack::index announce_fork(const fork_stack& forks, fork_stack::index at) noexcept {
  if (trace::is_on()) {
    const fork_function given = std::exchange(outermost_join, nullptr);
    trace::name_next_fork(
        label_of(trace::kind::fork, given ? given : forks.pushed_at(at).run).where);
  }
  answer_signals("");
  return at;
}

constinit thread_local extra_splits splits;

// ---- Tasks.

// The goal of the tasks that no scope waits for. It is never counted.
const latch detached{1};

class rust_task final : public task {
 public:
  static queued_task make(worker& me, latch* pending, callback body, void* data) {
    reserve_task(me);
    auto& made = create<rust_task>(pending, body, data);
    if (pending != nullptr) add_pending(me, *pending);
    trace::spawn(&made, label_of(trace::kind::task, body));
    return {&made, &made.goal()};
  }

  rust_task(latch* pending, callback body, void* data) noexcept
      : pending_(pending), body_(body), data_(data) {
    mode = {{}, thread_priority()};
  }

  // It keeps the thread's floating-point mode, which a start handler may have set.
  void execute(worker& me, runner role) noexcept override {
    {
      const running setting(me, role, goal(), parent(me),
                            {platform::get_float_mode(), mode.level()});
      const trace::piece traced(this, &goal());
      body_(data_);
    }
    if (pending_ != nullptr) finish_pending(me, *pending_);
    destroy(*this);
  }

 private:
  [[nodiscard]] const latch& goal() const noexcept { return pending_ ? *pending_ : detached; }

  // Waiters that need this scope may run the task's forks. A task that is run by a yield holds up
  // whatever has yielded. One who waits for another pool needs only the call itself.
  [[nodiscard]] const scope* parent(const worker& me) const noexcept {
    const scope* const origin = me.pool.origin_of(pending_);
    if (origin == &me.pool.hosted->calls_from_other_pools) return nullptr;
    return origin != nullptr ? origin : me.forks.current;
  }

  latch* pending_;
  callback body_;
  void* data_;
};

void wait_for_scope(scheduler& pool, latch& pending) {
  if (pending.is_open()) return trace::follow(&pending);
  if (pool.is_inherited()) fatal(waited_across_fork);
  scheduler* const own = current_seat().pool;
  const entry here(own != nullptr ? *own : pool);
  if (&here.me.pool != &pool) return wait_for_other_pool(here.me, pending);
  wait_for_tasks(here.me, pending,
                 here.me.rank != no_rank ? help::forks_and_tasks : help::when_stranded);
}

}  // namespace

extern "C" {

// ---- Pools.

std::size_t filch_rayon_default_size() noexcept { return default_size().threads; }
std::uint32_t filch_rayon_process_generation() noexcept { return process_generation(); }
void filch_rayon_stay_loaded() noexcept { platform::pin_module(); }

void filch_rayon_set_host(pool& owner, const void* registry, bool supplies_threads) noexcept {
  scheduler::of(owner).set_host(registry, supplies_threads);
}

void filch_rayon_adopt_this_thread(pool& owner) noexcept {
  adopter = &scheduler::of(owner);
  static_cast<void>(adopter->sleep.borrow_thread());
}

void filch_rayon_start_thread(pool& owner, std::size_t index) noexcept {
  scheduler& core = scheduler::of(owner);
  static_cast<void>(core.ensure_started(*core.workers.threads()[index]));
}

void filch_rayon_run_thread(pool& owner, std::size_t index) noexcept {
  scheduler::of(owner).run_supplied_thread(index);
}

void filch_rayon_shut_down(pool& owner) noexcept { scheduler::of(owner).shut_down(); }

const void* filch_rayon_current(std::size_t& index) noexcept {
  const seat own = current_seat();
  index = own.index;
  return own.pool != nullptr ? own.pool->hosted->host : nullptr;
}

void filch_rayon_borrow_index(pool& owner, callback_with body, void* data) noexcept {
  owner.run([&] { body(data, nullptr); });
}

// ---- Joins.

void filch_rayon_note_join(fork_function site) noexcept {
  if (trace::is_on()) trace::note_site(label_of(trace::kind::fork, site));
}

void filch_rayon_with_forks(pool& owner, fork_function site, callback_with body,
                            void* data) noexcept {
  const entry here(scheduler::of(owner));
  const auto run = [&] { prepare_fork([&] { body(data, static_cast<void*>(&current_forks)); }); };
  if (!trace::is_on()) return run();
  outermost_join = site;
  if (pool_size(here.me) != 1) return run();
  splits.during(reinterpret_cast<const void*>(site), run);
}

bool filch_rayon_wants_split() noexcept {
  return trace::is_on() && current_forks != nullptr && splits.allows(current_forks->depth());
}

// These two are `split_join`, less its reads of a thread-local, which cost a call in a library.
fork_stack::index filch_rayon_fork(fork_stack& forks, job* room,
                                   void (*run)(job&) noexcept) noexcept {
  static_assert(sizeof(job) <= 16 && alignof(job) <= 8);
  const fork_stack::index at = forks.depth();
  if (at == forks.capacity()) return SIZE_MAX;
  if (forks.push(at, *std::construct_at(room, run)) == 0) return at;
  return announce_fork(forks, at);
}

void filch_rayon_join(fork_stack& forks, fork_stack::index at) noexcept {
  if (!forks.pop_private(at)) static_cast<void>(settle_fork(forks));
}

// ---- Tasks.

void filch_rayon_scope(pool& owner, callback_with body, void* data) noexcept {
  scheduler& core = scheduler::of(owner);
  group_latch pending(core, seated_worker());
  trace::reset(&pending.get());
  body(data, &pending.get());
  wait_for_scope(core, pending.get());
}

void filch_rayon_spawn(pool& owner, latch* pending, callback body, void* data) noexcept {
  const context here(scheduler::of(owner));
  spawn_in_order(here.me, rust_task::make(here.me, pending, body, data));
}

void filch_rayon_send(pool& owner, std::size_t index, latch* pending, callback body,
                      void* data) noexcept {
  const context here(scheduler::of(owner));
  send_task(here.me, index, rust_task::make(here.me, pending, body, data));
}

bool filch_rayon_yield(pool& owner, bool may_steal) noexcept {
  const entry here(scheduler::of(owner));
  return run_any_work(here.me, may_steal ? look::anywhere : look::in_own_queues);
}

bool filch_rayon_has_work(pool& owner) noexcept {
  const context here(scheduler::of(owner));
  return !here.me.tasks.empty() || here.me.forks.backlog() != 0;
}

}  // extern "C"
}  // namespace filch::detail

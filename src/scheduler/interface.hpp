// All that loops, tasks, futures, graphs and pipelines know of the scheduler: enter a pool, fork,
// spawn, offer, wait and yield. A `worker` and a `scheduler` are opaque here. Each `me` is the
// worker of the calling thread. docs/internals/scheduler.md has the glossary.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "common/process_wide.hpp"
#include "filch/detail/fork_stack.hpp"
#include "filch/detail/function_ref.hpp"
#include "filch/detail/task.hpp"
#include "filch/detail/thread_cancellation.hpp"
#include "platform/platform.hpp"
#include "queues/mailbox.hpp"
#include "queues/task_queue.hpp"
#include "scheduler/thread_state.hpp"

namespace filch::detail {

// What a waiter may run of the work that its latch needs.
enum class help {
  nothing,
  when_stranded,  // its tasks, but only if no other thread can be had
  forks,
  forks_and_tasks
};

// ---- Pools. Defined in context.cpp.

// The scheduler of the pool that this thread is in, else of the default pool.
[[nodiscard]] scheduler& current_scheduler();
[[nodiscard]] scheduler& default_scheduler();
[[nodiscard]] pool_id id_of(const scheduler& pool) noexcept;
// True in a forked child, where the parent's scheduler is a frozen copy and has a successor.
[[nodiscard]] bool is_inherited(const scheduler& pool) noexcept;
[[nodiscard]] scheduler& successor_of(const scheduler& pool);
// Changes only in a forked child.
[[nodiscard]] std::uint32_t process_generation() noexcept;
// Never 0, and never the same twice in a process.
[[nodiscard]] std::uint64_t unique_number() noexcept;
[[nodiscard]] bool is_bounded(const scheduler& pool) noexcept;

[[nodiscard]] scheduler& pool_of(const worker& me) noexcept;
[[nodiscard]] std::size_t pool_size(const worker& me) noexcept;
[[nodiscard]] std::size_t pool_cpus(const worker& me) noexcept;
[[nodiscard]] bool pool_is_placed(const worker& me) noexcept;
[[nodiscard]] std::size_t others_awake(const worker& me) noexcept;

// Among the pool's threads. A caller has `no_rank`, or in a bounded pool the rank that it borrows.
inline constexpr std::size_t no_rank = SIZE_MAX;
[[nodiscard]] std::size_t rank_of(const worker& me) noexcept;
[[nodiscard]] bool is_caller(const worker& me) noexcept;
// Nothing for a caller.
[[nodiscard]] std::optional<std::string> thread_name(const worker& me);

// ---- Entering a pool. Defined in context.cpp.

// Puts this thread in a pool, as the worker that it already is there or as a caller.
class context {
 public:
  context() : context(current_scheduler()) {}
  explicit context(scheduler& pool) : context(find(pool), pool) {}
  // For one of the pool's own threads.
  explicit context(worker& thread) noexcept : me(thread), is_visit_(false) {}
  ~context();
  context(const context&) = delete;
  context& operator=(const context&) = delete;

  [[nodiscard]] static worker* current() noexcept {
    context* const innermost = this_thread_state().innermost;
    return innermost != nullptr ? &innermost->me : nullptr;
  }
  [[nodiscard]] bool is_innermost() const noexcept { return thread_.innermost == this; }
  [[nodiscard]] static worker* find(const scheduler& pool) noexcept;
  // For a forked child, which must not come back to its parent's pools when a context ends.
  static void forget_all() noexcept;

  // The most that a wait for the pool's tasks may do through this context.
  [[nodiscard]] help help_allowed() const noexcept;

  worker& me;

 private:
  friend class lent_slots;

  context(worker* known, scheduler& pool);

  const bool is_visit_;  // it took a caller's worker, and gives that back
  thread_state& thread_ = this_thread_state();
  context* outer_ = std::exchange(thread_.innermost, this);
  outer_joins joins_{thread_};
  const void* lender_ = nullptr;
};

// A context in the pool that runs the tasks of `goal`. That pool may be destroyed as soon as `goal`
// opens, so this is empty if it has. Throws if the pool is a parent process's.
class weak_context {
 public:
  weak_context(scheduler& pool, const latch& goal);

  explicit operator bool() const noexcept { return context_.has_value(); }
  const context* operator->() const noexcept { return &*context_; }

 private:
  std::optional<context> context_;
};

// Whether `goal` is shut in a pool of a parent process, where it will never open.
[[nodiscard]] bool is_left_behind(const scheduler& pool, const latch& goal) noexcept;

// Calls `body` in the pool of this id or, if that is gone, in the current one.
void enter_by_id(pool_id id, function_ref<worker&> body);

// Counts this thread among those that run at once, if it was not. It never waits.
class slot {
 public:
  explicit slot(worker& me) noexcept;
  ~slot();
  slot(const slot&) = delete;
  slot& operator=(const slot&) = delete;

 private:
  worker& me_;
  const bool is_taken_;
};

// Gives up every slot that this thread holds, in every pool, while it is parked or blocked.
class lent_slots {
 public:
  // A spare may start for any number of threads that block, but only for a few that wait or pause.
  enum class reason { pause, wait, block };

  // With a `key`, the thread is about to park on that, and calls `note_ticket` before each sleep.
  explicit lent_slots(reason why, const void* key = nullptr) noexcept;
  ~lent_slots();
  lent_slots(const lent_slots&) = delete;
  lent_slots& operator=(const lent_slots&) = delete;

  void note_ticket(std::uint32_t ticket) const noexcept;

 private:
  const reason why_;
  const void* const key_;
};

// ---- Running work. Defined in dispatch.cpp.

// Throws unless `level` is one of the three.
priority checked(priority level);

// What work that this thread makes now inherits.
[[nodiscard]] inline work_mode current_mode() noexcept {
  return {platform::get_float_mode(), thread_priority()};
}

// Makes room for one `entered_scope`. False if memory has run out.
[[nodiscard]] bool reserve_scope(worker& me) noexcept;

// Forks made while it lives belong to a new scope or, if there is no memory for one, to the current
// scope. That is safe for a task, whose joins enter their own. Others call `reserve_scope` first.
class entered_scope {
 public:
  entered_scope(worker& me, const void* goal, const scope* parent, work_mode mode) noexcept;
  // For work that the current scope cannot finish without, in this thread's mode.
  explicit entered_scope(worker& me, const void* goal = nullptr) noexcept;
  ~entered_scope();
  entered_scope(const entered_scope&) = delete;
  entered_scope& operator=(const entered_scope&) = delete;

 private:
  worker& me_;
  const bool is_entered_;
};

// The setting that a task or a job runs in. It must end before the work's latch is counted down:
// then no scope names a dead latch, and whoever that releases sees an idle worker to be idle.
class running {
 public:
  running(worker& me, runner role, const latch& goal, const scope* parent, work_mode mode) noexcept;
  // For a task, which is needed by no scope but that of a waiter who runs it.
  running(worker& me, runner role, const latch& goal, work_mode mode) noexcept;
  ~running();
  running(const running&) = delete;
  running& operator=(const running&) = delete;

  // For one who has more to do after the latch is counted down. An idle worker must then call
  // `end_busy` itself.
  void stay_busy() noexcept { ends_busy_ = false; }
  static void end_busy(worker& me) noexcept;

 private:
  worker& me_;
  bool ends_busy_;
  thread_state& thread_ = this_thread_state();
  const outer_joins joins_{thread_};
  const priority own_level_;
  const task_queue::mark outer_children_;
  const entered_scope scope_;
};

// A waiter that runs work: it holds a slot meanwhile, and gets its floating-point mode back. Others
// may depend on that work, so a thread from outside is not cancelled in the middle of it.
class helping {
 public:
  explicit helping(worker& me) noexcept : slot_(me) {
    if (is_caller(me)) whole_.emplace();
  }
  ~helping() { platform::set_float_mode(own_mode_); }
  helping(const helping&) = delete;
  helping& operator=(const helping&) = delete;

 private:
  const slot slot_;
  std::optional<no_thread_cancellation> whole_;
  const float_mode own_mode_ = platform::get_float_mode();
};

// Keeps the pool from being idle, for a task that is run or cancelled outside its queue.
class unqueued_task {
 public:
  explicit unqueued_task(worker& me) noexcept;
  ~unqueued_task();
  unqueued_task(const unqueued_task&) = delete;
  unqueued_task& operator=(const unqueued_task&) = delete;

 private:
  worker& me_;
};

// ---- Fork. Defined in dispatch.cpp.

[[nodiscard]] fork_stack& forks_of(worker& me) noexcept;

// Makes this worker's forks public, after a push that returned `signals`. Unless `may_wake`, only
// threads that are awake will find them.
void share_forks(worker& me, std::uint32_t signals, bool may_wake = true) noexcept;

// For a join whose fork was public: forks that this worker makes next are newer than its tasks.
void note_public_pop(worker& me) noexcept;

// ---- Spawn. Defined in dispatch.cpp.

// Makes room for one task of this priority, so that nothing fails once it is counted.
void reserve_task(worker& me, priority level = thread_priority());
// Queues a new task whose mode is set, after `reserve_task`.
void spawn(worker& me, queued_task entry) noexcept;

// For a latch that many tasks hold shut: one more is coming, and one has finished. A worker carries
// these counts while it runs tasks of the same latch, so that not every task writes it.
void add_pending(worker& me, latch& goal) noexcept;
void finish_pending(worker& me, latch& goal) noexcept;

// This worker's newest task of a priority, and how many it has.
[[nodiscard]] task* newest_task(worker& me, priority level) noexcept;
[[nodiscard]] std::size_t backlog(worker& me, priority level) noexcept;

// For a running task that queues more of its own goal and takes some straight back. One that is
// taken back leaves its count for the next. `push_counted` throws if memory has run out.
void count_task(worker& me, latch& goal) noexcept;
void push_counted(worker& me, priority level, queued_task entry);
[[nodiscard]] task* take_back_task(worker& me, priority level, const latch& goal) noexcept;
void uncount_task(worker& me, latch& goal) noexcept;

// Runs the task of `goal` if that is the newest or the oldest in this worker's queue.
[[nodiscard]] bool run_if_at_hand(worker& me, priority level, const latch& goal) noexcept;
// For a task that is spent but is still queued, probably with `owner`. Frees such tasks in bulk.
void note_spent(worker& me, worker& owner) noexcept;

// ---- Offer. Defined in dispatch.cpp.

// Which threads an offer may go to. None goes to one that is running user code.
enum class reach { awake, parked_if_room, parked };

// Hands a job of the current scope straight to the thread of this rank. Null if it cannot take it.
[[nodiscard]] worker* offer_to(worker& me, std::size_t rank, offer& work, reach how,
                               const mailbox::hints& hints) noexcept;
// False if the thread has claimed the offer.
[[nodiscard]] bool take_back_offer(worker& target, offer& work) noexcept;

// ---- Threads that are dedicated to one job. Defined in scheduler.cpp.

// Starts a thread of the pool that holds a slot, runs `entry` and ends. It takes no other work, and
// is not among the threads that the pool counts on. Returns the key with which `notify_all` wakes
// it from `rest_until`, or null if the system refuses.
[[nodiscard]] const void* dedicate_thread(scheduler& pool, platform::thread_entry entry,
                                          std::size_t stack_size) noexcept;

// ---- Wait. Defined in wait.cpp.

extern constinit process_wide<atomic<std::uint32_t>> interruptions;  // how many have been raised

// Lets a wait end early. `raise` ends every wait whose `interruption` was made before that call, so
// each waiter must check its own condition. It wakes every waiter of the process: keep it rare.
class interruption {
 public:
  static void raise() noexcept;
  // seq_cst, against the mark on an event count.
  [[nodiscard]] bool has_come() const noexcept { return interruptions->load(seq_cst) != seen_; }

 private:
  const std::uint32_t seen_ = interruptions->load(relaxed);
};

// Work that only one thread may run. Any wait of that thread may need it, so each that has no time
// limit runs it.
class pinned_work {
 public:
  // False if there was nothing to run. Otherwise the list may have changed.
  virtual bool run_one() noexcept = 0;
  // If there is nothing to run, whoever adds something must call `wake_waiters(key)`.
  [[nodiscard]] virtual bool has_work_or_watch(const void* key) noexcept = 0;

  pinned_work* next = nullptr;

 protected:
  ~pinned_work() = default;
};

// The head of this thread's list.
[[nodiscard]] inline pinned_work*& first_pinned_work() noexcept {
  return this_thread_state().pinned;
}

// Whether this worker is running any task, fork or loop, and whether `goal` is known to need that.
[[nodiscard]] bool is_at_work(const worker& me) noexcept;
[[nodiscard]] bool is_at_work_for(const worker& me, const latch& goal) noexcept;

// Throws if this thread is running one of the tasks further up its stack, or if one may not run
// here and no thread can be had for it.
void wait_for_tasks(worker& me, latch& goal, help allowed, const interruption* ended_by = nullptr);

// For a job that another thread has taken. It helps with the forks of `whole`, a goal whose scope
// this thread is in with no user code between, or else with those of the job.
void wait_for_job(worker& me, latch& goal, const void* whole = nullptr) noexcept;

// These need no context, and run nothing. The first returns false on timeout. The second is for a
// result that any queued task may lead to, and throws if some pool has tasks and no thread.
[[nodiscard]] bool wait_passively(latch& goal, nanoseconds timeout = no_limit) noexcept;
void wait_for_others(latch& goal, const interruption* ended_by = nullptr);

// Asks again for a thread that was refused.
void wake_if_needed(worker& me) noexcept;
// For one who will not wait through filch, and so cannot ask again: sees to it that the pool has
// another thread until its tasks have run, or else calls `fallback` to run them.
void secure_thread(worker& me, function_ref<> fallback);

// ---- Wait for peers: threads that run beside this one. Defined in peer_wait.cpp.

// As `filch::wait_until`, for a dedicated thread between two pieces of work. False if the pool is
// being destroyed, and the thread must end.
[[nodiscard]] bool rest_until(function_ref<bool&> check) noexcept;

// ---- Yield. Defined in priority.cpp.

// For a thread that runs one piece of work after another without going back to the scheduler, to
// call between them. It pauses if more urgent work needs its slot, and then returns true.
bool give_way(worker& me) noexcept;
// For an idle worker in the same case, now and then: whether it should queue the rest and return.
[[nodiscard]] bool is_wanted_elsewhere(worker& me) noexcept;
// This much of the time that its stolen work took was no gain, since the victim was left idle.
void discount_steal(worker& me, nanoseconds time) noexcept;

}  // namespace filch::detail

// Making work available, and running work that came from elsewhere.
#pragma once

#include "core/seat.hpp"

namespace filch::detail {

// A thread that has just taken a mailbox from `vacant` or `open` must not miss an alarm raised
// before: whoever raised it saw no running thread there, and so spared the heavy fence.
inline void refresh_signals(const worker& me) noexcept {
  static_cast<void>(me.forks.is_raised(fork_stack::alarm));
}

// Puts a task that was counted already at the newest end of this worker's deque.
FILCH_INLINE void requeue(worker& me, queued_task entry) {
  const priority level = entry.work->mode.level();
  me.tasks[level].push(entry);
  if (level != priority::normal) [[unlikely]] {
    me.pool.note_ranked_work();
  }
  if ((me.forks.signals() & fork_stack::alarm) != 0) me.pool.announce(me);
}

// Makes room for one task of this priority, so that nothing fails once it is counted.
inline void reserve_task(worker& me, priority level = thread_priority) {
  me.tasks[level].reserve_one();
}

// Queues a new task whose mode is set, after `reserve_task`.
FILCH_INLINE void enqueue(worker& me, queued_task entry) noexcept {
  me.queued.add();
  requeue(me, entry);
}

// Publishes this worker's forks, and announces them if the alarm is among `signals`.
void share_forks(worker& me, std::uint32_t signals) noexcept;

// Hands a job to `target` if that is idle, waking it if need be and `may_wake`.
[[nodiscard]] bool post_offer(worker& me, worker& target, offer& work, bool may_wake) noexcept;

// False if the worker has claimed the offer.
[[nodiscard]] bool take_back_offer(worker& target, offer& work) noexcept;

// A waiter that runs work: it holds a place meanwhile, and gets its floating-point mode back.
class helping {
 public:
  explicit helping(worker& me) noexcept : place_(me) {}
  ~helping() { platform::set_float_mode(own_mode_); }
  helping(const helping&) = delete;
  helping& operator=(const helping&) = delete;

 private:
  const place place_;
  const float_mode own_mode_ = platform::get_float_mode();
};

// The setting that work runs in. It must end before the work's latch is counted down: then no
// scope names a dead latch, and an idle worker is seen to be idle by whoever that releases.
class running {
 public:
  running(worker& me, runner role, const latch& goal, const scope* parent, work_mode mode) noexcept
      : me_(me),
        ends_busy_(role == runner::idle_worker),
        own_forks_(std::exchange(current_forks, nullptr)),
        level_(mode.level()),
        scope_(me, &goal, parent, mode) {
    platform::set_float_mode(mode.floats());
    if (role == runner::idle_worker) me.mail.set(mailbox::state::busy);
    me.stats.tasks.add();
  }

  // For a task, which is needed by no scope but that of a waiter who runs it.
  running(worker& me, runner role, const latch& goal, work_mode mode) noexcept
      : running(me, role, goal, role == runner::waiter ? me.forks.current : nullptr, mode) {}

  ~running() {
    current_forks = own_forks_;
    if (ends_busy_) end_busy(me_);
  }

  // For one who has more to do after the latch is counted down. An idle worker must then call
  // `end_busy` itself.
  void stay_busy() noexcept { ends_busy_ = false; }

  static void end_busy(worker& me) noexcept {
    seat::check_pool_alive(me);
    me.mail.set(me.tasks.empty() ? mailbox::state::open : mailbox::state::between);
  }

  running(const running&) = delete;
  running& operator=(const running&) = delete;

 private:
  worker& me_;
  bool ends_busy_;
  fork_stack* const own_forks_;
  const at_priority level_;
  const entered_scope scope_;
};

void run_job(worker& me, runner role, job& work, const scope* origin, work_mode mode) noexcept;

inline void run_task(worker& me, runner role, queued_task entry) noexcept {
  me.credit.settle_unless(entry.goal);
  entry.work->execute(me, role);
  me.retired.add();
}

// For a thread that stops running tasks.
inline void finish_tasks(worker& me) noexcept {
  me.credit.settle();
  me.pool.notice_idle();
}

// Runs every queued task on this thread, since the pool has no other.
void run_stranded_tasks(worker& me) noexcept;

}  // namespace filch::detail

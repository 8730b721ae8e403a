#include "core/wait.hpp"

#include <chrono>

#include "core/dig.hpp"
#include "core/fail.hpp"
#include "core/gate.hpp"
#include "core/priority.hpp"
#include "core/run.hpp"
#include "core/thief.hpp"
#include "filch/detail/trace.hpp"

namespace filch::detail {
namespace {

class waiter {
 public:
  waiter(worker& me, latch& goal, help allowed) noexcept
      : me_(me), goal_(goal), allowed_(allowed) {}

  void wait() {
    while (!goal_.is_open()) {
      if (run_own_tasks() || spin()) continue;
      if (allowed_ != help::forks && me_.scopes.is_running_for(goal_)) {
        raise_misuse("a task_group or a future was waited for from inside its own tasks");
      }
      if (const auto stranded = park()) rescue(stranded);
    }
  }

 private:
  // A thread from outside takes a place only once it has something to run.
  void start_helping() noexcept {
    if (!helping_) helping_.emplace(me_);
  }

  bool run_own_tasks() noexcept {
    if (allowed_ != help::forks_and_tasks) return false;
    bool ran = false;
    while (const auto entry = dig_nearby(me_, goal_)) {
      start_helping();
      run_task(me_, runner::waiter, entry);
      ran = true;
      if (me_.pool.has_ranked_work()) [[unlikely]] {
        me_.credit.settle();
        give_way(me_);
      }
    }
    if (ran) finish_tasks(me_);
    return ran;
  }

  // False if the spin ran out with the latch shut and nothing run.
  bool spin() noexcept {
    thief search(me_, goal_, allowed_ == help::forks_and_tasks);
    since_ = platform::now();
    nanoseconds next_look = since_ + me_.steal_patience.get();
    for (; !goal_.is_open(); me_.pool.pause(me_)) {
      const nanoseconds now = platform::now();
      if (now < next_look && now >= since_) continue;
      if (const loot taken = allowed_ >= help::forks ? search.look(now) : loot{}) {
        start_helping();
        taken.run(me_, runner::waiter);
        if (taken.task) finish_tasks(me_);
        me_.steal_patience.learn(platform::now() - now, taken.tasks_moved());
        break;
      }
      if (now - since_ >= me_.wait_spin.get()) return false;
      next_look = now + me_.steal_patience.get();
    }
    return true;
  }

  // Parks until the latch opens, or until one of its tasks is found with no thread to run it.
  queued_task park() noexcept {
    scheduler& pool = me_.pool;
    if (pool.is_inherited()) fatal(waited_across_fork);
    std::uint32_t stranded = pool.times_stranded();
    helping_.reset();
    const lent_places lent;
    pool.cover(&me_);
    me_.stats.parks.add();
    for (;;) {
      const gate_ticket ticket(&goal_);
      if (goal_.watch()) break;
      if (const std::uint32_t now = pool.times_stranded(); now == stranded) {
        ticket.park();
      } else if (stranded = now; allowed_ != help::forks) {
        if (const auto entry = dig_everywhere(me_, goal_)) return entry;
      }
    }
    me_.wait_spin.learn(platform::now() - since_);
    return {};
  }

  void rescue(queued_task entry) {
    if (entry.work->is_spent() || allowed_ != help::nothing) {
      start_helping();
      run_task(me_, runner::waiter, entry);
      return finish_tasks(me_);
    }
    // The refusal may have been a passing one, so the system is asked once more.
    requeue(me_, entry);
    const lent_places lent;
    if (!me_.pool.cover(&me_)) raise_no_thread();
  }

  worker& me_;
  latch& goal_;
  const help allowed_;
  std::optional<helping> helping_;
  nanoseconds since_ = 0;
};

bool park_for(latch& goal, nanoseconds timeout) noexcept {
  const trace::waiting traced;
  using clock = std::chrono::steady_clock;
  const auto since = clock::now();
  const lent_places lent;
  for (;;) {
    const gate_ticket ticket(&goal);
    if (goal.watch()) return true;
    const nanoseconds waited = std::chrono::nanoseconds(clock::now() - since).count();
    if (waited >= timeout) return false;
    ticket.park(timeout - waited);
  }
}

}  // namespace

void wait_for_tasks(worker& me, latch& goal, help allowed) {
  if (goal.is_open()) return trace::follow(&goal);
  const trace::waiting traced(&goal);
  waiter(me, goal, allowed).wait();
}

void wait_for_job(worker& me, latch& goal) noexcept {
  if (goal.is_open()) return;
  const trace::waiting traced;
  waiter(me, goal, help::forks).wait();
}

bool wait_passively(latch& goal, nanoseconds timeout) noexcept {
  const bool opened = goal.is_open() || (timeout > 0 && park_for(goal, timeout));
  if (opened) trace::follow(&goal);
  return opened;
}

waiting_seat::waiting_seat(scheduler& pool, const latch& goal) {
  std::optional<pool_pin> pin;
  if (seat::find(pool) == nullptr) pin.emplace();
  if (goal.is_open()) return;
  if (pool.is_inherited()) raise_misuse(waited_across_fork);
  seat_.emplace(pool);
}

}  // namespace filch::detail

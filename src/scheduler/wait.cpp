// The one way to wait: help with what the wait needs, spin a little, then park and lend the slot.
#include "scheduler/wait.hpp"

#include <chrono>

#include "common/fail.hpp"
#include "filch/detail/trace.hpp"
#include "scheduler/bounded.hpp"
#include "scheduler/hosted.hpp"
#include "scheduler/search.hpp"

namespace filch::detail {
namespace {

// What a waiter does when a pool has work, no thread running, and none to be had.
enum class if_stranded {
  sleep_on,
  run_own_tasks,
  fail_for_own_tasks,
  fail,  // whichever pool it is
  run_any_task
};

struct terms {
  scheduler* pool = nullptr;
  worker* me = nullptr;  // in that pool
  needs wanted{};
  if_stranded then = if_stranded::sleep_on;
  bool is_for_tasks = false;  // which this thread might be running further up its stack
  const interruption* ended_by = nullptr;
  nanoseconds timeout = no_limit;
};

void put_back(worker& me, queued_task entry) noexcept {
  FILCH_TRY { reserve_task(me, entry.work->mode.level()); }
  FILCH_CATCH_ALL { fatal("a wait can go on with neither a thread nor memory to be had"); }
  requeue(me, entry);
}

// Where the first task of `goal`, or of any goal, lies in the pool. It may read all that is queued.
struct sighting {
  sighting(scheduler& pool, const latch* goal, const member* except = nullptr) noexcept {
    const auto holds_one = [&](task_deque& each) {
      for (position = 0; const auto entry = each.peek(position); ++position) {
        if (goal == nullptr || entry->goal == goal) return tasks = &each, true;
      }
      return false;
    };
    pool.sleep.board.any_member([&](member& owner) {
      return &owner != except && std::ranges::any_of(owner.tasks.deques(), holds_one);
    });
  }

  // Steals down to that task, and queues those in the way with `me`. Empty if it has gone.
  [[nodiscard]] queued_task take(worker& me, const latch* goal) const noexcept {
    for (std::size_t left = tasks != nullptr ? position + 1 : 0; left != 0; --left) {
      const auto entry = tasks->steal();
      if (!entry) break;
      if (goal == nullptr || entry->goal == goal) return *entry;
      put_back(me, *entry);
    }
    return {};
  }

  task_deque* tasks = nullptr;
  std::size_t position = 0;
};

// The waiter's own queue fills with the tasks that it passes over, so it must not be read each
// time.
queued_task take_from_anywhere(worker& me, const latch* goal) noexcept {
  if (goal == nullptr) return sighting(me.pool, goal).take(me, goal);
  const queued_task own = selective_pop(me, *goal);
  return own ? own : sighting(me.pool, goal, &me).take(me, goal);
}

// Asks for a thread again. Another waiter that does the same may be the one to find none.
bool is_stranded_since(coordinator& sleep, std::uint32_t times_stranded) noexcept {
  sleep.wake_if_needed(nullptr);
  return sleep.times_stranded() != times_stranded;
}

bool is_refused_threads(scheduler& pool) noexcept {
  coordinator& sleep = pool.sleep;
  const std::uint32_t times = sleep.times_stranded();
  return times != 0 && sleep.slots_taken() == 0 && sleep.may_lack_threads() &&
         is_stranded_since(sleep, times);
}

class waiter {
 public:
  waiter(latch& goal, const terms& given) noexcept : goal_(goal), terms_(given), me_(given.me) {
    if (me_ != nullptr) search_.emplace(*me_, goal, given.wanted);
  }

  // False on timeout.
  bool wait() {
    while (!goal_.is_open() && !is_interrupted()) {
      if (run_own_tasks() || run_sent_task() || run_pinned_task()) continue;
      if (spin() || run_buried_task()) continue;
      if (terms_.is_for_tasks && me_->scopes.is_running_for(goal_)) {
        raise_misuse("a task_group or a future was waited for from inside its own tasks");
      }
      if (!park()) return false;
      if (is_stranded_) rescue();
    }
    return true;
  }

 private:
  [[nodiscard]] bool is_interrupted() const noexcept {
    return terms_.ended_by != nullptr && terms_.ended_by->has_come();
  }

  // A caller takes a slot only once it has something to run.
  void run(const found_work& found) noexcept {
    // NOLINTBEGIN(clang-analyzer-core.NonNullParamChecker): only a waiter with a worker finds work
    if (!helping_) helping_.emplace(*me_);
    search_->stop();
    found.run(*me_, runner::waiter);
    // NOLINTEND(clang-analyzer-core.NonNullParamChecker)
  }

  bool run_own_tasks() noexcept {
    if (me_ == nullptr || terms_.wanted.tasks_of == nullptr) return false;
    bool has_run = false;
    while (const found_work found = search_->own_work()) {
      run(found);
      has_run = true;
      if (me_->pool.sleep.board.any_above(thread_priority())) [[unlikely]] {
        me_->credit.settle();
        give_way(*me_);
      }
      // Tasks that it may not run have long been waiting for its slot.
      if (search_->turns_declined() > tuning::most_turns_passed &&
          me_->pool.sleep.can_replace_thread()) [[unlikely]] {
        terms_.wanted = {};
        break;
      }
    }
    if (has_run) finish_tasks(*me_);
    return has_run;
  }

  [[nodiscard]] bool has_sent_task() const noexcept {
    return inbox_ != nullptr && !inbox_->empty();
  }

  bool run_sent_task() noexcept {
    const queued_task sent = has_sent_task() ? inbox_->pop() : queued_task{};
    return sent && run_and_finish({.task = sent});
  }

  template <class Accepts>
  [[nodiscard]] bool any_pinned_work(const Accepts& accepts) const noexcept {
    pinned_work* each = terms_.timeout == no_limit ? first_pinned_work() : nullptr;
    while (each != nullptr && !accepts(*each)) each = each->next;
    return each != nullptr;
  }

  bool run_pinned_task() noexcept {
    return any_pinned_work([&](pinned_work& each) {
      if (search_) search_->stop();
      return each.run_one();
    });
  }

  bool run_buried_task() noexcept {
    const found_work found = inbox_ != nullptr ? search_->buried_nested_task() : found_work{};
    return found && run_and_finish(found);
  }

  bool run_and_finish(const found_work& found) noexcept {
    run(found);
    finish_tasks(*me_);  // NOLINT(clang-analyzer-core.NonNullParamChecker): as in `run`
    return true;
  }

  // False if the spin ran out with the latch shut and nothing run.
  bool spin() noexcept {
    const bool may_steal = me_ != nullptr && terms_.wanted.forks_of != nullptr;
    const nanoseconds budget = me_ != nullptr ? me_->wait_spin.get() : tuning::wake_cost;
    const auto pause = [&](nanoseconds spun) { return search_ ? search_->pause_after(spun) : 0; };
    since_ = platform::now();
    // A host's callers hand over every call. On a busy machine each yield would cost a time slice.
    if (me_ != nullptr && me_->pool.hosted && inbox_ == nullptr) return false;
    for (nanoseconds next_look = since_ + pause(0); !goal_.is_open();
         me_ != nullptr ? spin_once(*me_) : platform::yield()) {
      const nanoseconds now = platform::now();
      if (now < next_look && now >= since_) continue;
      if (const found_work found = may_steal ? search_->steal(now) : found_work{}) {
        run(found);
        if (found.task) finish_tasks(*me_);
        me_->searching.pace.learn(platform::now() - now, found.task ? 1 : 0);
        break;
      }
      if (now - since_ >= std::min(budget, terms_.timeout)) return false;
      next_look = now + pause(now - since_);
    }
    return true;
  }

  // Until the latch opens, the coordinator has work for this thread, or a pool is stranded. False
  // on timeout.
  bool park() noexcept {
    coordinator* const sleep = terms_.pool != nullptr ? &terms_.pool->sleep : nullptr;
    if (sleep != nullptr) {
      if (terms_.pool->is_inherited()) fatal(waited_across_fork);
      times_stranded_ = sleep->times_stranded();
    }
    if (me_ != nullptr) {
      search_->stop();
      me_->pool.sleep.begin_waiting(*me_, &goal_, me_->scopes.reserve() ? terms_.wanted : needs{});
      me_->stats.parks.add();
    }
    helping_.reset();
    bool is_in_time = true;
    {
      const lent_slots lent(lent_slots::reason::wait, &goal_);
      if (sleep != nullptr) sleep->watch_for_work(me_);
      const auto is_claimed = [&] {
        return me_ != nullptr && !me_->pool.sleep.waiting().contains(me_->key);
      };
      // The mark on the event count comes before the inbox. Partner: the fence in `wake_for_inbox`.
      const auto is_sent_task = [&] {
        return inbox_ != nullptr && (full_fence(), has_sent_task());
      };
      const auto has_task = [&](pinned_work& each) { return each.has_work_or_watch(&goal_); };
      is_stranded_ = false;
      is_in_time = event_count_for(&goal_).park_until(
          [&] {
            return goal_.watch() || is_claimed() || is_interrupted() || is_sent_task() ||
                   any_pinned_work(has_task) || (is_stranded_ = must_rescue());
          },
          terms_.timeout, [&](std::uint32_t ticket) { lent.note_ticket(ticket); });
    }
    if (me_ != nullptr) {
      if (me_->pool.sleep.leave(me_->pool.sleep.waiting(), *me_)) search_->note_woken();
      me_->wait_spin.learn(platform::now() - since_);
    }
    return is_in_time;
  }

  [[nodiscard]] const latch* rescued_goal() const noexcept {
    return terms_.then == if_stranded::run_any_task ? nullptr : &goal_;
  }

  bool must_rescue() noexcept {
    if (terms_.then == if_stranded::sleep_on) return false;
    if (terms_.then == if_stranded::fail) {
      return listed_pool::find(pool_pin(), is_refused_threads) != nullptr;
    }
    const coordinator& sleep = terms_.pool->sleep;
    const std::uint32_t before = std::exchange(times_stranded_, sleep.times_stranded());
    const bool has_index = me_ != nullptr && me_->rank != no_rank;
    return times_stranded_ != before && (has_index || sleep.may_lack_threads()) &&
           sighting(*terms_.pool, rescued_goal()).tasks != nullptr;
  }

  void rescue() {
    if (terms_.then == if_stranded::fail) return goal_.is_open() ? void() : raise_no_thread();
    if (search_) search_->stop();
    const context here(*terms_.pool);
    worker& me = here.me;
    {
      borrowed_index index(me);
      if (!index.try_take()) return;
      const helping working(me);
      bool is_refused = false;
      while (const queued_task entry = take_from_anywhere(me, rescued_goal())) {
        is_refused = terms_.then == if_stranded::fail_for_own_tasks && !entry.work->is_spent();
        if (is_refused) {
          put_back(me, entry);
          break;
        }
        run_task(me, runner::waiter, entry);
        if (inbox_ != nullptr && (goal_.is_open() || has_sent_task())) break;
      }
      finish_tasks(me);
      if (!is_refused) return;
      times_stranded_ = me.pool.sleep.times_stranded();
    }
    // The refusal may have been a passing one, so the system is asked once more.
    const lent_slots lent(lent_slots::reason::wait);
    if (is_stranded_since(me.pool.sleep, times_stranded_)) raise_no_thread();
  }

  latch& goal_;
  terms terms_;
  worker* const me_;
  inbox* const inbox_ = me_ != nullptr ? inbox_of(*me_) : nullptr;
  std::optional<helping> helping_;
  std::optional<search> search_;
  nanoseconds since_ = 0;
  std::uint32_t times_stranded_ = 0;
  bool is_stranded_ = false;
};

}  // namespace

constinit process_wide<atomic<std::uint32_t>> interruptions;

void interruption::raise() noexcept {
  interruptions->fetch_add(1, seq_cst);
  wake_every_waiter();
}

bool is_at_work(const worker& me) noexcept { return !me.scopes.empty(); }

bool is_at_work_for(const worker& me, const latch& goal) noexcept {
  return me.scopes.is_running_for(goal);
}

void wait_for_tasks(worker& me, latch& goal, help allowed, const interruption* ended_by) {
  if (goal.is_open()) return trace::follow(&goal);
  const trace::waiting traced(&goal);
  const needs wanted{allowed >= help::forks ? &goal : nullptr,
                     allowed == help::forks_and_tasks ? &goal : nullptr};
  const auto then =
      allowed == help::nothing ? if_stranded::fail_for_own_tasks : if_stranded::run_own_tasks;
  waiter(goal, {&me.pool, &me, wanted, then, true, ended_by}).wait();
}

void wait_for_job(worker& me, latch& goal, const void* whole) noexcept {
  if (goal.is_open()) return;
  const trace::waiting traced;
  const bool helps_whole = whole != nullptr && platform::has_stack_to_spare();
  // Work of a bounded pool may count on an index, which a caller of the default pool lacks.
  const bool may_help = me.rank != no_rank || !me.pool.options.bounded;
  waiter(goal, {&me.pool, &me, {!may_help ? nullptr : helps_whole ? whole : &goal}}).wait();
}

void wait_for_other_pool(worker& me, latch& goal) noexcept {
  const trace::waiting traced(&goal);
  const needs calls_back{&me.pool.hosted->calls_from_other_pools};
  waiter(goal, {&me.pool, &me, calls_back, if_stranded::run_any_task}).wait();
}

// The cheap clock may run a little fast, so the steady one has the last word.
bool wait_passively(latch& goal, nanoseconds timeout) noexcept {
  if (!goal.is_open() && timeout > 0) {
    using clock = std::chrono::steady_clock;
    const trace::waiting traced;
    platform::calibrate_clock();
    const auto since = clock::now();
    for (nanoseconds left = timeout; left > 0 && !waiter(goal, {.timeout = left}).wait();) {
      left = timeout - std::chrono::nanoseconds(clock::now() - since).count();
    }
  }
  if (!goal.is_open()) return false;
  trace::follow(&goal);
  return true;
}

void wait_for_others(latch& goal, const interruption* ended_by) {
  const trace::waiting traced(&goal);
  platform::calibrate_clock();
  waiter(goal, {.then = if_stranded::fail, .ended_by = ended_by}).wait();
}

void wait_untraced(latch& goal) noexcept { waiter(goal, {}).wait(); }

void wait_until_idle(scheduler& pool) noexcept {
  const trace::waiting_for_all traced;
  idleness::watcher watching;
  pool.tasks.watch(watching);
  waiter(watching.idle, {.pool = &pool, .then = if_stranded::run_any_task}).wait();
}

bool pause(worker& me, priority level, nanoseconds timeout) noexcept {
  coordinator& sleep = me.pool.sleep;
  sleep.begin_pause(me, &me, level);
  me.stats.parks.add();
  {
    const lent_slots lent(lent_slots::reason::pause);
    event_count_for(&me).park_until([&] { return !sleep.paused(level).contains(me.key); }, timeout);
  }
  const bool was_resumed = sleep.leave(sleep.paused(level), me);
  if (was_resumed)
    sleep.stop_searching(me, sleep.paused(level).any() ? tuning::fan_out : 0, me.key);
  return was_resumed;
}

void wake_if_needed(worker& me) noexcept { me.pool.sleep.wake_if_needed(&me); }

// In a bounded pool, threads whose indices are borrowed will start when those come back.
void secure_thread(worker& me, function_ref<> fallback) {
  if (me.pool.secure_thread(me)) return;
  if (borrowed_index index(me); index.try_take()) fallback();
}

}  // namespace filch::detail

// The coordinator, step by step: work and a free slot always meet a searcher, each parked thread is
// claimed once, and the counts add up.
#include <array>
#include <cstddef>

#include "bare_pool.hpp"

namespace model {
namespace {

using detail::coordinator;
using detail::member;
using filch::priority;

void require_counts(const bare_pool& pool, std::size_t running, std::size_t searching) {
  require(pool.sleep.slots_taken() == running + searching, "the count of slots is wrong");
  require(pool.sleep.searchers() == searching, "the count of searchers is wrong");
}

// Runs `steps` while a caller that holds no slot queues a task.
template <class... Steps>
void race_against_a_push(bare_pool& pool, Steps... steps) {
  member& caller = pool.caller();
  bare_pool::enter(caller);
  const auto push = [&] {
    if (choose(4) == 0) pool.push_and_pop(caller);
    pool.push(caller);
  };
  concurrently(push, steps...);
}

void require_a_searcher(const bare_pool& pool, std::size_t running) {
  require(pool.woken() != 0, "there is work and a free slot, and nobody searches");
  require_counts(pool, running, pool.woken());
}

MODEL(coordinator, threads_go_idle, brief) {
  bare_pool pool(1 + choose(2));
  member& first = pool.running_thread();
  member& second = pool.running_thread();
  const auto go_idle = [&](member& me) {
    const bool is_searching = maybe() && pool.sleep.start_searching();
    require(pool.sleep.go_idle(me, is_searching), "an offer came from nowhere");
  };
  race_against_a_push(pool, [&] { go_idle(first); }, [&] { go_idle(second); });
  require_a_searcher(pool, 0);
}

// The searcher has found other work, and wakes up to two helpers.
MODEL(coordinator, a_search_ends, brief) {
  bare_pool pool(2 + choose(2));
  member& searcher = pool.running_thread();
  pool.idle_thread();
  maybe() ? pool.idle_thread() : pool.vacant_thread();
  require(pool.sleep.start_searching(), "the first searcher was refused");
  const auto helpers = static_cast<std::size_t>(choose(3));
  race_against_a_push(pool, [&] { pool.sleep.stop_searching(searcher, helpers, 0); });
  require_a_searcher(pool, 1);
  require(pool.woken() < pool.sleep.size(), "a thread was woken into a full pool");
}

// Neither step alone frees a slot.
MODEL(coordinator, a_slot_is_given_up_as_the_pool_grows, brief) {
  bare_pool pool(1);
  pool.idle_thread();
  pool.sleep.take_slot(), pool.sleep.take_slot();
  race_against_a_push(
      pool, [&] { pool.sleep.release_slot(nullptr); }, [&] { pool.sleep.resize(2); });
  require_a_searcher(pool, 1);
}

// It holds a slot while it decides, and the work must not be forgotten when that comes back.
MODEL(coordinator, the_only_thread_retires, brief) {
  bare_pool pool(1 + choose(3));
  member& thread = pool.idle_thread();
  const std::size_t running = pool.sleep.size() > 1 && maybe() ? 1 : 0;
  if (running != 0) pool.sleep.take_slot();
  race_against_a_push(pool, [&] {
    if (!pool.sleep.claim_self(thread)) return;
    if (maybe()) return pool.sleep.stay(thread);
    bare_pool::enter(thread);
    pool.sleep.release_slot(&thread);
    pool.sleep.note_retired(thread);
  });
  require_a_searcher(pool, running);
  require(pool.sleep.threads() == 1, "the count of threads is wrong");
}

MODEL(coordinator, a_sweep_keeps_the_flag, brief) {
  bare_pool pool(1);
  pool.idle_thread();
  member& sweeper = pool.running_thread();
  pool.push_and_pop(sweeper);
  pool.sleep.take_slot();
  race_against_a_push(
      pool, [&] { pool.sleep.sweep_if_due(sweeper, 0), pool.sleep.release_slot(&sweeper); },
      [&] { pool.sleep.release_slot(nullptr); });
  require_a_searcher(pool, 0);
}

// At the limit on spares, the waker may leave the work to a lender that seems to be awake. That one
// has been woken for good, or for no reason, or not at all.
MODEL(coordinator, a_lender_is_relied_on, brief) {
  bare_pool pool(1);
  member& lender = pool.running_thread();
  pool.running_thread();
  pool.sleep.release_slot(nullptr);
  member& spare = pool.vacant_thread();
  detail::latch goal{1};
  const bool opens_early = maybe();
  const auto lend = [&] {
    pool.sleep.begin_loan(lender);
    pool.sleep.release_slot(&lender);
    const auto before_sleep = [&](std::uint32_t ticket) {
      if (lender.loan.note_ticket(&goal, ticket)) pool.sleep.wake_if_needed(&lender);
    };
    detail::event_count_for(&goal).park_until([&] { return goal.watch(); }, detail::no_limit,
                                              before_sleep);
    pool.sleep.take_slot();
    pool.sleep.end_loan(lender);
    pool.sleep.release_slot(&lender);
  };
  const auto wake = [&] {
    if (opens_early) return goal.count_down();
    for (int left = choose(3); left != 0; --left) detail::wake_waiters(&goal);
    while (spare.mail.get() == bare_pool::state::closed) yield();
    goal.count_down();
  };
  race_against_a_push(pool, lend, wake);
  require_a_searcher(pool, 0);
}

// A waker, an offer and a borrower all want the same idle or vacant thread.
MODEL(coordinator, one_claim_wins, brief) {
  bare_pool pool(2 + choose(2));
  member& thread = maybe() ? pool.idle_thread() : pool.vacant_thread();
  bool was_summoned = false;
  bool was_borrowed = false;
  race_against_a_push(
      pool,
      [&] {
        was_summoned =
            pool.sleep.summon(nullptr, thread, nullptr) == coordinator::summons::answered;
      },
      [&] {
        pool.sleep.take_slot();
        was_borrowed = pool.sleep.borrow_thread() != nullptr;
        if (was_borrowed && maybe()) was_borrowed = false, pool.sleep.return_thread(thread);
        if (!was_borrowed) pool.sleep.release_slot(nullptr);
      });
  const std::size_t running = (was_summoned ? 1U : 0U) + (was_borrowed ? 1U : 0U);
  require(running + pool.woken() == 1, "a thread was not claimed exactly once");
  require_counts(pool, running, pool.woken());
}

// The pool has no other thread. Its alarm may have been lowered for work that nobody could take.
MODEL(coordinator, a_waiter_is_claimed_for_its_task, brief) {
  bare_pool pool(2);
  const detail::latch goal{1};
  member& waiter = pool.running_thread();
  member& owner = pool.running_thread();
  bare_pool::enter(owner, bare_pool::state::open);
  const auto wait = [&] {
    pool.sleep.begin_waiting(waiter, &goal, {.tasks_of = &goal});
    pool.sleep.release_slot(&waiter);
    pool.sleep.watch_for_work(&waiter);
    detail::event_count_for(&goal).park_until(
        [&] { return !pool.sleep.waiting().contains(waiter.key); });
    pool.sleep.take_slot();
    require(pool.sleep.leave(pool.sleep.waiting(), waiter), "a claim was not noticed");
  };
  if (choose(4) != 0) pool.push(owner, maybe() ? priority::normal : priority::low);
  concurrently(wait, [&] {
    static_cast<void>(owner.tasks.pop(priority::normal));
    pool.push(owner, priority::normal, &goal);
  });
  require_counts(pool, 1, 1);
}

// Its latch opens just as it is claimed.
MODEL(coordinator, a_waiter_leaves_by_itself, brief) {
  bare_pool pool(2);
  const detail::latch goal{1};
  member& waiter = pool.running_thread();
  member& owner = pool.running_thread();
  bare_pool::enter(owner, bare_pool::state::open);
  bool was_claimed = false;
  const auto wait = [&] {
    pool.sleep.begin_waiting(waiter, &goal, {.tasks_of = &goal});
    pool.sleep.release_slot(&waiter);
    pool.sleep.take_slot();
    was_claimed = pool.sleep.leave(pool.sleep.waiting(), waiter);
  };
  concurrently(wait, [&] { pool.push(owner, priority::normal, &goal); });
  require_counts(pool, was_claimed ? 1 : 2, was_claimed ? 1 : 0);
}

MODEL(coordinator, a_paused_thread_is_resumed, brief) {
  bare_pool pool(1);
  member& paused = pool.running_thread();
  member& other = pool.running_thread();
  const priority level = maybe() ? priority::low : priority::normal;
  if (maybe()) pool.push_and_pop(other);
  const auto pause = [&] {
    pool.sleep.begin_pause(paused, &paused, level);
    pool.sleep.release_slot(&paused);
    detail::event_count_for(&paused).park_until(
        [&] { return !pool.sleep.paused(level).contains(paused.key); });
    pool.sleep.take_slot();
    require(pool.sleep.leave(pool.sleep.paused(level), paused), "a claim was not noticed");
  };
  concurrently(pause, [&] { pool.sleep.sweep_if_due(other, 0), pool.sleep.release_slot(&other); });
  require_counts(pool, 0, 1);
}

// The waiter needs nothing that the coordinator can see, and may hold the last slot.
MODEL(coordinator, a_waiter_hears_that_the_pool_is_stranded, usual) {
  bare_pool pool(1 + choose(2));
  const detail::latch goal{1};
  member& waiter = pool.running_thread();
  if (choose(8) == 0) pool.vacant_thread();
  pool.refuses_threads = true;
  race_against_a_push(pool, [&] {
    pool.sleep.begin_waiting(waiter, &goal, {});
    pool.sleep.release_slot(&waiter);
    detail::event_count_for(&goal).park_until([&] { return pool.sleep.times_stranded() != 0; });
  });
  require_counts(pool, 0, 0);
}

// Of four threads in a pool of two, three have parked in waits and one runs.
MODEL(coordinator, a_spare_past_the_limit_needs_a_reason, usual) {
  bare_pool pool(2);
  for (int waiters = 3; waiters != 0; --waiters) pool.sleep.release_slot(&pool.running_thread());
  member& last = pool.running_thread();
  pool.vacant_thread();
  enum class reason { none, nothing_runs, one_blocks };
  const auto why = static_cast<reason>(choose(3));
  if (why == reason::one_blocks) pool.sleep.take_slot();
  race_against_a_push(pool, [&] {
    if (why == reason::one_blocks) pool.sleep.begin_blocking();
    if (why != reason::none) pool.sleep.release_slot(&last);
  });
  require(pool.woken() == (why == reason::none ? 0 : 1), "the limit on spares was misjudged");
}

MODEL(coordinator, a_surplus_is_noticed, brief) {
  bare_pool pool(2);
  pool.sleep.take_slot(), pool.sleep.take_slot(), pool.sleep.take_slot();
  pool.sleep.release_slot(nullptr);
  concurrently([&] { static_cast<void>(pool.sleep.has_surplus()); },
               [&] { maybe() ? pool.sleep.take_slot() : pool.sleep.resize(1); });
  require(pool.sleep.has_surplus(), "an overfull pool seems not to be");
}

}  // namespace
}  // namespace model

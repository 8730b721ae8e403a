// Hosted pools: a sent task reaches whoever holds its index, and supplied threads come and go.
#include <array>
#include <memory>

#include "filch/join.hpp"
#include "internals.hpp"
#include "scheduler/hosted.hpp"

namespace model {
namespace {

class hosted_pool : public filch::pool {
 public:
  explicit hosted_pool(int threads, bool supplies_threads = false)
      : pool({.threads = threads, .bounded = true}) {
    inside().set_host(this, supplies_threads);
    if (supplies_threads) return;
    try_start();
    if (maybe()) await_quiet();
  }

  detail::scheduler& inside() { return detail::scheduler::of(*this); }
};

// A task that runs `body`, and then opens `done`.
template <class Body>
class one_task final : public detail::task {
  detail::latch own_goal_{0};

 public:
  explicit one_task(Body body, detail::latch* goal = nullptr)
      : done(goal != nullptr ? *goal : own_goal_), body_(body) {
    done.add();
  }

  void send(hosted_pool& pool, std::size_t rank) {
    detail::send_task(detail::context(pool.inside()).me, rank, {this, &done});
  }
  void spawn(hosted_pool& pool) {
    const detail::context here(pool.inside());
    detail::reserve_task(here.me);
    detail::spawn_in_order(here.me, {this, &done});
  }

  void execute(detail::worker& me, detail::runner role) noexcept override {
    {
      const detail::running setting(me, role, done, mode);
      body_();
    }
    done.count_down();
  }

  void await() { require(detail::wait_passively(done), "a wait ended early"); }

  detail::latch& done;

 private:
  Body body_;
};

detail::worker& this_worker() { return *detail::context::current(); }

void dawdle() {
  for (int steps = choose(30); steps != 0; --steps) yield();
}

// The thread may be searching, about to park, or parked.
MODEL(hosted, a_sent_task_meets_an_idle_thread, usual) {
  hosted_pool pool(1 + choose(2));
  const std::size_t rank = pool.size() - 1;
  work ran;
  one_task sent([&] { ran.run(), require(filch::current_worker() == rank, "the wrong thread"); });
  dawdle();
  sent.send(pool, rank);
  sent.await();
  ran.check();
  require_at_rest(pool);
}

MODEL(hosted, a_sent_task_meets_a_borrower, usual) {
  hosted_pool pool(1);
  int uses = 0;  // plain, so that two holders of the index race
  one_task sent([&] { ++uses; });
  concurrently([&] { pool.run([&] { ++uses; }); }, [&] { sent.send(pool, 0), sent.await(); });
  require(uses == 2, "work was not run");
  require_at_rest(pool);
}

// The wait ends only after the sent task, which no other thread may run.
MODEL(hosted, a_sent_task_meets_a_waiter, usual) {
  hosted_pool pool(1);
  detail::latch goal{1};
  one_task sent([&] { goal.count_down(); });
  const auto wait = [&] { detail::wait_for_job(this_worker(), goal); };
  event is_inside;
  concurrently([&] { pool.run([&] { is_inside.set(), wait(); }); },
               [&] { is_inside.wait(), dawdle(), sent.send(pool, 0), sent.await(); });
  require_at_rest(pool);
}

// The thread may come before it is started, or after the pool has begun to shut down.
MODEL(hosted, a_supplied_thread_serves_until_the_end, usual) {
  hosted_pool pool(1, true);
  work ran;
  one_task queued([&] { ran.run(); });
  concurrently([&] { pool.inside().run_supplied_thread(0); },
               [&] {
                 require(pool.try_start(), "the thread was not started");
                 maybe() ? queued.spawn(pool) : queued.send(pool, 0);
                 pool.inside().shut_down();
                 ran.check();
               });
}

// The thief blocks on a task of its own group, which only the thread that waits for it can run.
MODEL(hosted, a_waiter_is_woken_for_a_nested_task, usual) {
  hosted_pool pool(2);
  awaited_work stolen, nested;
  const auto make_group = [&] {
    stolen.run();
    if (choose(4) == 0) await_quiet();
    detail::group_latch group(pool.inside(), &this_worker());
    one_task queued([&] { nested.run(); }, &group.get());
    queued.spawn(pool);
    nested.await_start();
    queued.await();
  };
  pool.run([&] { filch::join([&] { stolen.await_start(); }, make_group); });
  require_at_rest(pool);
}

MODEL(hosted, a_scoped_latch_changes_hands, many) {
  detail::scoped_latches latches(1);
  const std::array<detail::scope, 2> origins{};
  const auto use = [&](const detail::scope& origin) {
    detail::latch& taken = *latches.take(origin, 0);
    taken.add();
    require(latches.origin_of(&taken) == &origin, "a latch has two users");
    taken.count_down();
    require(taken.is_open(), "a latch has two users");
    latches.give_back(taken);
  };
  concurrently([&] { use(origins[0]); }, [&] { use(origins[1]); });
}

// A thief that has peeked at an old task finds its latch in use again, for a scope just made.
MODEL(hosted, a_stale_latch_leads_to_a_whole_scope, many) {
  detail::scoped_latches latches(1);
  const detail::scope first{};
  const detail::latch* const stale = latches.take(first, 0);
  latches.give_back(*stale);
  std::unique_ptr<detail::scope> second;
  const auto reuse = [&] {
    second = std::make_unique<detail::scope>();
    require(latches.take(*second, 0) == stale, "a free latch was passed over");
  };
  concurrently(reuse, [&] {
    const detail::scope* const origin = latches.origin_of(stale);
    require(origin == nullptr || origin->below == nullptr, "a scope was read half made");
  });
}

// With no scoped latch, the call back runs only because the first pool is stranded.
MODEL(hosted, another_pool_calls_back, few) {
  hosted_pool first(1), second(1);
  const auto call = [](hosted_pool& pool, auto body) {
    detail::group_latch group(pool.inside(), maybe() ? &this_worker() : nullptr);
    one_task task(body, &group.get());
    task.spawn(pool);
    detail::wait_for_other_pool(this_worker(), task.done);
  };
  work ran;
  first.run([&] { call(second, [&] { call(first, [&] { ran.run(); }); }); });
  ran.check();
}

MODEL(hosted, a_yield_races_thieves, usual) {
  hosted_pool pool(2);
  work spawned, forked;
  one_task queued([&] { spawned.run(); });
  const auto yield_to_both = [&] {
    queued.spawn(pool);
    while (detail::run_any_work(this_worker(), detail::look::anywhere)) {
    }
  };
  pool.run([&] { filch::join(yield_to_both, [&] { forked.run(); }); });
  require_at_rest(pool);
  spawned.check(), forked.check();
}

}  // namespace
}  // namespace model

// Bounded pools: an index belongs to one thread at a time, and no wait needs a spare.
#include <array>
#include <atomic>
#include <memory>

#include "filch/join.hpp"
#include "filch/parallel_for.hpp"
#include "filch/task_group.hpp"
#include "internals.hpp"

namespace model {
namespace {

class bounded_pool : public any_pool {
 public:
  explicit bounded_pool(int threads) : any_pool({.threads = threads, .bounded = true}) {}

  // The counts are plain, so two holders of an index race unless one has handed it to the other.
  void use_index() {
    const std::size_t index = filch::current_worker().value_or(size());
    require(index < size(), "an index is out of range");
    ++uses_.at(index);
    yield();
    ++uses_.at(index);
  }

  void finish() {
    require_at_rest(*this);
    require(coordinator_of(*this).threads() <= size(), "a spare was started");
  }

 private:
  std::array<int, 2> uses_{};
};

// Each caller borrows the index of an idle or vacant thread, or has to ask for one.
MODEL(bounded, callers_share_the_indices, few) {
  bounded_pool pool(1 + choose(2));
  const auto caller = [&] { pool.run([&] { pool.use_index(); }); };
  concurrently(caller, caller, caller);
  pool.finish();
}

// The task may find the only thread borrowed, and must have it when it is returned.
MODEL(bounded, a_task_meets_a_borrower, usual) {
  system::settings().timeouts = choose(2);
  bounded_pool pool(1);
  awaited_work task;
  concurrently([&] { pool.run([&] { pool.use_index(); }); },
               [&] { pool.submit([&] { task.run(), pool.use_index(); }), task.await_start(); });
  pool.finish();
}

// The only thread is running when the caller comes, and lends its index after its task.
MODEL(bounded, a_request_is_answered, few) {
  bounded_pool pool(1);
  awaited_work task;
  pool.submit([&] { task.run(), pool.use_index(); });
  task.await_start();
  pool.run([&] { pool.use_index(), filch::submit([&] { pool.use_index(); }).get(); });
  pool.finish();
}

MODEL(bounded, no_thread_to_be_had, few) {
  system::settings().thread_starts = 0;
  bounded_pool pool(1);
  const auto use = [&] { pool.use_index(); };
  const auto caller = [&] { maybe() ? pool.run(use) : pool.submit(use).get(); };
  concurrently(caller, caller);
}

// The thread is told to end while it is borrowed, and so cannot.
MODEL(bounded, an_index_is_returned_during_shutdown, usual) {
  auto pool = std::make_unique<bounded_pool>(1);
  std::atomic<bool> is_inside{false};
  concurrently([&, &same = *pool] { same.run([&] { is_inside.store(true), yield(); }); },
               [&] {
                 while (!is_inside.load()) yield();
                 pool.reset();
               });
}

// The thief's own fork lies behind a long leaf, and only the caller, which waits, can take it.
MODEL(bounded, a_waiter_is_woken_for_a_fork, usual) {
  bounded_pool pool(2);
  awaited_work stolen;
  awaited_work inner;
  const auto fork_again = [&] {
    stolen.run();
    if (maybe()) filch::join([] {}, [] {});
    if (choose(4) == 0) await_quiet();
    filch::join([&] { inner.await_start(); }, [&] { inner.run(), pool.use_index(); });
  };
  pool.run([&] { filch::join([&] { stolen.await_start(); }, fork_again); });
  pool.finish();
}

MODEL(bounded, a_waiter_is_woken_for_a_task, usual) {
  bounded_pool pool(2);
  awaited_work parent;
  awaited_work child;
  pool.run([&] {
    filch::task_group group;
    group.spawn([&] {
      parent.run();
      if (choose(4) == 0) await_quiet();
      group.spawn([&] { child.run(), pool.use_index(); });
      child.await_start();
    });
    parent.await_start();
    group.wait();
  });
  pool.finish();
}

// Each waiter's task lies under one that it does not need, in the other's queue or its own.
MODEL(bounded, waits_inside_tasks, few) {
  bounded_pool pool(1 + choose(2));
  const auto use = [&] { pool.use_index(); };
  const auto parent = [&] {
    const auto index = filch::current_worker();
    filch::task_group group;
    group.spawn(use);
    filch::submit(use);
    group.wait();
    require(filch::current_worker() == index, "a waiter lost its index");
  };
  concurrently([&] { pool.submit(parent).get(); }, [&] { pool.run(parent); });
  pool.finish();
}

MODEL(bounded, rival_loops, few) {
  bounded_pool pool(2);
  const auto loop = [&] { filch::parallel_for(0, 3, [&](int) { pool.use_index(); }); };
  concurrently([&] { pool.run(loop); }, [&] { pool.run(loop); });
  pool.finish();
}

}  // namespace
}  // namespace model

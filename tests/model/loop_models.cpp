// Loops and teams: offer, claim and take-back.
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "filch/for_each_thread.hpp"
#include "filch/parallel_fold.hpp"
#include "filch/parallel_for.hpp"
#include "filch/parallel_reduce.hpp"
#include "internals.hpp"

namespace model {
namespace {

filch::schedule any_schedule() { return static_cast<filch::schedule>(choose(3)); }

void run_loop() {
  std::array<work, 4> items;
  filch::parallel_for(0, items.size(), [&](std::size_t i) { items[i].run(); },
                      {.schedule = any_schedule(), .max_threads = choose(4)});
  check_all(items);
}

// The second loop's offers lie where the first one's did, and may meet a claim that is late.
MODEL(loop, twice, usual) {
  any_pool pool(2 + choose(2));
  pool.run([] { run_loop(), run_loop(); });
}

// A thread that waits for its share lends its slot while other shares are still to be had.
MODEL(loop, flat_starts_no_spare, usual) {
  any_pool pool(2 + choose(2));
  const auto loop = [] {
    filch::parallel_for(0, 6, [](int) { yield(); }, {.schedule = any_schedule()});
  };
  const auto loops = [&] { loop(), loop(); };
  if (maybe()) {
    pool.run(loops);
  } else {
    pool.submit(loops);
  }
  require_at_rest(pool);
  require(coordinator_of(pool).threads() <= pool.size(), "a flat loop started a spare");
}

MODEL(loop, two_callers, usual) {
  any_pool pool(3);
  const auto caller = [&] { pool.run(run_loop); };
  concurrently(caller, caller);
}

// In a placed pool no slice is taken back, and a caller from outside may run none.
MODEL(loop, slices_at_home, usual) {
  any_pool pool({.threads = 2, .placement = {.pin = true}});
  const auto loop = [] {
    std::array<work, 2> items;
    filch::parallel_for(0, items.size(), [&](std::size_t i) { items[i].run(); },
                        {.schedule = filch::schedule::fixed});
    check_all(items);
  };
  concurrently([&] { pool.run(loop); }, [&] { pool.submit(loop).get(); });
}

// An offer may take the very worker that a task was counting on.
MODEL(loop, beside_a_task, usual) {
  any_pool pool(3);
  awaited_work task;
  const auto loop = [&] {
    filch::parallel_for(0, 2, [&](int) { task.await_start(); },
                        {.schedule = filch::schedule::fixed});
  };
  concurrently([&] { pool.run(loop); }, [&] { pool.submit([&] { task.run(); }); });
  pool.wait_idle();
  task.check();
}

// The worker that claims a share must see that its alarm was raised while it was idle.
MODEL(loop, share_submits, usual) {
  any_pool pool(3);
  const auto submit_and_await = [](int item) {
    if (item == 0) return yield();
    awaited_work task;
    auto result = filch::submit([&] { task.run(); });
    task.await_start();
    result.get();
  };
  pool.run([&] {
    for (int round = 0; round < 2; ++round) {
      filch::parallel_for(0, 2, submit_and_await, {.schedule = filch::schedule::fixed});
    }
  });
}

MODEL(loop, reduction, usual) {
  any_pool pool(2 + choose(2));
  const auto digit = [](int i) { return std::uint64_t{1} << (4 * i); };
  const auto add = [](std::uint64_t left, std::uint64_t right) {
    require(left < right, "results were combined out of order");
    return left + right;
  };
  const std::uint64_t sum = pool.run([&] {
    return filch::parallel_reduce(0, 5, std::uint64_t{0}, digit, add,
                                  {.schedule = any_schedule(), .grain = 1});
  });
  require(sum == 0x11111, "the sum is wrong");
}

MODEL(loop, fold, usual) {
  any_pool pool(2 + choose(2));
  const auto merge = [](std::uint64_t& into, std::uint64_t next) {
    require(into < next, "items were added out of order");
    into += next;
  };
  const auto add = [&](std::uint64_t& total, int begin, int end) {
    for (int i = begin; i < end; ++i) merge(total, std::uint64_t{1} << (4 * i));
  };
  const std::uint64_t sum = pool.run([&] {
    return filch::parallel_fold(0, 5, [] { return std::uint64_t{0}; }, add, merge,
                                {.schedule = any_schedule()});
  });
  require(sum == 0x11111, "the sum is wrong");
}

MODEL(loop, exception, usual) {
  any_pool pool(2);
  const auto loop = [] {
    filch::parallel_for(0, 3, [](int i) { throw i; }, {.schedule = any_schedule()});
  };
  require(throws<int>([&] { pool.run(loop); }), "the exception was lost");
}

MODEL(loop, progress_releases_items, usual) {
  any_pool pool(2);
  std::array<work, 2> items;
  std::atomic<std::uint64_t> done{0};
  const auto loop = [&] {
    filch::parallel_for(0, items.size(), [&](std::size_t i) { items[i].run(); },
                        {.progress = &done});
  };
  concurrently([&] { pool.run(loop); },
               [&] {
                 if (done.load(std::memory_order_acquire) == items.size()) check_all(items);
               });
}

// The members wait for each other, as at a barrier.
std::size_t run_team() {
  std::array<awaited_work, 4> members;
  std::size_t size = 0;
  filch::for_each_thread([&](std::size_t index, std::size_t count) {
    if (index == 0) size = count;
    members.at(index).run();
    for (std::size_t other = 0; other < count; ++other) members.at(other).await_start();
  });
  for (std::size_t index = 0; index < size; ++index) members.at(index).check();
  return size;
}

MODEL(loop, team_of_all, usual) {
  any_pool pool(2 + choose(3));
  require(pool.run(run_team) == pool.size(), "an idle thread was left out");
}

MODEL(loop, rival_teams, usual) {
  system::settings().thread_starts = 1 + choose(3);
  any_pool pool(3);
  const auto caller = [&] { pool.run(run_team); };
  concurrently(caller, caller);
}

}  // namespace
}  // namespace model

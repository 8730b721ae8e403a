// Barriers, waits for peers, and teams.
#include <array>
#include <atomic>
#include <memory>

#include "filch/barrier.hpp"
#include "filch/team.hpp"
#include "filch/wait_until.hpp"
#include "internals.hpp"

namespace model {
namespace {

using std::memory_order_relaxed;

MODEL(team, a_relaxed_condition_is_seen, many) {
  std::atomic<bool> is_set{false};
  const auto wait = [&] {
    filch::wait_until(&is_set, [&] { return is_set.load(memory_order_relaxed); });
  };
  concurrently(wait, wait, [&] {
    for (int steps = choose(40); steps != 0; --steps) yield();
    is_set.store(true, memory_order_relaxed);
    filch::notify_all(&is_set);
  });
}

// The values are plain, so a thread that passes too soon races.
MODEL(team, a_barrier_orders_its_phases, usual) {
  filch::barrier meeting(3);
  std::array<int, 3> values{};
  const auto member = [&](std::size_t index) {
    for (int round = 1; round <= 2; ++round) {
      values.at(index) = round;
      meeting.arrive_and_wait(index);
      require(values == std::array{round, round, round}, "a thread passed too soon");
      meeting.arrive_and_wait(index);
    }
  };
  concurrently([&] { member(0); }, [&] { member(1); }, [&] { member(2); });
}

// Ten indices make two levels. Each thread arrives for several, and two meet in each node.
MODEL(team, a_barrier_with_two_levels, usual) {
  filch::barrier meeting(10);
  std::array<std::array<work, 3>, 2> done;
  const auto member = [&](std::size_t first) {
    for (auto& round : done) {
      round.at(first).run();
      const auto joined = meeting.arrive(first);
      for (std::size_t index = first + 3; index < 10; index += 3) {
        require(meeting.arrive(index) == joined, "a phase passed too soon");
      }
      meeting.wait(joined);
      check_all(round);
    }
  };
  concurrently([&] { member(0); }, [&] { member(1); }, [&] { member(2); });
}

MODEL(team, a_waiter_destroys_the_barrier, usual) {
  auto meeting = std::make_unique<filch::barrier>(2);
  concurrently([&same = *meeting] { static_cast<void>(same.arrive(0)); },
               [&] { meeting->arrive_and_wait(1), meeting.reset(); });
}

MODEL(team, calls_of_changing_size, few) {
  any_pool pool(1 + choose(2));
  pool.run([] {
    filch::team crew;
    int input = 0;
    std::array<int, 3> outputs{};
    while (++input <= 3) {
      const auto size = 1 + static_cast<std::size_t>(choose(3));
      if (choose(4) == 0) await_quiet();
      crew.run(size, [&](std::size_t index, std::size_t) { outputs.at(index) = input; });
      for (std::size_t i = 0; i < 3; ++i) {
        require((outputs.at(i) == input) == (i < size), "the wrong members ran");
      }
    }
  });
  require_at_rest(pool);
}

// Member 5 hears of the call from member 1.
MODEL(team, a_call_is_passed_on, few) {
  filch::pool pool{1};
  std::array<work, 6> parts;
  pool.run([&] { filch::team{}.run(6, [&](std::size_t i, std::size_t) { parts.at(i).run(); }); });
  check_all(parts);
}

// The request may reach a member before its part, during it, or when it has gone to sleep.
MODEL(team, a_sequel_reaches_everyone, few) {
  filch::pool pool{2};
  pool.run([] {
    filch::team crew;
    for (int call = 0; call < 2; ++call) {
      std::array<work, 3> parts, sequels;
      const auto asker = static_cast<std::size_t>(choose(3));
      const auto sequel = [&](std::size_t i, std::size_t) {
        parts.at(i).check(), sequels.at(i).run();
      };
      crew.run(3, [&](std::size_t index, std::size_t) {
        if (index == asker && choose(4) == 0) await_quiet();
        if (index == asker || choose(4) == 0) crew.follow_with(sequel);
        parts.at(index).run();
      });
      check_all(sequels);
    }
  });
  require_at_rest(pool);
}

// The members hold every slot, and must lend one for the task that they wait for.
MODEL(team, waiting_members_let_a_task_run, few) {
  any_pool pool(1 + choose(2));
  std::atomic<bool> has_run{false};
  pool.run([&] {
    filch::team{}.run(2, [&](std::size_t index, std::size_t) {
      if (index == 1) filch::submit([&] { has_run.store(true), filch::notify_all(&has_run); });
      filch::wait_until(&has_run, [&] { return has_run.load(); });
    });
  });
  require_at_rest(pool);
}

MODEL(team, a_task_outlives_the_member_that_made_it, few) {
  any_pool pool(1 + choose(2));
  awaited_work task;
  pool.run([&] {
    filch::team{}.run(2, [&](std::size_t index, std::size_t) {
      if (index == 1) filch::submit([&] { task.run(); });
    });
  });
  task.await_start();
  require_at_rest(pool);
}

MODEL(team, the_pool_ends_first, usual) {
  auto pool = std::make_unique<filch::pool>(1);
  filch::team crew = pool->run([] { return filch::team{}; });
  crew.run(2, [](std::size_t, std::size_t) {});
  for (int steps = choose(40); steps != 0; --steps) yield();
  pool.reset();
}

MODEL(team, threads_are_refused, few) {
  const int granted = system::settings().thread_starts = choose(2);
  filch::pool pool{1};
  pool.run([&] {
    filch::team{}.run(3, [&](std::size_t, std::size_t size) {
      require(std::cmp_equal(size, granted + 1), "the size is not that of the threads");
    });
  });
  require_at_rest(pool);
}

}  // namespace
}  // namespace model

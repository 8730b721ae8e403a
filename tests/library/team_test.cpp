// Teams, barriers and `wait_until`.
#include <optional>
#include <set>
#include <stdexcept>

#include "support/each_size.hpp"

namespace filch::test {
namespace {

// Longer than any waiter spins.
void let_others_park() { std::this_thread::sleep_for(std::chrono::milliseconds(3)); }

class Teams : public each_size {
 protected:
  std::vector<std::thread::id> threads_in_a_call(std::size_t members) {
    std::vector<std::thread::id> threads(members);
    crew.run(members, [&](std::size_t i, std::size_t) { threads[i] = std::this_thread::get_id(); });
    return threads;
  }

  pool workers{size};
  team crew = workers.run([] { return team{}; });
};
FILCH_ON_EACH_SIZE(Teams);

TEST_P(Teams, AllMembersRunAtOnceWhateverTheSizeOfThePool) {
  for (const std::size_t members : {1U, 2U, 7U, 40U, 3U}) {
    countdown everyone(members);
    std::vector<std::size_t> sizes(members);
    crew.run(members, [&](std::size_t index, std::size_t all) {
      everyone.arrive_and_wait();
      sizes[index] += all;
    });
    EXPECT_EQ(sizes, std::vector(members, members));
  }
}

TEST_P(Teams, AMemberIsTheSameThreadInEveryCall) {
  const auto first = threads_in_a_call(6);
  EXPECT_EQ(first[0], std::this_thread::get_id());
  EXPECT_EQ(std::set(first.begin(), first.end()).size(), 6U);
  EXPECT_EQ(threads_in_a_call(2), std::vector(first.begin(), first.begin() + 2));
  let_others_park();
  EXPECT_EQ(workers.run([] { return fibonacci(15); }), 610);
  EXPECT_EQ(threads_in_a_call(6), first);
}

TEST_P(Teams, ABusyPoolDoesNotHoldACallUp) {
  const busy_workers busy(workers);
  const auto threads = threads_in_a_call(5);
  EXPECT_EQ(std::set(threads.begin(), threads.end()).size(), 5U);
}

TEST_P(Teams, MembersUseThePoolAndWaitForIt) {
  std::atomic<int> total{0};
  crew.run(5, [&](std::size_t, std::size_t) {
    total += submit([] { return fibonacci(12); }).get();
    EXPECT_TRUE(loop_is_exact(1000));
  });
  EXPECT_EQ(total, 5 * 144);
}

TEST_P(Teams, TasksRunWhileTheMembersWaitForThem) {
  std::atomic<bool> has_run{false};
  crew.run(size + 1, [&](std::size_t index, std::size_t) {
    if (index == 0) {
      submit([&] {
        has_run = true;
        notify_all(&has_run);
      });
    }
    filch::wait_until(&has_run, [&] { return has_run.load(); });
  });
  EXPECT_TRUE(has_run);
}

TEST_P(Teams, EachOfManyTasksMayLeadOne) {
  std::atomic<int> parts{0};
  workers.run([&] {
    parallel_for(0, 20, [&](int) {
      barrier meeting(3);
      team{}.run(3, [&](std::size_t index, std::size_t) {
        meeting.arrive_and_wait(index);
        ++parts;
      });
    });
  });
  EXPECT_EQ(parts, 60);
}

TEST_P(Teams, AnExceptionComesAfterAllHaveReturnedAndTheTeamGoesOn) {
  for (const std::size_t thrower : {0U, 3U}) {
    std::atomic<int> returned{0};
    const auto body = [&](std::size_t index, std::size_t) {
      if (index == thrower) throw failure{7};
      let_others_park();
      ++returned;
    };
    EXPECT_EQ(code_of([&] { crew.run(4, body); }), 7);
    EXPECT_EQ(returned, 3);
  }
}

TEST_P(Teams, ASequelReachesEachMemberOnceAfterItsOwnPart) {
  for (std::size_t round = 0; round < 50; ++round) {
    std::vector<std::string> parts(6);
    const auto sequel = [&](std::size_t index, std::size_t) { parts[index] += "sequel"; };
    crew.run(6, [&](std::size_t index, std::size_t) {
      if (index == round % 6 && round % 5 == 0) let_others_park();
      if (index == round % 6 || round % 7 == 0) crew.follow_with(sequel);
      parts[index] += "body, ";
    });
    EXPECT_EQ(parts, std::vector<std::string>(6, "body, sequel"));
    std::atomic<int> calls{0};
    crew.run(4, [&](std::size_t, std::size_t) { ++calls; });
    EXPECT_EQ(calls, 4);
  }
}

TEST_P(Teams, ABarrierShowsEachMemberWhatTheOthersWrote) {
  for (const std::size_t members : {1U, 2U, 8U, 9U, 67U}) {
    barrier meeting(members);
    std::vector<std::size_t> written(members);
    crew.run(members, [&](std::size_t index, std::size_t) {
      for (std::size_t round = 1; round <= 100; ++round) {
        if (round % 25 == 0 && index == round % members) let_others_park();
        written[index] = round;
        meeting.arrive_and_wait(index);
        EXPECT_EQ(written, std::vector(members, round));
        meeting.wait(meeting.arrive(index));
      }
    });
  }
}

TEST(Barrier, APhasePassesWithItsLastArrival) {
  for (const std::size_t size : {2U, 8U, 9U, 64U, 65U, 4096U}) {
    barrier meeting(size);
    for (int round = 0; round < 3; ++round) {
      const barrier::phase joined = meeting.arrive(size - 1);
      for (std::size_t index = 0; index < size - 1; ++index) {
        ASSERT_FALSE(meeting.has_passed(joined));
        ASSERT_EQ(meeting.arrive(index), joined);
      }
      ASSERT_TRUE(meeting.has_passed(joined));
    }
  }
}

TEST(Barrier, BadSizesAndIndicesAreRefused) {
  for (const int size : {0, -1, 4097}) {
    EXPECT_TRUE(throws<std::invalid_argument>([&] { barrier{size}; }, "1 to 4096"));
  }
  barrier meeting(2);
  for (const int index : {2, -1}) {
    EXPECT_TRUE(throws<std::invalid_argument>([&] { meeting.arrive_and_wait(index); }, "index"));
  }
}

TEST(Team, MisuseIsNamed) {
  team crew;
  const auto nothing = [](std::size_t, std::size_t) {};
  for (const int size : {0, -1, 4097}) {
    EXPECT_TRUE(throws<std::invalid_argument>([&] { crew.run(size, nothing); }, "1 to 4096"));
  }
  const auto call_again = [&](std::size_t, std::size_t) { crew.run(1, nothing); };
  EXPECT_TRUE(throws<std::logic_error>([&] { crew.run(2, call_again); }, "one call at a time"));
  EXPECT_TRUE(throws<std::logic_error>([&] { crew.finish(); }, "no call"));

  team inner;
  crew.start(2, nothing);
  inner.start(2, nothing);
  EXPECT_TRUE(throws<std::logic_error>([&] { crew.finish(); }, "where it started"));
  inner.finish();
  crew.finish();

  const auto wait_idle = [](std::size_t, std::size_t) { default_pool().wait_idle(); };
  EXPECT_TRUE(throws<std::logic_error>([&] { crew.run(2, wait_idle); }, "wait_idle"));

  pool bounded({.threads = 2, .bounded = true});
  EXPECT_TRUE(throws<std::logic_error>([&] { bounded.run([] { team{}; }); }, "bounded"));
}

TEST(Team, ItsThreadsRunThePoolsHooksAndEndWithIt) {
  thread_census census;
  pool workers(census.options(2));
  workers.run([&] {
    const int before = census.alive();
    team crew;
    crew.run(9, [](std::size_t, std::size_t) {});
    EXPECT_GE(census.alive(), before + 8);
  });
  test::wait_until([&] { return census.alive() <= 2; });
}

TEST(Team, ItsThreadsEndWithThePoolIfThatGoesFirst) {
  thread_census census;
  std::optional<team> crew;
  {
    pool workers(census.options(2));
    workers.run([&] { crew.emplace().run(5, [](std::size_t, std::size_t) {}); });
  }
  EXPECT_EQ(census.alive(), 0);
}

TEST(TeamDeathTest, AMemberMayExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto exit_from_a_member = [] {
    static team crew;
    crew.run(2, [](std::size_t index, std::size_t) {
      if (index == 1) std::exit(7);
    });
  };
  EXPECT_EXIT(exit_from_a_member(), testing::ExitedWithCode(7), "");
}

TEST(WaitUntil, TheConditionIsNotCalledAgainOnceTrue) {
  std::atomic<int> tokens{0};
  std::thread giver([&] {
    for (int i = 0; i < 20; ++i) {
      if (i % 4 == 0) let_others_park();
      ++tokens;
      notify_all(&tokens);
    }
  });
  for (int i = 0; i < 20; ++i) {
    filch::wait_until(&tokens, [&] { return tokens > 0 && tokens.fetch_sub(1) > 0; });
  }
  giver.join();
  EXPECT_EQ(tokens, 0);
}

}  // namespace
}  // namespace filch::test

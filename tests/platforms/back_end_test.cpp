// The contract of the platform layer, on whichever back end was built.
#include <gtest/gtest.h>

#include <array>
#include <cfenv>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "fence_check.hpp"
#include "platform/platform.hpp"
#include "platform/thread_name.hpp"

namespace filch::detail {
namespace {

using word = atomic<std::uint32_t>;

template <class Body>
bool run_on_thread(std::size_t stack_size, Body body) {
  const auto run = [](void* argument) noexcept { (*static_cast<Body*>(argument))(); };
  const auto thread = platform::start_thread({run, &body}, stack_size);
  if (thread) platform::join_thread(*thread);
  return thread.has_value();
}

// Whether a wait on a word that holds 1 returns with no wake. If it has not after a minute, this
// wakes it, so that the test fails and does not hang.
bool returns_unwoken(std::uint32_t expected, nanoseconds timeout) {
  word value{1};
  auto sleeper = std::async(std::launch::async, [&] { futex_wait(value, expected, timeout); });
  if (sleeper.wait_for(std::chrono::minutes(1)) == std::future_status::ready) return true;
  futex_wake_all(value);
  return false;
}

TEST(Parking, DoesNotSleepOnAChangedWord) { EXPECT_TRUE(returns_unwoken(0, no_limit)); }

TEST(Parking, EndsAtAnyShortTimeout) {
  for (const nanoseconds timeout : {-1, 0, 1, 999'999, 1'000'001}) {
    ASSERT_TRUE(returns_unwoken(1, timeout)) << timeout;
  }
}

// A timeout that overflowed would return at once, and the count would run into thousands.
TEST(Parking, SleepsThroughTheLongestTimeouts) {
  for (const nanoseconds timeout : {no_limit, no_limit - 1, (nanoseconds{1} << 32) * 1'000'000}) {
    word value{0};
    int returns = 0;
    std::thread sleeper([&] {
      for (; value.load() == 0; ++returns) futex_wait(value, 0, timeout);
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    value.store(1);
    futex_wake_all(value);
    sleeper.join();
    EXPECT_LT(returns, 10) << timeout;
  }
}

TEST(Parking, LosesNoWakeAmongSeveralSleepers) {
  constexpr std::uint32_t players = 4;
  word turn{0};
  std::vector<std::uint32_t> played;  // plain, so that only the word orders the players
  std::vector<std::thread> threads;
  threads.reserve(players);
  for (std::uint32_t me = 0; me < players; ++me) {
    threads.emplace_back([&, me] {
      for (std::uint32_t mine = me; mine < 4000; mine += players) {
        for (auto now = turn.load(); now != mine; now = turn.load())
          futex_wait(turn, now, no_limit);
        played.push_back(me);
        turn.store(mine + 1);
        futex_wake_all(turn);
      }
    });
  }
  for (std::thread& each : threads) each.join();
  ASSERT_EQ(played.size(), 4000U);
  for (std::size_t i = 0; i < played.size(); ++i) ASSERT_EQ(played[i], i % players);
}

TEST(HeavyFence, OrdersAThreadThatHasOnlyALightOne) {
  if (!platform::enable_heavy_fence()) GTEST_SKIP() << "this system has no heavy fence";
  EXPECT_TRUE(test::heavy_fence_orders(2000));
}

TEST(BackEndThreads, StartWithAnyStackSizeThatMemoryAllows) {
  for (const std::size_t size : {0U, 1U, 100'001U, 16U << 20}) {
    bool spare = false;
    EXPECT_TRUE(run_on_thread(size, [&] { spare = platform::has_stack_to_spare(); })) << size;
    EXPECT_TRUE(spare) << size;
  }
}

TEST(BackEndThreads, AreRefusedAnImpossibleStack) {
  if (FILCH_THREAD_SANITIZER || FILCH_ADDRESS_SANITIZER) GTEST_SKIP() << "sanitizers resize stacks";
  EXPECT_FALSE(run_on_thread(SIZE_MAX, [] {}));
}

FILCH_NOINLINE std::size_t kibibytes_to_spare() {
  std::array<volatile char, 1024> frame{};
  const std::size_t below = platform::has_stack_to_spare() ? kibibytes_to_spare() + 1 : 0;
  return below + static_cast<std::size_t>(frame[below % frame.size()]);
}

TEST(BackEndThreads, RunOutOfSpareStackBeforeTheyOverflow) {
  if (FILCH_THREAD_SANITIZER || FILCH_ADDRESS_SANITIZER) GTEST_SKIP() << "sanitizers resize stacks";
  std::size_t depth = 0;
  ASSERT_TRUE(run_on_thread(std::size_t{4} << 20, [&] { depth = kibibytes_to_spare(); }));
  EXPECT_GT(depth, 1024U);
  EXPECT_LT(depth, 2200U);
  EXPECT_TRUE(run_on_thread(1, [] { kibibytes_to_spare(); }));
  EXPECT_GT(kibibytes_to_spare(), 0U);
}

TEST(BackEndThreads, NamesKeepTheirIndexAndWholeCharacters) {
  EXPECT_STREQ(platform::thread_name<15>("filch", 3).data(), "filch-3");
  EXPECT_STREQ(platform::thread_name<15>("", 0).data(), "-0");
  EXPECT_STREQ(platform::thread_name<15>("a-very-long-pool-name", 4095).data(), "a-very-lon-4095");
  EXPECT_STREQ(platform::thread_name<6>("abc\xc3\xa9", 1).data(), "abc-1");
}

TEST(Processor, CarriesTheRoundingModeToAnotherThread) {
  const float_mode usual = platform::get_float_mode();
  std::fesetround(FE_UPWARD);
  const float_mode upward = platform::get_float_mode();
  platform::set_float_mode(usual);
  EXPECT_EQ(std::fegetround(), FE_TONEAREST);
  std::thread([&] {
    platform::set_float_mode(upward);
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
  }).join();
}

TEST(Process, HasACpu) { EXPECT_GE(platform::count_cpus(), 1U); }

}  // namespace
}  // namespace filch::detail

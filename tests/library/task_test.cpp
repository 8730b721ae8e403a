// Submitted tasks and their futures.
#include <gtest/gtest.h>
#include <future>
#include <stdexcept>

#include "support/support.hpp"

namespace filch::test {
namespace {

using namespace std::chrono_literals;

void never() { ADD_FAILURE() << "this task must not run"; }
void fail() { throw failure{1}; }
int answer() { return 42; }

TEST(Future, CarriesEachKindOfResult) {
  pool workers{2};
  int target = 0;
  EXPECT_EQ(submit(answer).get(), 42);
  EXPECT_EQ(*workers.submit([] { return std::make_unique<int>(3); }).get(), 3);
  EXPECT_EQ(&workers.submit([&]() -> int& { return target; }).get(), &target);
  EXPECT_EQ(code_of([&] { workers.submit(fail).get(); }), 1);
}

TEST(Future, HoldsLargeAndOverAlignedCaptures) {
  struct alignas(256) block {
    std::array<char, 4096> bytes{};
  };
  const auto address = [held = block{}] { return reinterpret_cast<std::uintptr_t>(&held); };
  EXPECT_EQ(submit(address).get() % 256, 0U);
}

TEST(Future, IsReadOnceAndSaysSo) {
  future<int> result = submit(answer);
  result.wait();
  EXPECT_TRUE(result.valid() && result.ready());
  result.get();
  EXPECT_FALSE(result.valid());
  EXPECT_TRUE(throws<std::future_error>([&] { result.get(); }, "read already"));
  EXPECT_TRUE(throws<std::future_error>([&] { result.wait_for(1s); }));
  EXPECT_TRUE(throws<std::future_error>([&] { result.cancel(); }));
  EXPECT_TRUE(throws<std::future_error>([] { return std::future<int>(future<int>()); }));
}

TEST(Future, AWaitFromItsOwnTaskIsRefused) {
  pool workers{1};
  countdown assigned;
  future<void> self;
  self = workers.submit([&] {
    assigned.wait();
    self.wait();
  });
  assigned.arrive();
  workers.wait_idle();
  EXPECT_TRUE(throws<std::logic_error>([&] { self.get(); }, "its own"));
}

TEST(Future, GetRunsATaskThatNobodyStarted) {
  pool workers{1};
  const busy_workers busy(workers);
  EXPECT_EQ(workers.submit(std::this_thread::get_id).get(), std::this_thread::get_id());
}

TEST(Future, GetLeavesTheTaskOfAnotherPoolOrOfSpecialThreadsAlone) {
  pool plain{1};
  pool other{1};
  pool special{{.threads = 1, .stack_size = 1 << 20}};
  const auto runs_here = [](pool& owner) {
    return owner.submit(std::this_thread::get_id).get() == std::this_thread::get_id();
  };
  for (int round = 0; round < 100; ++round) {
    ASSERT_FALSE(runs_here(special));
    ASSERT_FALSE(plain.run([&] { return runs_here(other); }));
  }
}

TEST(Future, ATimedWaitNeverHelps) {
  pool workers{1};
  busy_workers busy(workers);
  const future<int> result = workers.submit(answer);
  EXPECT_EQ(result.wait_for(-1s), std::future_status::timeout);
  EXPECT_EQ(result.wait_for(2ms), std::future_status::timeout);
  busy.release();
  EXPECT_EQ(result.wait_for(std::chrono::hours::max()), std::future_status::ready);
}

TEST(Future, IsCancelledOnlyBeforeItStarts) {
  pool workers{1};
  countdown started;
  countdown released;
  auto running = workers.submit([&] { started.arrive(), released.wait(); });
  started.wait();
  auto queued = workers.submit(never);
  EXPECT_TRUE(queued.cancel() && queued.ready());
  EXPECT_FALSE(running.cancel());
  released.arrive();
  running.get();
  EXPECT_TRUE(throws<cancelled>([&] { queued.get(); }));
}

TEST(Future, AStopTokenSkipsATaskThatHasNotStarted) {
  pool workers{1};
  std::stop_source source;
  busy_workers busy(workers);
  auto awaited = workers.submit(never, {.stop = source.get_token()});
  auto left = workers.submit(never, {.stop = source.get_token()});
  source.request_stop();
  EXPECT_TRUE(throws<cancelled>([&] { awaited.get(); }));
  busy.release();
  workers.wait_idle();
  EXPECT_TRUE(throws<cancelled>([&] { left.get(); }));
}

TEST(Future, ACancelThatRacesTheStartHasOneWinner) {
  pool workers{2};
  for (int round = 0; round < scaled(20'000); ++round) {
    bool ran = false;
    auto result = workers.submit([&] { ran = true; });
    if (round % 8 == 0) std::this_thread::yield();
    const bool stopped = result.cancel();
    result.wait();
    ASSERT_NE(stopped, ran);
  }
}

TEST(Future, ConvertsBeforeOrAfterItIsReady) {
  pool workers{1};
  busy_workers busy(workers);
  std::future<int> early = workers.submit(answer);
  std::future<void> failing = workers.submit(fail);
  auto stopped = workers.submit(never);
  stopped.cancel();
  auto finished = workers.submit(answer);
  busy.release();
  finished.wait();
  EXPECT_EQ(early.get(), 42);
  EXPECT_EQ(std::future<int>(std::move(finished)).get(), 42);
  EXPECT_THROW(failing.get(), failure);
  EXPECT_THROW(std::future<void>(std::move(stopped)).get(), cancelled);
}

TEST(Future, OutlivesItsPool) {
  future<int> result = pool{2}.submit(answer);
  EXPECT_TRUE(result.ready());
  EXPECT_EQ(result.get(), 42);
}

TEST(Future, IsAwaitedWhileItsPoolIsDestroyed) {
  for (int round = 0; round < scaled(500); ++round) {
    auto workers = std::make_unique<pool>(2);
    future<int> result = workers->submit(answer);
    std::thread reader([&] { EXPECT_EQ(result.get(), 42); });
    workers.reset();
    reader.join();
  }
}

TEST(Future, AResultThatNobodyReadsIsDestroyed) {
  ledger results;
  pool workers{1};
  const auto make = [&] { return results.open(); };
  workers.submit(make).wait();
  {
    const busy_workers busy(workers);
    workers.submit(make);
  }
  workers.wait_idle();
  EXPECT_EQ(results.alive(), 0);
}

}  // namespace
}  // namespace filch::test

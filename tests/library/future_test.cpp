// Futures that follow other futures: `then`, promises, shared futures, `when_all` and `when_any`.
#include <gtest/gtest.h>

#include <cfenv>
#include <chrono>
#include <list>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/support.hpp"

namespace filch::test {
namespace {

using namespace std::chrono_literals;

constexpr int million = scaled(1'000'000);

future<int> failing(int code) {
  return submit([code]() -> int { throw failure{code}; });
}

TEST(Then, PassesValuesOfEveryKind) {
  int target = 0;
  auto result = submit([] { return std::make_unique<int>(20); })
                    .then([](std::unique_ptr<int> boxed) { return *boxed + 1; })
                    .then([&](auto number) { target = 2 * number; })
                    .then([&]() -> int& { return target; })
                    .then([owned = std::make_unique<int>(1)](int& place) mutable {
                      return std::pair(&place, std::move(owned));
                    })
                    .get();
  EXPECT_EQ(result.first, &target);
  EXPECT_EQ(target, 42);
  EXPECT_EQ(*result.second, 1);
}

TEST(Then, AnErrorSkipsThoseThatTakeValues) {
  bool ran = false;
  auto skipped = failing(3).then([&](int) { ran = true; }).then([&] { ran = true; });
  EXPECT_EQ(std::move(skipped)
                .then([](future<void> ready) { return code_of([&] { ready.get(); }); })
                .get(),
            3);
  EXPECT_FALSE(ran);
  EXPECT_EQ(code_of([] { make_ready_future().then([] { throw failure{4}; }).get(); }), 4);
  EXPECT_THROW(future<int>().then([](int) {}), std::future_error);
}

TEST(Then, ACancellationPassesOnAndEveryCallableIsDestroyed) {
  ledger book;
  const auto link = [&] { return [entry = book.open()] { ADD_FAILURE(); }; };
  promise<void> source;
  const shared_future<void> start = source.get_future();
  std::stop_source stop;
  stop.request_stop();
  auto stopped = start.then(link(), {.stop = stop.get_token()}).then(link());
  auto early = start.then(link());
  EXPECT_TRUE(early.cancel());
  EXPECT_THROW(std::move(early).then(link()).get(), cancelled);
  source.set_value();
  EXPECT_THROW(stopped.get(), cancelled);
  EXPECT_EQ(book.alive(), 0);
}

TEST(Then, RunsInThePoolOfWhatItFollowsWhileThatLives) {
  static thread_local bool is_ours = false;
  const auto on_ours = [](auto&&...) { return is_ours; };
  future<void> outlives;
  {
    pool workers{{.threads = 1, .on_start = [](std::size_t) { is_ours = true; }}};
    EXPECT_TRUE(workers.submit([] {}).then(on_ours).get());
    EXPECT_TRUE(when_all(make_ready_future(), workers.submit([] {})).then(on_ours).get());
    outlives = workers.submit([] {});
  }
  EXPECT_FALSE(std::move(outlives).then(on_ours).get());
}

TEST(Then, APoolDrainsTheContinuationsOfItsTasks) {
  int links = 0;
  {
    pool workers{2};
    auto chain = workers.submit([] {});
    for (int i = 0; i < 1000; ++i) chain = std::move(chain).then([&] { ++links; });
  }
  EXPECT_EQ(links, 1000);
}

TEST(Then, APoolIsNotIdleWhileACancellationMayLeadToMore) {
  pool workers{1};
  std::optional<busy_workers> busy(std::in_place, workers);
  countdown claimed;
  std::atomic<bool> ran{false};
  const auto late_submit = [&](void*) {
    claimed.arrive();
    wait_until([&] { return workers.stats().queued == 0; });
    submit([&] { ran = true; });
  };
  auto doomed = workers.submit([held = std::shared_ptr<void>(nullptr, late_submit)] {});
  std::thread canceller([&] { doomed.cancel(); });
  claimed.wait();
  busy.reset();
  workers.wait_idle();
  EXPECT_TRUE(ran);
  canceller.join();
}

TEST(Then, AWaitRunsTheWholeChainItselfIfThePoolIsBusy) {
  pool workers{1};
  const busy_workers busy(workers);
  const auto add_one = [](int n) { return n + 1; };
  auto left = workers.submit([] { return 1; }).then(add_one);
  auto both = when_all(std::move(left), workers.submit([] { return 5; }).then(add_one));
  EXPECT_EQ(both.get(), std::tuple(2, 6));
}

TEST(Then, HasTheRoundingModeOfItsCaller) {
  promise<void> source;
  std::fesetround(FE_UPWARD);
  auto mode = source.get_future().then([] { return std::fegetround(); });
  std::fesetround(FE_TONEAREST);
  source.set_value();
  EXPECT_EQ(mode.get(), FE_UPWARD);
}

// Small stacks, so that any recursion shows.
TEST(Then, AMillionLinksRunFailAndAreDestroyedInConstantStack) {
  pool workers{{.threads = 2, .stack_size = 256 * 1024}};
  const auto chain_from = [](promise<int>& source) {
    auto chain = source.get_future();
    for (int i = 0; i < million; ++i) chain = std::move(chain).then([](int n) { return n + 1; });
    return chain;
  };
  workers
      .submit([&] {
        promise<int> kept;
        auto counted = chain_from(kept);
        kept.set_value(0);
        EXPECT_EQ(counted.get(), million);
        promise<int> broken;
        auto failed = chain_from(broken);
        broken = {};
        EXPECT_THROW(failed.get(), std::future_error);
        static_cast<void>(chain_from(broken));
      })
      .get();
}

TEST(Promise, IsSetOnceAndReadOnce) {
  promise<std::string> source;
  auto text = source.get_future();
  EXPECT_THROW(static_cast<void>(source.get_future()), std::future_error);
  EXPECT_FALSE(text.cancel());
  EXPECT_EQ(text.wait_for(1ms), std::future_status::timeout);
  EXPECT_EQ(text.wait_until(std::chrono::system_clock::now() + 1ms), std::future_status::timeout);
  EXPECT_EQ(text.wait_until(std::chrono::steady_clock::time_point::min()),
            std::future_status::timeout);
  EXPECT_THROW(source.set_exception(nullptr), std::invalid_argument);
  source.set_value(std::string("ready"));
  EXPECT_THROW(source.set_value({}), std::future_error);
  EXPECT_EQ(text.wait_until(std::chrono::steady_clock::time_point::max()),
            std::future_status::ready);
  EXPECT_EQ(text.get(), "ready");

  promise<int&> failed;
  failed.set_exception(std::make_exception_ptr(failure{5}));
  EXPECT_EQ(code_of([&] { failed.get_future().get(); }), 5);
}

TEST(Promise, MayBeDestroyedByItsReaderAtOnce) {
  pool workers{1};
  for (int i = 0; i < scaled(5000); ++i) {
    promise<int> source;
    std::future<int> converted = source.get_future();
    workers.submit([&] { source.set_value(i); });
    ASSERT_EQ(converted.get(), i);
  }
}

TEST(SharedFuture, GivesEveryReaderTheSameResultAndRunsItsTaskOnce) {
  std::atomic<int> runs{0};
  const auto shared = submit([&] { return std::make_unique<int>(++runs); }).share();
  const auto failed = failing(2).share();
  on_threads(4, [&, copy = shared](std::size_t) {
    EXPECT_EQ(copy.then([](const std::unique_ptr<int>& boxed) { return *boxed; }).get(), 1);
    EXPECT_EQ(&copy.get(), &shared.get());
    EXPECT_EQ(code_of([&] { failed.get(); }), 2);
  });
  EXPECT_FALSE(future<int>().share().valid());
  EXPECT_THROW(shared_future<void>().get(), std::future_error);
}

TEST(WhenAll, GathersResultsInOrder) {
  int target = 0;
  const auto shared = make_ready_future(std::string("text")).share();
  auto [boxed, nothing, text, place] =
      when_all(submit([] { return std::make_unique<int>(1); }), submit([] {}), shared,
               submit([&]() -> int& { return target; }))
          .get();
  EXPECT_EQ(*boxed, 1);
  EXPECT_EQ(text, "text");
  EXPECT_EQ(&place, &target);

  const std::list copies{shared, shared};
  EXPECT_EQ(when_all(copies).get(), std::vector<std::string>(2, "text"));
  EXPECT_TRUE(when_all().ready());
  EXPECT_TRUE(when_all(std::vector<future<void>>()).ready());
}

TEST(WhenAll, WaitsForEveryInputAndReportsTheFirstError) {
  promise<int> last;
  auto first = failing(1);
  first.wait();
  auto all = when_all(make_ready_future(), std::move(first), failing(2), last.get_future());
  EXPECT_FALSE(all.ready());
  last.set_value(0);
  EXPECT_EQ(code_of([&] { all.get(); }), 1);
}

TEST(WhenAll, ADestructorThatItRunsMayWaitForANewTask) {
  const auto wait_for_a_task = [](void*) {
    countdown ran;
    submit([&] { ran.arrive(); });
    ran.wait();
  };
  pool workers{2};
  countdown gathered;
  const auto hold = [&] {
    gathered.wait();
    return std::shared_ptr<void>(nullptr, wait_for_a_task);
  };
  promise<void> broken;
  auto all = when_all(broken.get_future(), workers.submit(hold));
  broken = {};
  gathered.arrive();
  workers.wait_idle();
  EXPECT_THROW(all.get(), std::future_error);
}

TEST(WhenAll, NestsAMillionDeep) {
  promise<void> source;
  future<void> nested = source.get_future();
  for (int i = 0; i < million; ++i) {
    std::vector<future<void>> one;
    one.push_back(std::move(nested));
    nested = when_all(std::move(one));
  }
  EXPECT_FALSE(nested.ready());
  source.set_value();
  EXPECT_TRUE(nested.ready());
}

TEST(WhenAny, IsReadyWithOneInputAndGivesAllBack) {
  pool workers{1};
  busy_workers busy(workers);
  promise<int> source;
  bool ran = false;
  auto any = when_any(workers.submit([&] { ran = true; }), source.get_future());
  EXPECT_FALSE(any.ready());
  std::thread setter([&] { source.set_value(7); });
  auto [index, futures] = any.get();
  setter.join();
  EXPECT_EQ(index, 1U);
  EXPECT_EQ(std::get<1>(futures).get(), 7);
  EXPECT_FALSE(ran);
  std::get<0>(futures).get();
  EXPECT_TRUE(ran);
  EXPECT_THROW(static_cast<void>(when_any(std::vector<future<int>>())), std::invalid_argument);
}

TEST(WhenAny, TakesResultsAsTheyCome) {
  for (const int threads : pool_sizes) {
    pool workers{threads};
    std::vector<future<int>> pending;
    for (int i = 1; i <= 100; ++i) pending.push_back(workers.submit([i] { return i; }));
    int sum = 0;
    while (!pending.empty()) {
      auto [index, futures] = when_any(std::move(pending)).get();
      ASSERT_TRUE(futures[index].ready());
      sum += futures[index].get();
      futures.erase(futures.begin() + static_cast<std::ptrdiff_t>(index));
      pending = std::move(futures);
    }
    EXPECT_EQ(sum, 5050);
  }
}

}  // namespace
}  // namespace filch::test

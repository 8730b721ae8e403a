// A stop token ends a task or a continuation at once, whether or not its turn has come.
#include <functional>
#include <stop_token>

#include "support/each_size.hpp"

namespace filch::test {
namespace {

// What a piece of work owns, and what it does.
struct payload {
  void operator()() const { ++*runs; }

  ledger::entry entry;
  std::atomic<int>* runs;
};

task<void> as_coroutine(payload work) { co_return work(); }

// The work cannot start until the promise is set and a worker is free.
using starter = future<void> (*)(pool&, promise<void>&, payload, const submit_options&);

constexpr std::array<starter, 5> starters{
    [](pool& workers, promise<void>& input, payload work, const submit_options& options) {
      return workers.run([&] { return input.get_future().then(std::move(work), options); });
    },
    [](pool& workers, promise<void>& input, payload work, const submit_options& options) {
      return workers.run([&] { return input.get_future().share().then(std::move(work), options); });
    },
    [](pool& workers, promise<void>&, payload work, const submit_options& options) {
      return workers.submit([] {}).then(std::move(work), options);
    },
    [](pool& workers, promise<void>&, payload work, const submit_options& options) {
      return workers.submit(std::move(work), options);
    },
    [](pool& workers, promise<void>&, payload work, const submit_options& options) {
      return workers.submit(as_coroutine(std::move(work)), options);
    }};

class Stop : public each_size {
 protected:
  void for_each_starter(const std::function<void(starter)>& check) {
    for (std::size_t index = 0; index < starters.size(); ++index) {
      SCOPED_TRACE(testing::Message() << "starter " << index);
      check(starters[index]);
      workers.wait_idle();
      EXPECT_EQ(book.alive(), 0);
    }
  }

  payload work() { return {book.open(), &runs}; }

  ledger book;
  std::atomic<int> runs{0};
  pool workers{size};
};
FILCH_ON_EACH_SIZE(Stop);

TEST_P(Stop, BeforeOrAfterTheCallMakesTheFutureReadyAtOnce) {
  for_each_starter([&](starter start) {
    for (const bool is_before : {true, false}) {
      const busy_workers busy(workers);
      std::stop_source stop;
      promise<void> input;
      if (is_before) stop.request_stop();
      future<void> result = start(workers, input, work(), {.stop = stop.get_token()});
      EXPECT_EQ(result.ready(), is_before);
      stop.request_stop();
      EXPECT_TRUE(result.ready());
      EXPECT_EQ(book.alive(), 0);
      EXPECT_THROW(result.get(), cancelled);
      input.set_value();
    }
  });
  EXPECT_EQ(runs, 0);
}

TEST_P(Stop, WakesAWaiterThatHasParked) {
  for (const int links_after : {0, 2}) {
    std::stop_source stop;
    promise<void> never;
    countdown parked;
    const busy_workers others(workers, size - 1);
    future<void> waiter = workers.submit([&] {
      future<void> result = never.get_future().then(work(), {.stop = stop.get_token()});
      for (int i = 0; i < links_after; ++i) result = std::move(result).then(work());
      submit([&] { parked.arrive(); });  // which gets a slot only when this thread lends its own
      result.get();
    });
    parked.wait();
    stop.request_stop();
    EXPECT_THROW(waiter.get(), cancelled);
  }
  EXPECT_EQ(runs, 0);
}

TEST_P(Stop, WakesAWaiterWhileTheInputIsStillRunning) {
  std::stop_source stop;
  countdown started;
  countdown ended;
  future<void> input = workers.submit([&] { started.arrive(), ended.wait(); });
  started.wait();
  future<void> result = std::move(input).then(work(), {.stop = stop.get_token()});
  std::thread waiter([&] { EXPECT_THROW(result.get(), cancelled); });
  std::this_thread::sleep_for(std::chrono::milliseconds(10));  // so that it has most likely parked
  stop.request_stop();
  waiter.join();
  ended.arrive();
  workers.wait_idle();
  EXPECT_EQ(runs, 0);
}

TEST_P(Stop, KeepsAWaiterFromRunningFurtherInputs) {
  const std::stop_source stop;
  const busy_workers busy(workers);
  std::vector<future<void>> inputs(100);
  for (future<void>& each : inputs) {
    each = workers.submit([this, source = stop]() mutable { ++runs, source.request_stop(); });
  }
  future<void> result = workers.run([&] {
    return when_all(std::move(inputs)).then([](auto&&...) {}, {.stop = stop.get_token()});
  });
  EXPECT_THROW(result.get(), cancelled);
  EXPECT_EQ(runs, 1);
}

TEST_P(Stop, PassesDownAChainAndLeavesOtherReadersAlone) {
  std::stop_source stop;
  promise<int> input;
  const shared_future<int> shared = input.get_future();
  const auto same = [](int value) { return value; };
  workers.run([&] {
    future<int> before = shared.then(same);
    future<int> stopped = shared.then(same, {.stop = stop.get_token()}).then(same).then(same);
    future<int> after = shared.then(same);
    stop.request_stop();
    EXPECT_THROW(stopped.get(), cancelled);
    input.set_value(7);
    EXPECT_EQ(before.get() + after.get(), 14);
  });
}

TEST_P(Stop, AfterTheWorkHasRunChangesNothing) {
  for_each_starter([&](starter start) {
    std::stop_source stop;
    promise<void> input;
    future<void> result = start(workers, input, work(), {.stop = stop.get_token()});
    input.set_value();
    result.wait();
    stop.request_stop();
    EXPECT_NO_THROW(result.get());
  });
  EXPECT_EQ(runs, starters.size());
}

TEST_P(Stop, RacingWithTheInputEitherRunsOrCancels) {
  constexpr std::size_t rounds = scaled(200);
  for_each_starter([&](starter start) {
    runs = 0;
    std::vector<std::stop_source> stops(rounds);
    std::vector<promise<void>> inputs(rounds);
    std::vector<future<void>> results(rounds);
    std::atomic<std::size_t> arrivals{0};
    on_threads(2, [&](std::size_t side) {
      for (std::size_t i = 0; i < rounds; ++i) {
        if (side == 0)
          results[i] = start(workers, inputs[i], work(), {.stop = stops[i].get_token()});
        for (++arrivals; arrivals < 2 * (i + 1);) std::this_thread::yield();
        side == 0 ? inputs[i].set_value() : static_cast<void>(stops[i].request_stop());
      }
    });
    int returned = 0;
    for (future<void>& result : results)
      returned += throws<cancelled>([&] { result.get(); }) ? 0 : 1;
    workers.wait_idle();
    EXPECT_EQ(runs, returned);
  });
}

}  // namespace
}  // namespace filch::test

// Memory and `queued` follow live tasks, however the others ended. Every worker is kept busy, so
// none comes by to clear the queue.
#include <array>
#include <functional>
#include <stop_token>

#include "support/each_size.hpp"
#include "support/faults.hpp"
#include "support/random_program.hpp"

namespace filch::test {
namespace {

using futures = std::vector<future<void>>;

constexpr std::size_t batch = 500;

void nothing() {}
task<void> empty_coroutine() { co_return; }

futures submit_batch(const submit_options& options = {}) {
  futures all(batch);
  for (future<void>& each : all) each = submit(&nothing, options);
  return all;
}

futures shuffled(futures all) {
  random_source random(1);
  for (std::size_t left = all.size(); left > 1; --left)
    std::swap(all[left - 1], all[random.next() % left]);
  return all;
}

void cancel_all(futures all) {
  for (future<void>& each : all) EXPECT_TRUE(each.cancel());
}

class SpentTasks : public each_size {
 protected:
  // Each call of `round` makes and ends a batch. It runs on a caller, and then on a worker.
  void expect_nothing_kept(const std::function<void()>& round) const {
    pool workers{size};
    const auto check = [&] {
      submit(&nothing);  // a live task beneath the rest
      for (int i = 0; i < 4; ++i) round();
      const std::size_t before = heap_bytes();
      for (int i = 0; i < scaled(100); ++i) round(), submit(&nothing);
      EXPECT_LE(heap_bytes(), before + 512 * std::size_t{1024});
      EXPECT_LE(workers.stats().queued, 2 * batch);
    };
    {
      const busy_workers all(workers);
      SCOPED_TRACE("on a caller");
      workers.run(check);
    }
    workers.wait_idle();
    const busy_workers others(workers, size - 1);
    countdown done;
    workers.submit([&] { check(), done.arrive(); });
    done.wait();
  }
};
FILCH_ON_EACH_SIZE(SpentTasks);

TEST_P(SpentTasks, GoWhenCancelledAtOnce) {
  expect_nothing_kept([] {
    for (std::size_t i = 0; i < batch; ++i) submit(&nothing).cancel();
  });
}

TEST_P(SpentTasks, GoWhenCancelledOldestFirst) {
  expect_nothing_kept([] { cancel_all(submit_batch()); });
}

TEST_P(SpentTasks, GoWhenCancelledInAnyOrderAtAnyPriority) {
  for (const priority level : {priority::low, priority::normal, priority::high}) {
    expect_nothing_kept([level] { cancel_all(shuffled(submit_batch({.priority = level}))); });
  }
}

TEST_P(SpentTasks, GoWhenAnotherThreadCancelsThem) {
  expect_nothing_kept([] {
    futures all = shuffled(submit_batch());
    on_threads(1, [&](std::size_t) { cancel_all(std::move(all)); });
  });
}

TEST_P(SpentTasks, GoWhenTheirTokenIsStopped) {
  expect_nothing_kept([] {
    std::stop_source stop;
    submit_batch({.stop = stop.get_token()});
    stop.request_stop();
    submit_batch({.stop = stop.get_token()});
  });
}

TEST_P(SpentTasks, GoWhenTheyAreStoppedCoroutines) {
  expect_nothing_kept([] {
    std::stop_source stop;
    for (std::size_t i = 0; i < batch; ++i) submit(empty_coroutine(), {.stop = stop.get_token()});
    stop.request_stop();
  });
}

TEST_P(SpentTasks, GoWhenTheyAreCancelledContinuations) {
  expect_nothing_kept([] {
    futures all(batch);
    for (future<void>& each : all) each = make_ready_future().then(&nothing);
    cancel_all(shuffled(std::move(all)));
  });
}

TEST_P(SpentTasks, GoWhenGetRunsThemOutOfTurn) {
  expect_nothing_kept([] {
    for (future<void>& each : shuffled(submit_batch())) each.get();
  });
}

TEST_P(SpentTasks, GoWhenTheirGroupIsCancelled) {
  expect_nothing_kept([] {
    task_group group;
    for (std::size_t i = 0; i < batch; ++i) group.spawn(&nothing);
    group.cancel();
    EXPECT_EQ(group.try_wait(), status::cancelled);
  });
}

TEST_P(SpentTasks, GoWhenStoppedBehindAFutureThatIsNeverSet) {
  promise<void> never;
  const shared_future<void> pending = never.get_future();
  expect_nothing_kept([&] {
    std::stop_source stop;
    for (std::size_t i = 0; i < batch; ++i) {
      if (i == batch / 2) stop.request_stop();
      pending.then(&nothing, {.stop = stop.get_token()});
    }
  });
}

TEST_P(SpentTasks, LeaveNothingWithATokenThatIsNeverStopped) {
  const std::stop_source stop;
  expect_nothing_kept([&] {
    for (future<void>& each : submit_batch({.stop = stop.get_token()})) {
      std::move(each).then(&nothing, {.stop = stop.get_token()}).get();
    }
  });
}

// Nothing is pushed afterwards, so the cancellations themselves must free them.
TEST_P(SpentTasks, GoAfterABurstWhoseMakerHasLeft) {
  pool workers{size};
  const busy_workers busy(workers);
  futures all(scaled(30'000));
  const std::size_t before = heap_bytes();
  on_threads(1, [&](std::size_t) {
    for (future<void>& each : all)
      each = workers.submit(
          [ballast = std::array<char, 700>{}] { return static_cast<void>(ballast); });
  });
  const std::size_t at_most = heap_bytes() - before;
  for (future<void>& each : all) each.cancel(), each = {};
  EXPECT_LE(workers.stats().queued, batch);
  if (!sanitized) {  // a few slabs are kept, and with so few tasks those are most of them
    EXPECT_LE(heap_bytes(), before + at_most / 2);
  }
}

}  // namespace
}  // namespace filch::test

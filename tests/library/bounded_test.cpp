// A bounded pool: its indices, its threads, and the waits that never deadlock in it.
#include <functional>
#include <stdexcept>

#include "support/each_size.hpp"
#include "support/random_program.hpp"

namespace filch::test {
namespace {

using work = std::function<void()>;
using way_to_wait = std::function<void(const work&)>;

task<void> run_in_coroutine(const work& piece) { co_return piece(); }

task<void> await_children(const work& piece) {
  co_await when_all(run_in_coroutine(piece), run_in_coroutine(piece));
  future<void> child = submit(piece);
  co_await child;
}

task<void> run_after_resuming(pool& workers, const work& piece) {
  co_await resume_on(workers);
  piece();
}

// Each runs `piece` a few times in the current pool, and waits for that.
std::vector<way_to_wait> ways_to_wait() {
  std::vector<way_to_wait> ways{
      [](const work& piece) { join(piece, piece, piece); },
      [](const work& piece) { for_each_thread([&](std::size_t, std::size_t) { piece(); }); },
      [](const work& piece) {
        task_group group;
        for (int i = 0; i < 4; ++i) group.spawn(piece);
        group.wait();
      },
      [](const work& piece) {
        std::array results{submit(piece), submit(piece, {.priority = priority::low}),
                           submit(piece, {.priority = priority::high})};
        for (auto& result : results) result.get();
      },
      [](const work& piece) { when_all(submit(piece).then(piece), submit(piece)).get(); },
      [](const work& piece) {
        graph fan;
        const graph::node first = fan.add(piece);
        for (int i = 0; i < 3; ++i) first.precede(fan.add(piece));
        fan.run();
      },
      [](const work& piece) {
        int left = 3;
        pipeline(
            4, [&] { return left != 0 ? std::optional(left--) : std::nullopt; },
            parallel_stage([&](int item) { return piece(), item; }), ordered_stage([](int) {}));
      }};
  for (const schedule how : schedules) {
    ways.emplace_back(
        [how](const work& piece) { parallel_for(0, 4, [&](int) { piece(); }, {.schedule = how}); });
  }
  return ways;
}

int submit_and_get(int n) {
  if (n < 2) return n;
  future<int> first = submit([n] { return submit_and_get(n - 1); });
  future<int> second = submit([n] { return submit_and_get(n - 2); });
  const int older = first.get();
  return older + second.get();
}

class Bounded : public each_size {
 protected:
  [[nodiscard]] pool_options options() const { return {.threads = size, .bounded = true}; }

  // Checks that this thread has an index, and that no other has it, before and after `body`.
  void holding_index(const work& body) {
    const std::size_t index = current_worker().value_or(size);
    ASSERT_LT(index, size);
    const std::thread::id me = std::this_thread::get_id();
    const std::thread::id outer = holders_[index].exchange(me, std::memory_order_relaxed);
    EXPECT_TRUE(outer == me || outer == std::thread::id());
    ++uses_[index];
    body();
    EXPECT_EQ(current_worker(), index);
    EXPECT_EQ(holders_[index].exchange(outer, std::memory_order_relaxed), me);
  }

  // Runs `body` from more callers than there are indices, and from as many tasks.
  void crowd(pool& workers, const work& body) const {
    on_threads(size + 2, [&](std::size_t) {
      future<void> queued = workers.submit(body);
      workers.run(body);
      queued.get();
    });
  }

  std::atomic<std::size_t> leaves{0};  // counted relaxed, so that it hides no race
  const work leaf = [this] {
    holding_index(std::this_thread::yield);
    leaves.fetch_add(1, std::memory_order_relaxed);
  };

 private:
  std::vector<std::atomic<std::thread::id>> holders_{size};
  std::vector<int> uses_ = std::vector<int>(size);  // for ThreadSanitizer to check each handover
};
FILCH_ON_EACH_SIZE(Bounded);

TEST_P(Bounded, AnIndexIsExclusiveAndLastsThroughEveryWait) {
  pool workers{options()};
  const auto ways = ways_to_wait();
  for (const way_to_wait& outer : ways) {
    for (const way_to_wait& inner : ways) {
      const work nested = [&] { holding_index([&] { inner(leaf); }); };
      workers.run([&] { holding_index([&] { outer(nested); }); });
      EXPECT_GE(leaves.exchange(0), 1U);
    }
  }
}

TEST_P(Bounded, EveryWaitEndsWithMoreCallersThanIndices) {
  pool workers{options()};
  for (const way_to_wait& way : ways_to_wait()) {
    crowd(workers, [&] { holding_index([&] { way([&] { join(leaf, leaf); }); }); });
    EXPECT_GE(leaves.exchange(0), 4 * (size + 2));
  }
}

TEST_P(Bounded, EveryWaitEndsWhenEachIndexIsHeldByAWaiter) {
  pool workers{options()};
  for (const way_to_wait& way : ways_to_wait()) {
    countdown all_inside(size);
    on_threads(size, [&](std::size_t) {
      workers.run([&] { holding_index([&] { all_inside.arrive_and_wait(), way(leaf); }); });
    });
    EXPECT_GE(leaves.exchange(0), size);
  }
}

TEST_P(Bounded, CallsFromOutsideRunHaveIndicesToo) {
  pool workers{options()};
  on_threads(size + 2, [&](std::size_t) {
    task_group group(workers);
    for (int i = 0; i < 20; ++i) group.spawn(leaf);
    workers.submit(leaf).then(leaf).get();
    group.wait();
    EXPECT_EQ(current_worker(), std::nullopt);
  });
}

TEST_P(Bounded, SubmitAndGetRecurse) {
  pool workers{options()};
  crowd(workers, [] { EXPECT_EQ(submit_and_get(12), 144); });
}

TEST_P(Bounded, CoroutinesAreAwaitedFromOutside) {
  pool workers{options()};
  on_threads(size + 2, [&](std::size_t) {
    workers.submit(await_children(leaf)).get();
    sync_wait(run_after_resuming(workers, leaf));
  });
  EXPECT_EQ(leaves, 4 * (size + 2));
}

TEST_P(Bounded, CoroutinesAreAwaitedWhenEveryIndexIsHeld) {
  pool workers{options()};
  countdown all_inside(size);
  on_threads(size, [&](std::size_t) {
    workers.run([&] {
      all_inside.arrive_and_wait();
      sync_wait(await_children(leaf));
      submit(await_children(leaf)).get();
      sync_wait(run_after_resuming(workers, leaf));
    });
  });
  EXPECT_EQ(leaves, 7 * size);
}

TEST_P(Bounded, RunStaysOnTheCallerAndAdmitsNoMoreThanTheSize) {
  pool workers{options()};
  high_water inside;
  on_threads(4 * size, [&](std::size_t) {
    const std::thread::id caller = std::this_thread::get_id();
    for (int i = 0; i < scaled(100); ++i) {
      workers.run([&] {
        EXPECT_EQ(std::this_thread::get_id(), caller);
        inside.enter();
        holding_index([&] { workers.run(leaf); });
        inside.leave();
      });
    }
  });
  EXPECT_LE(inside.most(), size);
}

TEST_P(Bounded, ACallerWaitsForAnIndexAndGivesItBackAfterAnError) {
  pool workers{options()};
  std::atomic<bool> is_released{false};
  std::optional<busy_workers> busy(std::in_place, workers);
  std::thread caller([&] {
    const auto body = [&] { throw failure{is_released ? 1 : 0}; };
    EXPECT_EQ(code_of([&] { workers.run(body); }), 1);
  });
  wait_until([&] { return workers.stats().queued != 0; });
  is_released = true;
  busy.reset();
  caller.join();
  busy.emplace(workers);  // which needs every index
}

TEST_P(Bounded, ACallerThatOnlyWaitsHoldsNoIndex) {
  pool workers{options()};
  countdown all_running(size);
  on_threads(size, [&](std::size_t) {
    const std::thread::id caller = std::this_thread::get_id();
    const auto meet = [&] { return all_running.arrive_and_wait(), std::this_thread::get_id(); };
    EXPECT_NE(workers.submit(meet).get(), caller);
  });
}

// Only the parked waiter can take the inner fork, and it has had to decline many tasks before.
TEST(BoundedPair, AParkedWaiterIsWokenForAForkThatFollowsOtherTasks) {
  pool workers{{.threads = 2, .bounded = true}};
  const auto stolen = [&] {
    const std::size_t waiter = 2;  // callers are listed after the pool's threads
    wait_until([&] { return workers.stats().workers[waiter].parks != 0; });
    for (int i = 0; i < 100; ++i) submit([] {});
    join_apart([] {}, [] {});
  };
  workers.run([&] { join_apart([] {}, stolen); });
  workers.wait_idle();
  EXPECT_GE(workers.stats().tasks, 102U);
}

TEST_P(Bounded, StartsNoSpareForAnyWait) {
  thread_census census;
  pool_options counted = census.options(size);
  counted.bounded = true;
  {
    pool workers{counted};
    promise<void> gate;
    const shared_future<void> opened = gate.get_future();
    countdown all_waiting(size);
    for (std::size_t i = 0; i < 4 * size; ++i) {
      workers.submit([&, i] {
        holding_index([&] {
          all_waiting.arrive();
          i % 2 == 0 ? opened.wait() : blocking([&] { opened.wait(); });
        });
      });
    }
    all_waiting.wait();
    gate.set_value();
    workers.wait_idle();
  }
  EXPECT_EQ(census.started, size);
  EXPECT_EQ(census.stopped, size);
}

TEST_P(Bounded, HooksHoldTheIndexThatTheyAreGiven) {
  std::atomic<std::size_t> calls{0};
  pool_options hooked = options();
  hooked.on_start = hooked.on_stop = [&](std::size_t index) {
    EXPECT_EQ(current_worker(), index);
    leaf();
    ++calls;
  };
  {
    pool workers{hooked};
    for (const way_to_wait& way : ways_to_wait()) crowd(workers, [&] { way(leaf); });
  }
  EXPECT_TRUE(calls != 0 && calls % 2 == 0);
}

TEST_P(Bounded, TryStartWorksWhileACallerHasAnIndex) {
  pool workers{options()};
  workers.run([&] { EXPECT_TRUE(workers.try_start()); });
  const busy_workers all(workers);
}

TEST_P(Bounded, RefusesToResizeOrToWaitForIdlenessInside) {
  pool workers{options()};
  workers.resize(size);
  EXPECT_TRUE(throws<std::logic_error>([&] { workers.resize(size + 1); }, "bounded"));
  EXPECT_EQ(workers.size(), size);
  EXPECT_TRUE(throws<std::logic_error>([&] { workers.run([&] { workers.wait_idle(); }); }));
  workers.wait_idle();
}

TEST_P(Bounded, RandomProgramsStayRight) {
  EXPECT_EQ(check_programs(size, 1000 * size, scaled(100), false, true), "");
}

}  // namespace
}  // namespace filch::test

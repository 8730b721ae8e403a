// Pipelines: order, exclusion, the cap, the types of items, and ending early.
#include "filch/pipeline.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <numeric>
#include <stdexcept>

#include "filch/priority.hpp"
#include "support/faults.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

auto count_to(int end) {
  return [next = 0, end]() mutable { return next < end ? std::optional(next++) : std::nullopt; };
}

auto endless() { return count_to(INT32_MAX); }

std::vector<int> first_numbers(std::size_t size) {
  std::vector<int> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Lets other threads overtake some items.
void dawdle(int item) {
  if (item % 7 == 0) std::this_thread::yield();
}

struct parcel {
  int number;
  ledger::entry held;
};

// Has every kind of stage, and drops items on the way. What the serial stages touch is plain.
void expect_exact(int items, std::uint64_t limit) {
  ledger book;
  high_water in_flight;
  int made = 0;
  std::vector<int> unordered;
  std::vector<int> midway;
  std::vector<int> kept;
  const auto source = [&]() -> std::optional<parcel> {
    in_flight.record(book.alive() + 1);
    if (made++ == items) return std::nullopt;
    return parcel{made - 1, book.open()};
  };
  pipeline(limit, source, parallel_stage([](const parcel& item) { dawdle(item.number); }),
           serial_stage(
               [&](parcel& item) { unordered.push_back(item.number), dawdle(item.number + 1); }),
           ordered_stage([&](parcel item) {
             midway.push_back(item.number);
             return item;
           }),
           parallel_stage([](parcel item) {
             dawdle(item.number + 2);
             return item.number % 3 == 0 ? std::optional(std::move(item)) : std::nullopt;
           }),
           ordered_stage([&](parcel&& item) { kept.push_back(item.number / 3); }));
  std::ranges::sort(unordered);
  const auto size = static_cast<std::size_t>(items);
  EXPECT_EQ(unordered, first_numbers(size));
  EXPECT_EQ(midway, first_numbers(size));
  EXPECT_EQ(kept, first_numbers((size + 2) / 3));
  EXPECT_EQ(made, items + 1);
  EXPECT_LE(static_cast<std::uint64_t>(in_flight.most()), limit);
  EXPECT_EQ(book.alive(), 0);
}

TEST(Pipeline, KeepsOrderAndItsCap) {
  for (const int size : pool_sizes) {
    pool{size}.run([] {
      for (const std::uint64_t limit : std::array<std::uint64_t, 4>{1, 2, 7, UINT64_MAX}) {
        for (const int items : {0, 1, 2, 300}) expect_exact(items, limit);
      }
    });
  }
}

TEST(Pipeline, CountsItemsThatWaitToBeReordered) {
  pool workers{2};
  countdown overtaken(9);
  std::atomic<int> made{0};
  std::vector<int> out;
  auto source = [&, next = count_to(100)]() mutable { return ++made, next(); };
  const auto hold_first = [&](int item) {
    if (item != 0) return overtaken.arrive();
    overtaken.wait();
    // The other thread turns to this task only when the pipeline has nothing more for it.
    countdown is_idle;
    task_group probe;
    probe.spawn([&] { is_idle.arrive(); });
    is_idle.wait();
    EXPECT_EQ(made, 10);
  };
  workers.run([&] {
    pipeline(10, source, parallel_stage(hold_first),
             ordered_stage([&](int item) { out.push_back(item); }));
  });
  EXPECT_EQ(out, first_numbers(100));
}

TEST(Pipeline, LetsItemsOvertakeAtASerialStage) {
  countdown second_passed;
  std::vector<int> out;
  pool{2}.run([&] {
    pipeline(2, count_to(2),
             parallel_stage([&](int item) { item == 0 ? second_passed.wait() : void(); }),
             serial_stage([&](int item) { out.push_back(item), second_passed.arrive(); }));
  });
  EXPECT_EQ(out, (std::vector{1, 0}));
}

TEST(Pipeline, RunsAllItsStagesAtOnce) {
  countdown all(4);
  const auto meet_at = [&](int awaited) {
    return [&all, awaited](int item) { item == awaited ? all.arrive_and_wait() : void(); };
  };
  auto source = [&, next = count_to(5)]() mutable {
    const std::optional<int> item = next();
    meet_at(3)(item.value_or(0));
    return item;
  };
  const status result = pool{4}.run([&] {
    return try_pipeline(4, source, ordered_stage(meet_at(2)), ordered_stage(meet_at(1)),
                        ordered_stage(meet_at(0)));
  });
  EXPECT_EQ(result, status::done);
}

TEST(Pipeline, HoldsNoItemBackWhileTheSourceBlocks) {
  for (const int size : pool_sizes) {
    std::atomic<int> answered{0};
    int asked = 0;
    const auto source = [&] {
      while (answered != asked) std::this_thread::yield();
      return asked < 200 ? std::optional(asked++) : std::nullopt;
    };
    pool{size}.run([&] { pipeline(8, source, ordered_stage([&](int) { ++answered; })); });
    EXPECT_EQ(answered, 200);
  }
}

std::optional<const char*> no_words() { return std::nullopt; }

TEST(Pipeline, CarriesItemsOfAnyType) {
  struct alignas(256) huge {
    std::array<int, 10'000> numbers;
    [[nodiscard]] int last() const { return numbers.back(); }
  };
  ledger book;
  std::string out;
  {
    auto sink = ordered_stage("sink", [&out, held = book.open(), calls = 0](auto&& text) mutable {
      out += text.value_or("-") + std::to_string(++calls);
    });
    const auto widen = parallel_stage([](int item) {
      huge wide{};
      wide.numbers.back() = item;
      return wide;
    });
    const auto check = [](auto& item) {
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&item) % 256, 0U);
    };
    const auto spell = [](int item) {
      return std::make_optional(item == 1 ? std::nullopt : std::optional<std::string>("x"));
    };
    for (int i = 0; i < 2; ++i) {
      pipeline(4, count_to(2), widen, parallel_stage(check), serial_stage(&huge::last),
               parallel_stage(spell), sink);
    }
    pipeline(1, no_words, serial_stage([&](const char* word) { out += word; }));
    EXPECT_EQ(book.alive(), 1);
  }
  EXPECT_EQ(out, "x1-2x3-4");
  EXPECT_EQ(book.alive(), 0);
}

TEST(Pipeline, RefusesALimitBelowOne) {
  const auto source = [] {
    ADD_FAILURE();
    return std::optional<int>();
  };
  const auto sink = parallel_stage([](int) {});
  EXPECT_TRUE(throws<std::invalid_argument>([&] { pipeline(0, source, sink); }, "max_in_flight"));
  EXPECT_EQ(try_pipeline(-1, source, sink), status::invalid_argument);
  EXPECT_EQ(try_pipeline({.stop = {}}, source, sink), status::invalid_argument);
}

// The source is stage 0. Whichever stage ends the pipeline, the sink has seen no gap.
template <class End>
void end_at_stage(int ending, const std::stop_token& token, const End& end) {
  ledger book;
  std::vector<int> out;
  const auto stage = [&](int position) {
    return [&, position](const parcel& item) {
      dawdle(item.number + position);
      if (position == ending && item.number == 50) end();
    };
  };
  auto source = [&, next = endless()]() mutable {
    std::optional item(parcel{*next(), book.open()});
    stage(0)(*item);
    return item;
  };
  try {
    pipeline({.max_in_flight = 8, .stop = token}, source, parallel_stage(stage(1)),
             serial_stage(stage(2)), ordered_stage(stage(3)),
             ordered_stage([&](const parcel& item) { out.push_back(item.number); }));
  } catch (...) {
    EXPECT_EQ(out, first_numbers(out.size()));
    EXPECT_TRUE(out.size() > 42 && out.size() <= 50) << out.size();
    EXPECT_EQ(book.alive(), 0);
    throw;
  }
}

TEST(Pipeline, AnErrorOrAStopEndsAnEndlessSource) {
  for (const int size : pool_sizes) {
    pool{size}.run([] {
      for (int ending = 0; ending < 4; ++ending) {
        std::stop_source stop;
        EXPECT_EQ(code_of([&] { end_at_stage(ending, {}, [] { throw failure{5}; }); }), 5);
        EXPECT_THROW(end_at_stage(ending, stop.get_token(), [&] { stop.request_stop(); }),
                     cancelled);
      }
    });
  }
}

TEST(Pipeline, DestroysAnItemWhoseMoveThrows) {
  struct brittle {
    explicit brittle(ledger::entry entry) : held(std::move(entry)) {}
    // NOLINTNEXTLINE(performance-noexcept-move-constructor)
    brittle(brittle&& other) : held(std::move(other.held)) { throw failure{2}; }
    ledger::entry held;
  };
  ledger book;
  const auto run = [&] {
    pipeline(
        4, [&] { return std::optional(book.open()); },
        parallel_stage([](ledger::entry item) { return brittle(std::move(item)); }),
        ordered_stage([](const brittle&) { ADD_FAILURE(); }));
  };
  EXPECT_EQ(code_of(run), 2);
  EXPECT_EQ(book.alive(), 0);
}

TEST(Pipeline, NestsInItsStagesAndAcrossPools) {
  pool other{1};
  for (const int size : pool_sizes) {
    std::mutex held;
    const auto nest = [&](int) {
      const std::lock_guard lock(held);
      EXPECT_TRUE(loop_is_exact(1000));
      expect_exact(10, 3);
      other.submit([] { expect_exact(10, 3); }).get();
    };
    pool{size}.run([&] { pipeline(4, count_to(6), parallel_stage(nest), ordered_stage(nest)); });
  }
}

TEST(Pipeline, RunsInItsCallersMode) {
  pool workers{2};
  countdown both(2);
  const auto check = parallel_stage([&](int) {
    both.arrive_and_wait();
    EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
    EXPECT_EQ(current_priority(), priority::high);
  });
  workers.try_start();
  std::fesetround(FE_DOWNWARD);
  workers.run([&] { with_priority(priority::high, [&] { pipeline(2, count_to(2), check); }); });
  std::fesetround(FE_TONEAREST);
}

// Only the pool's one thread runs either the pipeline or the task that stops it.
TEST(Pipeline, DoesNotStarveOtherTasks) {
  thread_census census;
  pool workers{census.options(1)};
  for (const priority level : {priority::normal, priority::high}) {
    std::stop_source stop;
    countdown flowing;
    std::thread outsider([&] {
      flowing.wait();
      with_priority(level, [&] { workers.submit([&] { stop.request_stop(); }).get(); });
    });
    const status result = workers.run([&] {
      return try_pipeline({.max_in_flight = 2, .stop = stop.get_token()}, endless(),
                          parallel_stage([&](int) { flowing.arrive(); }));
    });
    outsider.join();
    EXPECT_EQ(result, status::cancelled);
  }
}

// The stack size keeps the items off the caller, which as a waiter may not run those tasks.
TEST(Pipeline, DoesNotRunAheadOfTasksThatItsStagesSubmit) {
  pool workers{pool_options{.threads = 1, .stack_size = 1 << 20}};
  int queued = 0;
  int most = 0;
  const auto submit_one = [&](int) {
    most = std::max(most, ++queued);
    submit([&] { --queued; });
  };
  workers.run([&] { pipeline(8, count_to(1000), parallel_stage(submit_one)); });
  workers.wait_idle();
  EXPECT_LE(most, 8);
}

#ifdef FILCH_TEST_FAULTS

TEST(PipelineResources, MemoryFollowsTheItemsInFlight) {
  pool workers{1};
  const busy_workers busy(workers);
  const std::size_t before = heap_bytes();
  std::size_t most = 0;
  workers.run([&] {
    pipeline(UINT64_MAX, count_to(scaled(200'000)),
             ordered_stage([&](int) { most = std::max(most, heap_bytes()); }));
  });
  EXPECT_LT(most, before + (std::size_t{256} << 10));
}

TEST(PipelineResources, RunsWithNoThreads) {
  thread_starts.refuse_after(0);
  thread_census census;
  pool{4}.run([] { expect_exact(100, 4); });
  pool{census.options(4)}.run([] { expect_exact(100, 4); });
  EXPECT_EQ(census.started, 0);
  thread_starts.grant_all();
}

// The items are too large for the caches of task memory, and the deque is full of other tasks.
TEST(PipelineResources, SurvivesEachFailedAllocation) {
  for (std::uint64_t granted = 0, refusals = 1; refusals != 0; ++granted) {
    pool workers{1};
    const busy_workers busy(workers);
    ledger book;
    int left = 5;
    const auto source = [&] {
      using large = std::pair<ledger::entry, std::array<char, 20'000>>;
      return left != 0 ? (--left, std::optional(large(book.open(), large::second_type{})))
                       : std::nullopt;
    };
    workers.run([&] {
      task_group others;
      for (int i = 0; i < 64; ++i) others.spawn([] {});
      bool failed = false;
      refusals = allocations.refusals();
      allocations.refuse_after(granted);
      try {
        pipeline(3, source, serial_stage([](auto&) {}), ordered_stage([](auto&) {}));
      } catch (const std::bad_alloc&) {
        failed = true;
      }
      allocations.grant_all();
      refusals = allocations.refusals() - refusals;
      EXPECT_EQ(failed, refusals != 0);
      EXPECT_TRUE(failed || left == 0);
    });
    EXPECT_EQ(book.alive(), 0);
  }
}

#endif

}  // namespace
}  // namespace filch::test

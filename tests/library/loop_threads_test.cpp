// How many threads a flat loop starts and uses.
#include <algorithm>
#include <functional>
#include <set>

#include "support/each_size.hpp"

namespace filch::test {
namespace {

using namespace std::chrono_literals;
using work = std::function<void()>;
using flat_loop = void (*)(std::size_t items, const work& item, const loop_options& options);

void spin() {
  for (const auto until = std::chrono::steady_clock::now() + 50us;
       std::chrono::steady_clock::now() < until;) {
  }
}

void sleep() { std::this_thread::sleep_for(50us); }

constexpr std::array<flat_loop, 4> flat_loops{
    [](std::size_t items, const work& item, const loop_options& options) {
      parallel_for(0, items, [&](std::size_t) { item(); }, options);
    },
    [](std::size_t items, const work& item, const loop_options& options) {
      parallel_for_tiles({items / 4, 4}, {1, 1}, [&](tile) { item(); }, options);
    },
    [](std::size_t items, const work& item, const loop_options& options) {
      const auto one = [&](std::size_t) { return item(), std::size_t{1}; };
      EXPECT_EQ(parallel_reduce(0, items, std::size_t{0}, one, std::plus<>{}, options), items);
    },
    [](std::size_t items, const work& item, const loop_options& options) {
      const auto length = [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) item();
        return end - begin;
      };
      EXPECT_EQ(parallel_reduce_slices(0, items, std::size_t{0}, length, std::plus<>{}, options),
                items);
    }};

class LoopThreads : public each_size {
 protected:
  // Calls `check` with each loop and schedule.
  static void for_each_loop(const std::function<void(flat_loop, schedule)>& check) {
    for (std::size_t index = 0; index < flat_loops.size(); ++index) {
      for (const schedule how : schedules) {
        SCOPED_TRACE(testing::Message()
                     << "loop " << index << ", schedule " << static_cast<int>(how));
        check(flat_loops[index], how);
      }
    }
  }

  // The first call finds no threads, and the later ones find them spinning or parked.
  void expect_no_extra_thread(void (*cost)()) const {
    for_each_loop([&](flat_loop loop, schedule how) {
      thread_census census;
      high_water index;
      const auto item = [&] {
        index.record(static_cast<int>(current_worker().value_or(size))), cost();
      };
      pool{census.options(size)}.run([&] {
        for (int call = 0; call < 3; ++call) loop(8 * size + 16, item, {.schedule = how});
      });
      EXPECT_LT(census.started, size);
      EXPECT_LT(index.most(), size);
    });
  }

  void expect_limit_to_hold(pool& workers, std::size_t limit) const {
    for_each_loop([&](flat_loop loop, schedule how) {
      std::mutex mutex;
      std::set<std::thread::id> threads;
      const auto item = [&] {
        sleep();
        const std::lock_guard lock(mutex);
        threads.insert(std::this_thread::get_id());
      };
      workers.run([&] {
        loop(8 * std::min(limit, size) + 8, item, {.schedule = how, .max_threads = limit});
      });
      EXPECT_LE(threads.size(), limit);
    });
  }

  [[nodiscard]] std::set<std::size_t> limits() const {
    return {1, 2, std::max<std::size_t>(size - 1, 1), size, size + 1};
  }
};
FILCH_ON_EACH_SIZE(LoopThreads);

TEST_P(LoopThreads, NoneIsExtraWhenItemsSpin) { expect_no_extra_thread(&spin); }

TEST_P(LoopThreads, NoneIsExtraWhenItemsSleep) { expect_no_extra_thread(&sleep); }

TEST_P(LoopThreads, MaxThreadsHoldsWhateverTheSizeOfThePool) {
  pool workers{size};
  for (const std::size_t limit : limits()) expect_limit_to_hold(workers, limit);
}

TEST_P(LoopThreads, MaxThreadsHoldsWhenSparesAreIdle) {
  pool workers{size};
  countdown all_blocked(3 * size);
  for (std::size_t i = 0; i < 3 * size; ++i) {
    workers.submit([&] { blocking([&] { all_blocked.arrive_and_wait(); }); });
  }
  workers.wait_idle();
  for (const std::size_t limit : limits()) expect_limit_to_hold(workers, limit);
}

TEST_P(LoopThreads, MaxThreadsHoldsWhenItemsLendTheirSlots) {
  pool workers{size};
  for (const std::size_t limit : {size, size + 1}) {
    for_each_loop([&](flat_loop loop, schedule how) {
      high_water inside;
      const auto item = [&] { inside.enter(), blocking(sleep), inside.leave(); };
      workers.run([&] { loop(8 * size + 8, item, {.schedule = how, .max_threads = limit}); });
      EXPECT_LE(inside.most(), limit);
    });
  }
}

}  // namespace
}  // namespace filch::test

// `pthread_cancel` of a thread that is inside filch.
#include <gtest/gtest.h>
#include <pthread.h>

#include <functional>
#include <numeric>

#include "filch/filch.h"
#include "support/support.hpp"

namespace filch::test {
namespace {

class CancelledThread : public testing::TestWithParam<int> {
 protected:
  // Runs `call` in the pool on a new thread, which is cancelled when it first comes to `step`.
  void expect_to_unwind(const std::function<void()>& call) {
    is_asked_ = false;
    auto run = [&] {
      victim_ = pthread_self();
      const ledger::entry held = frames_.open();
      workers_.run(call);
      step();
    };
    const auto entry = [](void* body) -> void* {
      (*static_cast<decltype(run)*>(body))();
      return nullptr;
    };
    pthread_t thread{};
    ASSERT_EQ(pthread_create(&thread, nullptr, entry, &run), 0);
    void* result = nullptr;
    pthread_join(thread, &result);

    EXPECT_EQ(result, PTHREAD_CANCELED);  // NOLINT(performance-no-int-to-ptr)
    EXPECT_EQ(frames_.alive(), 0) << "some work is still running, or was not unwound";
    EXPECT_TRUE(workers_.run([] { return loop_is_exact(1000) && fibonacci(15) == 610; }));
  }

  // It takes long enough for other threads to join in.
  void step() {
    const ledger::entry held = frames_.open();
    std::this_thread::sleep_for(std::chrono::microseconds(300));
    if (pthread_equal(pthread_self(), victim_) == 0) return;
    if (!std::exchange(is_asked_, true)) pthread_cancel(victim_);
    pthread_testcancel();
  }

  void fork_steps(int depth) {
    if (depth == 0) return step();
    join([&] { fork_steps(depth - 1); }, [&] { fork_steps(depth - 1); });
  }

 private:
  pool workers_{GetParam()};
  ledger frames_;
  pthread_t victim_{};
  bool is_asked_ = false;
};

INSTANTIATE_TEST_SUITE_P(, CancelledThread, testing::Values(1, 4, 16),
                         testing::PrintToStringParamName());

TEST_P(CancelledThread, LeavesALoopOrAJoin) {
  for (const schedule how : schedules) {
    expect_to_unwind([&] { parallel_for(0, 200, [&](int) { step(); }, {.schedule = how}); });
    expect_to_unwind([&] {
      const auto item = [&](int) { return step(), std::string(40, 'x'); };
      static_cast<void>(parallel_reduce(0, 200, std::string(), item, std::plus<>{},
                                        {.schedule = how, .grain = 1}));
    });
  }
  expect_to_unwind([&] {
    const auto add = [&](std::vector<int>&, int, int) { step(); };
    static_cast<void>(parallel_fold(
        0, 200, [] { return std::vector<int>(9); }, add,
        [](std::vector<int>&, std::vector<int>&&) {}, {.grain = 1}));
  });
  expect_to_unwind([&] { fork_steps(6); });
  expect_to_unwind([&] { parallel_for(0, 8, [&](int) { fork_steps(3); }); });
}

TEST_P(CancelledThread, LeavesALoopOfTheCInterface) {
  std::function<void()> body = [&] { step(); };
  const auto call = [](void* context, std::int64_t) -> filch_status {
    (*static_cast<std::function<void()>*>(context))();
    return FILCH_OK;
  };
  expect_to_unwind([&] { static_cast<void>(filch_parallel_for(0, 200, call, &body, nullptr)); });
}

TEST_P(CancelledThread, FirstFinishesWorkThatOthersDependOn) {
  std::atomic<int> finished{0};
  const auto work = [&] { step(), ++finished; };
  const auto expect_to_finish = [&](int steps, const std::function<void()>& call) {
    finished = 0;
    expect_to_unwind(call);
    EXPECT_EQ(finished, steps);
  };
  expect_to_finish(1, [&] { submit(work).get(); });
  expect_to_finish(20, [&] {
    task_group group;
    for (int i = 0; i < 20; ++i) group.spawn(work);
    group.wait();
  });
  expect_to_finish(20, [&] {
    graph steps;
    for (int i = 0; i < 20; ++i) steps.add(work);
    steps.run();
  });
  expect_to_finish(20, [&] {
    int left = 20;
    pipeline(
        4, [&] { return left-- > 0 ? std::optional(0) : std::nullopt; },
        parallel_stage([&](int) { work(); }));
  });
  expect_to_finish(1, [&] {
    for_each_thread([&](std::size_t index, std::size_t) { index == 0 ? work() : step(); });
  });
  expect_to_finish(1, [&] {
    std::vector<int> numbers{3, 1, 4, 2};
    parallel_sort(numbers, [&](int a, int b) { return step(), a < b; });
    finished += numbers == std::vector{1, 2, 3, 4} ? 1 : 0;
  });
}

}  // namespace
}  // namespace filch::test

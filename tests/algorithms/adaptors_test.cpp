// Which object a loop calls: the one that it was given, or one for each thread.
#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

#include "numbers.hpp"

namespace filch::test {
namespace {

TEST(Adaptors, EachThreadCallsItsOwnCopy) {
  in_small_and_large_pools([] {
    numbers out(300);
    auto body = [&out, scratch = numbers{7}](int i) mutable {
      scratch.push_back(i);
      linger();
      out.begin()[i] = scratch.back() + scratch.front() - 7;
    };
    parallel_for(0, 300, copy_per_thread(body));
    EXPECT_EQ(out, counting(300));
  });
}

TEST(Adaptors, ScratchSurvivesNestedWaitsAndSpareThreads) {
  in_small_and_large_pools([] {
    struct scratch {
      std::thread::id owner = std::this_thread::get_id();
      std::atomic<int> item{-1};  // so it cannot be moved
      ledger::entry entry;
    };
    ledger book;
    const auto make = [&] { return scratch{.entry = book.open()}; };
    const auto body = [](scratch& mine, int i) {
      EXPECT_EQ(mine.owner, std::this_thread::get_id());
      EXPECT_EQ(mine.item.exchange(i), -1);
      parallel_for(0, 4, [](int) { linger(); });
      submit(linger).get();
      blocking(linger);
      return mine.item.exchange(-1);
    };
    EXPECT_EQ(parallel_reduce(0, 100, 0, with_scratch(make, body), std::plus<>{}), 4950);
    EXPECT_EQ(book.alive(), 0);
  });
}

TEST(Adaptors, ScratchIsMadeOnceForEachThreadThatRunsAnItem) {
  int made = 0;
  const auto make = [&] { return ++made; };
  const auto body = [](int&, int) {};
  parallel_for(0, 0, with_scratch(make, body));
  EXPECT_EQ(made, 0);
  parallel_for(0, 999, 2, with_scratch(make, body), {.max_threads = 1});
  EXPECT_EQ(made, 1);
  const auto fail = []() -> int { throw failure{5}; };
  EXPECT_EQ(code_of([&] { parallel_for(0, 9, with_scratch(fail, body)); }), 5);
}

TEST(Adaptors, AThreadSafeBodyIsOneObject) {
  int last = 0;
  parallel_for(0, 999, thread_safe([&last, calls = 0](int) mutable { last = ++calls; }),
               {.schedule = schedule::dynamic, .max_threads = 1});
  EXPECT_EQ(last, 999);
}

TEST(Adaptors, ANarrowingTotalWraps) {
  const auto large = [](int) { return std::uint64_t{1} << 32 | 1; };
  EXPECT_EQ(parallel_reduce(0, 9, 0U, large, narrowing(std::plus<>{})), 9U);
}

TEST(Bodies, ANamedOneIsNeverCopied) {
  struct counter {
    int operator()(int) const { return ++calls; }
    mutable int calls = 0;
  };
  const counter body;
  const loop_options alone{.max_threads = 1};
  numbers all(10);
  parallel_for(0, 10, body, alone);
  parallel_for(0, 20, 2, body, alone);
  parallel_for_each(all, body, alone);
  parallel_transform(all, all.begin(), body, alone);
  EXPECT_EQ(body.calls, 40);
}

}  // namespace
}  // namespace filch::test

// Work that must run on one thread: who runs it, when, and what happens when its queue goes.
#include "filch/thread_queue.hpp"

#include <gtest/gtest.h>

#include <optional>
#include <stdexcept>

#include "lettered.hpp"
#include "support/each_size.hpp"

namespace filch::test {
namespace {

using namespace std::chrono_literals;

class ThreadQueueWaits : public each_size {
 protected:
  // For any thread. `calls` is plain, so a call on another thread is also a race.
  void note() {
    EXPECT_EQ(std::this_thread::get_id(), owner);
    ++calls;
  }

  void call_owner() {
    std::this_thread::sleep_for(200us);  // the owner has mostly parked by then
    queue.submit([this] { note(); }).get();
  }

  // In an ordinary pool, a bounded one, and one whose tasks a caller may not run.
  template <class Body>
  void in_each_pool(const Body& body) {
    pool{size}.run(body);
    pool{{.threads = size, .bounded = true}}.run(body);
    pool{{.threads = size, .on_start = [](std::size_t) {}}}.run(body);
  }

  const std::thread::id owner = std::this_thread::get_id();
  thread_queue queue;
  int calls = 0;
};
FILCH_ON_EACH_SIZE(ThreadQueueWaits);

TEST_P(ThreadQueueWaits, ForFuturesGroupsAndLoops) {
  in_each_pool([&] {
    calls = 0;
    submit([&] { call_owner(); }).get();
    task_group group;
    for (int i = 0; i < 20; ++i) group.spawn([&] { call_owner(); });
    group.wait();
    parallel_for(0, 20, [&](int) { call_owner(); });
    join([&] { call_owner(); }, [&] { call_owner(); });
    EXPECT_EQ(calls, 43);
  });
}

TEST_P(ThreadQueueWaits, ForAPromiseAnIdlePoolAndItsEnd) {
  promise<int> number;
  {
    pool workers{size};
    workers.submit([&] { call_owner(); });
    workers.wait_idle();
    workers.submit([&] { queue.submit([&] { number.set_value(4); }); });
    EXPECT_EQ(number.get_future().get(), 4);
    workers.submit([&] { call_owner(); });
  }
  EXPECT_EQ(calls, 2);
}

TEST_P(ThreadQueueWaits, ForAChainThatGoesBackAndForth) {
  in_each_pool([&] {
    future<int> chain = submit([] { return 0; });
    for (int i = 0; i < 50; ++i) {
      chain = std::move(chain).then(queue, [&](int n) { return note(), n + 1; });
      chain = std::move(chain).then([](int n) { return n + 1; });
    }
    EXPECT_EQ(chain.share().then(queue, [&](int n) { return note(), n; }).get(), 100);
  });
}

TEST_P(ThreadQueueWaits, ForAGraphWithLoopsAndInnerGraphs) {
  graph inner;
  const graph::node fork = inner.add(nothing);
  for (int i = 0; i < 100; ++i) {
    const graph::node load = inner.add([] { std::this_thread::sleep_for(10us); });
    load.succeed(fork).precede(inner.add([&] { note(); }).run_on(queue));
  }
  graph outer;
  int passes = 0;
  const graph::node body = outer.add(inner);
  const graph::node again = outer.add_condition([&] { return note(), ++passes % 3 != 0 ? 0 : 1; });
  body.precede(again.run_on(queue));
  again.precede(body, outer.add([&] { note(); }).run_on(queue), outer.add(forbidden).run_on(queue));
  in_each_pool([&] {
    calls = 0;
    outer.run();
    EXPECT_EQ(calls, 304);
  });
}

task<int> there_and_back(thread_queue& queue, pool& workers) {
  co_await resume_on(workers);
  co_await resume_on(queue);
  EXPECT_TRUE(queue.is_this_thread());
  future<int> slow = workers.submit([] { return std::this_thread::sleep_for(1ms), 7; });
  const int result = co_await slow;
  EXPECT_TRUE(queue.is_this_thread());
  co_await resume_on(workers);
  co_return result;
}

TEST_P(ThreadQueueWaits, ForACoroutine) {
  pool workers{size};
  EXPECT_EQ(sync_wait(there_and_back(queue, workers)), 7);
  EXPECT_EQ(queue.submit(there_and_back(queue, workers)).get(), 7);
  EXPECT_EQ(workers.submit(there_and_back(queue, workers)).get(), 7);
}

// Each task starts the next from inside its wait, which must not use up the stack.
TEST(ThreadQueue, RunsALongQueueOfTasksThatWait) {
  thread_queue queue;
  const int tasks = scaled(20'000);
  int calls = 0;
  for (int i = 0; i < tasks; ++i) queue.submit([&] { queue.submit([&] { ++calls; }).get(); });
  while (queue.run_pending() != 0) {
  }
  EXPECT_EQ(calls, tasks);
}

TEST(ThreadQueue, RunsInOrderOnlyWhatWasPending) {
  int wakes = 0;
  thread_queue queue([&] { ++wakes; });
  std::string log;
  queue.submit([&] { log += 'a', queue.submit([&] { log += 'c'; }); });
  const future<void> second = queue.submit([&] { log += 'b'; });
  EXPECT_EQ(second.wait_for(1ms), std::future_status::timeout);
  EXPECT_EQ(wakes, 1);
  EXPECT_EQ(queue.run_pending(), 2U);
  EXPECT_EQ(log, "ab");
  EXPECT_EQ(wakes, 2);
  EXPECT_EQ(queue.run_pending(), 1U);
  EXPECT_EQ(queue.run_pending(), 0U);
  EXPECT_EQ(log, "abc");
  on_threads(1, [&](auto) {
    EXPECT_FALSE(queue.is_this_thread());
    EXPECT_TRUE(throws<std::logic_error>([&] { queue.run_pending(); }, "only the thread"));
  });
}

TEST(ThreadQueue, WakesAnEventLoop) {
  std::mutex mutex;
  std::condition_variable changed;
  bool has_event = false;
  thread_queue queue([&] {
    const std::lock_guard lock(mutex);
    has_event = true;
    changed.notify_one();
  });
  int frames = 0;
  bool is_done = false;
  graph frame;
  frame.add(nothing).precede(frame.add([&] { ++frames; }).run_on(queue));
  pool workers{4};
  const auto draw = [&] {
    for (int i = 0; i < 200; ++i) frame.run();
  };
  workers.submit(draw).then(queue, [&] { is_done = true; });
  while (!is_done) {
    {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return std::exchange(has_event, false); });
    }
    queue.run_pending();
  }
  EXPECT_EQ(frames, 200);
}

TEST(ThreadQueue, TwoThreadsCallEachOther) {
  thread_queue mine;
  promise<thread_queue*> address;
  future<thread_queue*> theirs = address.get_future();
  promise<void> quit;
  std::thread other([&, end = quit.get_future()] {
    thread_queue idle;
    thread_queue queue;
    address.set_value(&queue);
    end.wait();
  });
  const auto call_back = [&] { return mine.submit([&] { return mine.is_this_thread(); }).get(); };
  EXPECT_TRUE(theirs.get()->submit(call_back).get());
  quit.set_value();
  other.join();
}

TEST(ThreadQueue, PassesOnErrorsAndCancellations) {
  thread_queue queue;
  EXPECT_EQ(code_of([&] { queue.submit([] { throw failure{3}; }).get(); }), 3);
  future<void> unwanted = queue.submit(forbidden);
  EXPECT_TRUE(unwanted.cancel());
  EXPECT_THROW(unwanted.get(), cancelled);
  std::stop_source source;
  future<void> stopped = queue.submit(forbidden, {.stop = source.get_token()});
  source.request_stop();
  EXPECT_TRUE(stopped.ready());

  lettered work("ab bc");
  work.nodes['b'].run_on(queue);
  work.failing = 'b';
  EXPECT_EQ(code_of([&] { work.run(); }), 'b');
  work.failing = ' ';
  EXPECT_EQ(work.rerun(), "bc");
  EXPECT_THROW(work.work.add(graph{}).run_on(queue), std::invalid_argument);
}

TEST(ThreadQueue, DefersItsTasksOrRefusesAnEndlessWait) {
  thread_queue queue;
  pool workers{{.threads = 1, .on_start = [](std::size_t) {}}};
  future<void> later = queue.submit([&] { EXPECT_THROW(later.wait(), std::logic_error); });
  queue.defer_during([&] {
    workers.submit([] { std::this_thread::sleep_for(1ms); }).get();
    EXPECT_FALSE(later.ready());
    EXPECT_TRUE(throws<std::logic_error>([&] { later.wait(); }, "defer_during"));
  });
  later.wait();
}

task<void> await_on(thread_queue& queue, future<void> input) {
  co_await resume_on(queue);
  co_await input;
  ADD_FAILURE() << "it went on, on the wrong thread";
}

TEST(ThreadQueue, RunsWhatIsLeftAtItsEndAndCancelsWhatComesLater) {
  promise<void> first;
  promise<void> second;
  std::optional<thread_queue> queue(std::in_place);
  future<void> late = first.get_future().then(*queue, forbidden);
  future<void> coroutine = queue->submit(await_on(*queue, second.get_future()));
  graph work;
  work.add(forbidden).run_on(*queue);
  future<int> left = queue->submit([] { return 1; });
  queue.reset();
  first.set_value();
  second.set_value();
  EXPECT_EQ(left.get(), 1);
  EXPECT_THROW(late.get(), cancelled);
  EXPECT_THROW(coroutine.get(), cancelled);
  EXPECT_TRUE(throws<std::logic_error>([&] { work.run(); }, "takes no more tasks"));
}

TEST(ThreadQueue, ACancelMayMeetTheReleaseOfAContinuationWhoseQueueIsGone) {
  for (int round = 0; round < scaled(2000); ++round) {
    promise<void> first;
    future<void> late;
    {
      thread_queue queue;
      late = first.get_future().then(queue, forbidden);
    }
    std::atomic<int> arrived{0};
    on_threads(2, [&](std::size_t index) {
      for (++arrived; arrived != 2;) std::this_thread::yield();
      index == 0 ? first.set_value() : static_cast<void>(late.cancel());
    });
    ASSERT_TRUE(late.ready());
  }
}

TEST(ThreadQueue, ItsTaskMayWaitForThePoolTaskThatTheOwnerWaitsFor) {
  thread_queue queue;
  pool{1}.run([&] {
    for (int round = 0; round < 20; ++round) {
      promise<int> answer;
      future<int> asked =
          queue.submit([given = answer.get_future()]() mutable { return given.get(); });
      submit([&] { answer.set_value(queue.submit([&] { return round; }).get()); }).get();
      EXPECT_EQ(asked.get(), round);
    }
  });
}

TEST(ThreadQueue, MayBeDestroyedByAnotherThreadOrByItsTask) {
  std::optional<thread_queue> queue(std::in_place);
  future<void> unrun = queue->submit(forbidden);
  on_threads(1, [&](auto) { queue.reset(); });
  EXPECT_THROW(unrun.get(), cancelled);

  queue.emplace();
  future<void> last = queue->submit([&] { queue.reset(); });
  last.get();
  EXPECT_FALSE(queue.has_value());
}

}  // namespace
}  // namespace filch::test

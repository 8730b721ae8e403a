// Every primitive, built without exceptions or RTTI. Given a name, it makes that call abort.
#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "filch/filch.hpp"

#if defined(__cpp_exceptions) || defined(__cpp_rtti)
#error "build this with -fno-exceptions -fno-rtti"
#endif

#define CHECK(...) check(__VA_ARGS__, #__VA_ARGS__, __LINE__)

namespace {

using filch::status;

void check(bool holds, const char* condition, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s\n", line, condition);
  std::_Exit(EXIT_FAILURE);
}

std::stop_token stopped() {
  std::stop_source source;
  source.request_stop();
  return source.get_token();
}

int fibonacci(int n) {
  if (n < 2) return n;
  const auto [a, b] =
      filch::join([n] { return fibonacci(n - 1); }, [n] { return fibonacci(n - 2); });
  return a + b;
}

void joins() {
  CHECK(fibonacci(20) == 6765);
  const auto [a, b, c] = filch::join([] { return 1; }, [] {}, [] { return 3; });
  CHECK(a + c == 4);
}

void loops() {
  std::atomic<std::size_t> seen{0};
  const auto item = [&](std::size_t) { ++seen; };
  const auto slice = [&](std::size_t begin, std::size_t end) { seen += end - begin; };
  const auto tile = [&](filch::tile t) { seen += (t.x1 - t.x0) * (t.y1 - t.y0); };
  constexpr std::size_t n = 10'000;

  for (const auto schedule :
       {filch::schedule::adaptive, filch::schedule::fixed, filch::schedule::dynamic}) {
    filch::parallel_for(0, n, item, {.schedule = schedule});
    filch::parallel_for_slices(0, n, slice, {.schedule = schedule});
    filch::parallel_for_tiles({100, 100}, {7, 9}, tile, {.schedule = schedule});
    CHECK(seen.exchange(0) == 3 * n);
  }

  const auto all_return = [&](status expected, const filch::loop_options& options) {
    return filch::try_parallel_for(0, n, item, options) == expected &&
           filch::try_parallel_for_slices(0, n, slice, options) == expected &&
           filch::try_parallel_for_tiles({100, 100}, {7, 9}, tile, options) == expected;
  };
  CHECK(all_return(status::done, {}));
  CHECK(all_return(status::cancelled, {.stop = stopped()}));
  CHECK(all_return(status::invalid_argument, {.grain = -1}));
  CHECK(filch::try_parallel_for_tiles({8, 8}, {0, 1}, tile) == status::invalid_argument);
  CHECK(seen == 3 * n);
}

void reductions() {
  const auto one = [](int) { return 1; };
  const auto length = [](int begin, int end) { return end - begin; };
  CHECK(filch::parallel_reduce(0, 1000, 5, one, std::plus<>{}) == 1005);
  CHECK(filch::parallel_reduce_slices(0, 1000, 5, length, std::plus<>{}) == 1005);

  int total = 0;
  const auto both_return = [&](status expected, const filch::loop_options& options) {
    return filch::try_parallel_reduce(0, 1000, total, one, std::plus<>{}, options) == expected &&
           filch::try_parallel_reduce_slices(0, 1000, total, length, std::plus<>{}, options) ==
               expected;
  };
  CHECK(both_return(status::done, {}));
  CHECK(both_return(status::cancelled, {.stop = stopped()}));
  CHECK(both_return(status::invalid_argument, {.grain = -1}));
  CHECK(total == 2000);

  const auto add = [](int& sum, int begin, int end) { sum += end - begin; };
  const auto merge = [](int& into, int next) { into += next; };
  CHECK(filch::parallel_fold(0, 1000, [] { return 0; }, add, merge) == 1000);
}

void teams() {
  std::atomic<std::size_t> calls{0};
  std::atomic<std::size_t> size{0};
  filch::for_each_thread([&](std::size_t, std::size_t count) { ++calls, size = count; });
  CHECK(calls != 0 && calls == size);
}

void futures() {
  CHECK(*filch::submit([] { return std::make_unique<int>(7); }).get() == 7);
  std::future<int> converted = filch::submit([] { return 42; });
  CHECK(filch::blocking([&] { return converted.get(); }) == 42);
  const auto timed = filch::submit([] {});
  CHECK(timed.wait_for(std::chrono::hours(1)) == std::future_status::ready);
}

void groups() {
  std::atomic<int> ran{0};
  filch::task_group group;
  for (int i = 0; i < 1000; ++i) group.spawn([&] { ++ran; });
  group.wait();
  group.cancel();
  group.spawn([&] { ++ran; });
  CHECK(group.try_wait() == status::cancelled);
  CHECK(group.try_wait() == status::done);
  CHECK(ran == 1000);
}

void deques() {
  filch::work_stealing_deque<int> deque;
  for (int i = 0; i < 1000; ++i) deque.push(i);
  CHECK(deque.steal() == 0 && deque.pop() == 999);
}

filch::task<int> await_both(filch::future<int> input) {
  const auto [a, b] = co_await filch::when_all(std::move(input), filch::make_ready_future(1));
  co_return a + b;
}

void compositions() {
  filch::promise<int> source;
  auto doubled = source.get_future().then([](int n) { return 2 * n; });
  source.set_value(3);
  CHECK(filch::sync_wait(await_both(std::move(doubled))) == 7);

  std::array values{3, 1, 2};
  filch::graph work;
  work.add("sort", [&] { filch::parallel_sort(values); });
  CHECK(work.try_run() == status::done && values[0] == 1);

  const auto endless = [] { return std::optional(1); };
  CHECK(filch::try_pipeline({.max_in_flight = 2, .stop = stopped()}, endless,
                            filch::serial_stage([](int) {})) == status::cancelled);
}

void run_primitives() {
  for (const int threads : {1, 4}) {
    filch::pool pool{threads};
    CHECK(pool.try_start());
    for (const auto part :
         {joins, loops, reductions, teams, futures, groups, deques, compositions}) {
      pool.run(part);
    }
    pool.resize(2);
    pool.wait_idle();
    CHECK(pool.size() == 2 && pool.stats().tasks != 0);
  }
}

void run_failure(std::string_view name) {
  const auto nothing = [](auto...) {};
  if (name == "stopped_loop") {
    filch::parallel_for(0, 10, nothing, {.stop = stopped()});
  } else if (name == "cancelled_group") {
    filch::task_group group;
    group.cancel();
    group.wait();
  } else if (name == "cancelled_future") {
    filch::submit(nothing, {.stop = stopped()}).get();
  } else if (name == "future_read_twice") {
    auto result = filch::submit(nothing);
    result.get();
    result.get();
  } else if (name == "negative_grain") {
    filch::parallel_for(0, 10, nothing, {.grain = -1});
  } else if (name == "huge_pool") {
    const filch::pool pool{5000};
  } else if (name == "wait_idle_inside") {
    filch::submit([] { filch::default_pool().wait_idle(); }).get();
  }
}

// CTest fails a test that dies of a signal, whatever it printed.
void report_abort(int) {
  std::fputs("aborted\n", stderr);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGABRT, report_abort);
  if (argc > 1) {
    run_failure(argv[1]);
  } else {
    run_primitives();
  }
}

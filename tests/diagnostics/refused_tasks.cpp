// Each line that ends in a comment must fail to compile with one error, which has those words. No
// two use one type, since a compiler reports each instantiation once.
#include <filch/filch.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

// A program may still ask whether a call is valid, in either of the usual ways.
#define EXPECT_DETECTED(name, ...)                                                             \
  template <class F>                                                                           \
  concept can_##name = requires(F f, filch::pool& pool, filch::task_group& group,              \
                                filch::graph& graph) { __VA_ARGS__; };                         \
  template <class F>                                                                           \
  auto probe_##name(F f, filch::pool& pool, filch::task_group& group, filch::graph& graph)     \
      ->std::void_t<decltype(__VA_ARGS__)>;                                                    \
  template <class F>                                                                           \
  concept has_##name = requires(F f, filch::pool& pool, filch::task_group& group,              \
                                filch::graph& graph) { probe_##name(f, pool, group, graph); }; \
  static_assert(can_##name<fitting> && !can_##name<unfitting>);                                \
  static_assert(has_##name<fitting> && !has_##name<unfitting>)

using fitting = std::optional<int> (*)();
using unfitting = void (*)(char*);

EXPECT_DETECTED(submit, filch::submit(f));
EXPECT_DETECTED(pool_submit, pool.submit(f));
EXPECT_DETECTED(spawn, group.spawn(f));
EXPECT_DETECTED(then, filch::future<void>().then(f));
EXPECT_DETECTED(join, filch::join(fitting(), f));
EXPECT_DETECTED(run, pool.run(f));
EXPECT_DETECTED(blocking, filch::blocking(f));
EXPECT_DETECTED(add, graph.add(f));
EXPECT_DETECTED(pipeline, filch::pipeline(1, f, filch::serial_stage(std::negate<int>())));

template <int>
struct tag {};

template <int N>
constexpr auto needs = [](tag<N>) { return 1; };

template <int>
struct move_only {
  void operator()() const {}
  std::unique_ptr<int> held;
};

constexpr auto plain = [] { return std::optional<int>(); };

filch::task<int> coroutine();

int tasks(filch::pool& pool, filch::task_group& group, filch::thread_queue& queue) {
  using namespace filch;
  move_only<0> first;
  move_only<1> second;
  int sum = submit(needs<0>).get();               // a task must be
  future<int> late = submit(needs<1>, tag<1>{});  // a task must be
  submit(needs<2>, {.name = "x"}).then(plain);    // a task must be
  submit(42);                                     // a task must be
  submit(first);                                  // cannot be copied
  pool.submit(needs<3>);                          // a task must be
  queue.submit(needs<4>);                         // a task must be
  group.spawn(needs<5>);                          // a task must be
  group.spawn(second);                            // cannot be copied
  auto [a, b] = join(plain, needs<6>);            // must take no arguments
  pool.run(needs<7>);                             // must take no arguments
  blocking(needs<8>);                             // must take no arguments
  with_priority(priority::low, needs<9>);         // must take no arguments
  sync_wait(coroutine);                           // uses it up
  return sum;
}

void continuations(filch::future<int> named, filch::thread_queue& queue) {
  using namespace filch;
  submit(plain).then(needs<10>).get();   // the future's value
  submit(plain).then(queue, needs<11>);  // the future's value
  named.share().then(needs<12>);         // the future's value
  named.then([](int) {});                // uses the future up
  when_all(named, submit(plain)).get();  // use them up
  when_any(plain).get();                 // use them up
}

void flows(filch::graph& graph) {
  using namespace filch;
  move_only<2> third;
  graph.add(needs<13>).precede(graph.add(plain));   // a task must be
  graph.add("name", needs<14>);                     // a task must be
  graph.add(third);                                 // cannot be copied
  graph.add_condition(needs<15>);                   // a task must be
  graph.add_condition([] { return true; });         // position of a successor
  graph.add_condition([] {});                       // position of a successor
  pipeline(1, needs<16>, serial_stage(needs<17>));  // the source of a pipeline
  pipeline(1, [] {}, serial_stage(needs<18>));      // the source of a pipeline
  pipeline(1, plain, [](int) {});                   // needs stages
  pipeline(1, plain, serial_stage(needs<19>));      // the item that comes to it
}

// A program's own functions of these names are still found.
using filch::future;
int join(const std::vector<int>&, std::string_view);
int submit(const tag<0>&, long);
int when_all(const std::vector<future<int>>&);

int own_functions(std::vector<int>& numbers, std::vector<future<int>>& futures) {
  using namespace filch;
  static_assert(std::is_same_v<decltype(join(numbers, ", ")), int>);
  static_assert(std::is_same_v<decltype(submit(tag<0>{}, 1)), int>);
  static_assert(std::is_same_v<decltype(when_all(futures)), int>);
  return 0;
}

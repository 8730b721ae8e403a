// Each line that ends in a comment must fail to compile, with that message. No two use one type,
// since a compiler reports each instantiation once.
#include <filch/filch.hpp>
#include <functional>
#include <optional>
#include <vector>

template <int>
struct tag {};

template <int N>
constexpr auto coroutine = [](auto&&...) -> filch::task<tag<N>> { co_return {}; };

template <class T>
constexpr auto fraction = [](auto...) { return T{0.5}; };

void coroutines(filch::pool& pool, filch::task_group& group, filch::graph& graph,
                std::vector<int>& items) {
  using namespace filch;
  const auto plain = [] { return std::optional<int>(); };
  parallel_for(0, 1, coroutine<0>);                  // would never start
  parallel_for_slices(0, 1, coroutine<1>);           // would never start
  parallel_for_tiles({1, 1}, {1, 1}, coroutine<2>);  // would never start
  parallel_for_each(items, coroutine<3>);            // would never start
  for_each_thread(coroutine<4>);                     // would never start
  group.spawn(coroutine<5>);                         // would never start
  graph.add(coroutine<6>);                           // would never start
  pipeline(1, plain, parallel_stage(coroutine<7>));  // would never start
  submit(coroutine<8>);                              // would never start
  pool.submit(coroutine<9>);                         // would never start
  submit(plain).then(coroutine<10>);                 // would never start
  join(coroutine<11>, plain);                        // would never start
  join(plain, plain, coroutine<12>);                 // would never start

  submit(coroutine<13>());
  parallel_for(0, 1, [](int) { sync_wait(coroutine<14>()); });
}

double totals(std::vector<double>& items) {
  using namespace filch;
  constexpr std::plus<> add;
  double sum = parallel_reduce(0, 1, 0.0, [](int i) { return i; }, add);
  sum += parallel_reduce(0, 1, 0, fraction<float>, add);              // cut the fraction
  sum += parallel_reduce_slices(0, 1, 0, fraction<double>, add);      // cut the fraction
  sum += parallel_transform_reduce(items, 0U, add, fraction<float>);  // cut the fraction
  parallel_exclusive_scan(items, items.begin(), 0L);                  // cut the fraction
  parallel_inclusive_scan(items, items.begin(), add, 0UL);            // cut the fraction
  const auto zero = [] { return 0; };
  sum += parallel_fold(0, 1, zero, [](int&, int, int) {}, add);  // not return a total
  return sum;
}

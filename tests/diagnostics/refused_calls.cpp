// Each line that ends in a comment must get one error, which has those words. No two use one type,
// since a compiler reports each instantiation once.
#include <filch/filch.hpp>
#include <functional>
#include <iterator>
#include <list>
#include <optional>
#include <vector>

// A program may still ask whether a call is valid.
template <class Body>
concept can_loop = requires(Body body) { filch::parallel_for(0, 1, body); };
static_assert(can_loop<void (*)(int)> && !can_loop<void (*)()>);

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

struct range {
  range(range&, filch::split_off);
  [[nodiscard]] bool empty() const;
  [[nodiscard]] bool is_divisible() const;
};

void loops(std::vector<int>& items, range& whole, const filch::loop_options& options) {
  using namespace filch;
  parallel_for(0, 1, [] {});                                 // must take one index
  parallel_for(0, 1, [](int, int) {}, options);              // must take one index
  parallel_for(0, 1, 2, [] {}, {.grain = 1});                // must take one index
  (void)try_parallel_for(0, 1, [] {});                       // must take one index
  parallel_for(0, 1.5, [](int) {});                          // must be integers
  parallel_for(items.begin(), items.end(), [](int) {});      // must be integers
  parallel_for(0, 1, 0.5, [](int) {});                       // step of a loop
  parallel_for_slices(0, 1, [](int) {});                     // must take the two bounds
  parallel_for_tiles({1, 1}, {1, 1}, [](int, int) {});       // filch::tile t
  parallel_for_tiles_3d({1, 1, 1}, {1, 1, 1}, [](tile) {});  // filch::tile_3d t
  for_each_thread([](int) {});                               // number of threads
  parallel_for(items, [](int) {});                           // is_divisible
  parallel_for(whole, [](int) {}, options);                  // a piece of the range
}

int reductions(std::vector<int>& items, range& whole) {
  using namespace filch;
  constexpr std::plus<> add;
  const auto same = [](int i) { return i; };
  const auto zero = [] { return 0; };
  const auto add_slice = [](int&, int, int) {};
  const auto merge = [](int&, int) {};
  int sum = parallel_reduce(0, 1, 0, [] { return 1; }, add);  // must take one index
  sum += parallel_reduce(0, 1, 0, [](int) {}, add);           // converts to the type
  sum += parallel_reduce(0, 1, 0, same, [](int, int) {});     // must take two totals and
  sum += parallel_reduce(0, 1, 0, same);                      // a reduction takes two bounds
  sum += parallel_reduce_slices(0, 1, 0, same, add);          // must take the two bounds
  sum += parallel_reduce(items, 0, same, add);                // is_divisible
  sum += parallel_reduce(whole, 0, same, add);                // a piece of the range
  sum += parallel_transform_reduce(items, 0, same, add);      // the operation comes first
  sum += parallel_fold(0, 1, 0, add_slice, merge);            // not the total itself
  sum += parallel_fold(0, 1, zero, [](int&, int) {}, merge);  // a fold's body
  sum += parallel_fold(0, 1, zero, add_slice, [](int&) {});   // merge must take two
  return sum;
}

void algorithms(std::vector<int>& items, std::list<int>& list, std::vector<bool>& bits,
                std::vector<tag<0>>& tags) {
  using namespace filch;
  const auto same = [](int i) { return i; };
  const auto out = items.begin();
  parallel_for_each(items, [] {});                      // must take one element of the range, as
  parallel_for_each(items.begin(), items.end(), same);  // subrange
  parallel_for_each(bits, [](bool) {});                 // are proxies
  parallel_transform(items, std::back_inserter(items), same);  // the output must be
  parallel_transform(items, items, [](int) { return 1; });     // the output must be
  parallel_transform(items, out, [](int) {});                  // cannot be assigned
  parallel_copy_if(items, out, [](int) {});                    // the predicate must
  (void)*parallel_find_if(items, [] { return true; });         // the predicate must
  parallel_inclusive_scan(items, list.begin());                // the output must be
  parallel_inclusive_scan(items, out, same);                   // must take two totals and
  parallel_inclusive_scan(items, out, 0, std::plus<>{});       // a scan's total
  parallel_exclusive_scan(items, out, 0, [](int) {});          // must take two totals and
  parallel_sort(list);                                         // a sort needs a random-access
  parallel_sort(bits, std::less<>{});                          // a sort needs a random-access
  parallel_stable_sort(std::as_const(items));                  // a sort needs a random-access
  parallel_sort(tags.begin(), tags.end());                     // subrange
  parallel_sort(items, same);                                  // the comparison must
  parallel_sort(tags);                                         // no operator<
}

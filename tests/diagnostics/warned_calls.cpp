// Each line that ends in a comment must get a warning that has those words, and no other line may.
#include <complex>
#include <cstdint>
#include <filch/filch.hpp>
#include <functional>
#include <vector>

struct range {
  range(range&, filch::split_off);
  [[nodiscard]] bool empty() const;
  [[nodiscard]] bool is_divisible() const;
};

template <int>
struct counter {
  int operator()(auto&&...) { return ++calls; }
  int calls = 0;
};

void shared_state(std::vector<int>& items, range& whole) {
  using namespace filch;
  constexpr std::plus<> add;
  parallel_for(0, 1, [items](int i) mutable { items.push_back(i); });  // copy_per_thread
  parallel_for(0, 1, 1, counter<0>());                                 // copy_per_thread
  parallel_for_slices(0, 1, counter<1>());                             // copy_per_thread
  parallel_for_tiles({1, 1}, {1, 1}, counter<2>());                    // copy_per_thread
  parallel_for(whole, counter<3>());                                   // copy_per_thread
  for_each_thread(counter<4>());                                       // copy_per_thread
  parallel_for_each(items, counter<5>());                              // copy_per_thread
  parallel_transform(items, items.begin(), counter<6>());              // copy_per_thread
  parallel_copy_if(items, items.begin(), counter<7>());                // copy_per_thread
  parallel_inclusive_scan(items, items.begin(), counter<8>());         // copy_per_thread
  parallel_sort(items, counter<9>());                                  // copy_per_thread
  (void)parallel_reduce(0, 1, 0, counter<10>(), add);                  // copy_per_thread

  counter<11> named;
  parallel_for(0, 1, thread_safe(named));
  parallel_for(0, 1, std::ref(named));
  parallel_for(0, 1, copy_per_thread(named));
  parallel_for(0, 1, [](int) mutable {});
}

void totals(std::vector<int>& ints, std::vector<std::int64_t>& longs, std::vector<short>& shorts,
            range& whole) {
  using namespace filch;
  constexpr std::plus<> add;
  const auto wide = [](auto&&...) { return std::int64_t{1}; };
  const auto waves = [](int) { return std::complex<double>(); };
  constexpr std::int64_t zero = 0;
  (void)parallel_reduce(0, 1, 0, wide, add);                                    // narrower
  (void)parallel_reduce(0, 1, 0.F, [](int) { return 0.5; }, add);               // narrower
  (void)parallel_reduce(0, 1, std::complex<float>(), waves, add);               // narrower
  (void)parallel_reduce(0, 1, zero, wide, [](int a, int b) { return a + b; });  // narrower
  (void)parallel_reduce_slices(0, 1, 0, wide, add);                             // narrower
  (void)parallel_reduce(whole, 0, wide, add);                                   // narrower
  (void)parallel_transform_reduce(longs, 0, add, std::identity());              // narrower
  parallel_exclusive_scan(longs, longs.begin(), 0);                             // narrower
  parallel_exclusive_scan(ints, longs.begin(), 0);                              // narrower
  parallel_inclusive_scan(shorts, longs.begin());                               // narrower

  const auto make = [] { return std::int64_t{0}; };
  const auto merge = [](auto& into, auto next) { into += next; };
  int total = 0;
  (void)try_parallel_fold(0, 1, total, make, [](auto&, int, int) {}, merge);  // narrower
  (void)parallel_fold(0, 1, make, [](std::int64_t, auto, auto) {}, merge);    // a copy of its total

  (void)parallel_fold(0, 1, make, [](std::int64_t&, auto, auto) {}, merge);
  (void)parallel_reduce(0, 1, 0, wide, narrowing(add));
  (void)parallel_reduce(0, 1, zero, [](int i) { return i; }, add);
  (void)parallel_reduce(0, 1, 0, [](int i) { return i > 0; }, std::logical_or<>());
  parallel_inclusive_scan(shorts, shorts.begin());
  parallel_exclusive_scan(ints, longs.begin(), zero);
}

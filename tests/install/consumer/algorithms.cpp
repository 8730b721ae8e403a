// A C++17 program that reaches each function of libstdc++'s back end, and fails unless that is
// filch.
#include <filch/filch.h>

#include <algorithm>
#include <execution>
#include <numeric>
#include <vector>

int main() {
  using std::execution::par;
  std::vector<long> all(100'000), sums(all.size()), odd(all.size());
  std::iota(all.rbegin(), all.rend(), 1);
  const auto is_odd = [](long x) { return x % 2 != 0; };
  const auto is_in_pool = [](long) { return filch_current_worker() >= 0; };
  bool is_right = std::all_of(par, all.begin(), all.end(), is_in_pool);

  std::partial_sort(par, all.begin(), all.begin() + 5000, all.end());
  is_right &= all[4999] == 5000;
  std::sort(par, all.begin(), all.end());
  std::inclusive_scan(par, all.begin(), all.end(), sums.begin());
  is_right &= sums[9] == 55 && sums.back() == std::reduce(par, all.begin(), all.end());

  odd.erase(std::copy_if(par, all.begin(), all.end(), odd.begin(), is_odd), odd.end());
  const auto cut = std::stable_partition(par, all.begin(), all.end(), is_odd);
  is_right &= std::equal(par, odd.begin(), odd.end(), all.begin(), cut);
  std::inplace_merge(par, all.begin(), cut, all.end());
  is_right &= std::is_sorted(all.begin(), all.end());
  is_right &= std::includes(par, all.begin(), all.end(), odd.begin(), odd.end());
  const auto end =
      std::set_union(par, odd.begin(), odd.end(), all.begin(), all.end(), sums.begin());
  return is_right && std::equal(sums.begin(), end, all.begin(), all.end()) ? 0 : 1;
}

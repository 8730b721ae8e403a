// Standard algorithms, with serial code before them and a mutex inside.
#include <algorithm>
#include <execution>
#include <mutex>
#include <vector>

#include "burn.h"

int main() {
  burn(100'000);
  std::vector<int> items(48);
  std::mutex lock;
  const auto visit = [&](int) {
    const std::scoped_lock held{lock};  // the guard
    burn(2000);
  };
  std::for_each(std::execution::par, items.begin(), items.end(), visit);  // the algorithm
}

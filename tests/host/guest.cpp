// A program that is started in surroundings which a test has prepared. It makes every worker of a
// large pool run, and then prints the size of the default pool.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>

#include "filch/filch.hpp"

int main() {
  std::atomic<int> ran{0};
  const auto nap = [&] {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    ++ran;
  };
  filch::pool{16}.run([&] { filch::parallel_for(0, 100, [&](int) { filch::join(nap, nap); }); });
  std::fprintf(stderr, "ran %d on %zu\n", ran.load(), filch::default_pool().size());
}

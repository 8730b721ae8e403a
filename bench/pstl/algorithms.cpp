// Times one standard algorithm: algorithms NAME SIZE serial|par [CALLS]. It prints a checksum of
// the result and, on standard error, the seconds for each call. It is built for oneTBB and for
// filch.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <execution>
#include <functional>
#include <iostream>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <vector>

namespace {

using numbers = std::span<std::uint32_t>;
using clock_type = std::chrono::steady_clock;

struct algorithm {
  std::function<std::uint64_t(numbers in, numbers out)> run;  // it returns a checksum
  bool changes_input = false;
};

// With no policy, it is the serial algorithm.
algorithm find(const std::string& name, const auto&... policy) {
  const auto is_odd = [](std::uint32_t x) { return x % 2 != 0; };
  const auto mix = [](std::uint32_t x) { return (x ^ x >> 7) * 0x9e3779b9; };
  if (name == "sort") {
    return {[=](numbers in, numbers) {
              std::sort(policy..., in.begin(), in.end());
              return in[in.size() / 3];
            },
            true};
  }
  if (name == "partition") {
    return {[=](numbers in, numbers) {
              return std::partition(policy..., in.begin(), in.end(), is_odd) - in.begin();
            },
            true};
  }
  if (name == "reduce") {
    return {[=](numbers in, numbers) { return std::reduce(policy..., in.begin(), in.end()); }};
  }
  if (name == "transform") {
    return {[=](numbers in, numbers out) {
      return std::transform(policy..., in.begin(), in.end(), out.begin(), mix)[-1];
    }};
  }
  if (name == "inclusive_scan") {
    return {[=](numbers in, numbers out) {
      return std::inclusive_scan(policy..., in.begin(), in.end(), out.begin())[-1];
    }};
  }
  if (name != "copy_if") throw std::invalid_argument("no algorithm is called " + name);
  return {[=](numbers in, numbers out) {
    return std::copy_if(policy..., in.begin(), in.end(), out.begin(), is_odd)[-1];
  }};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return std::cerr << "expected a name, a size, and serial or par\n", 2;
  const algorithm chosen =
      argv[3] == std::string("par") ? find(argv[1], std::execution::par) : find(argv[1]);
  const std::size_t size = std::stoul(argv[2]);

  // Short inputs take turns, or the processor would learn their branches by heart.
  std::vector<std::uint32_t> original(std::max<std::size_t>(size, 200'000)), output(size);
  std::ranges::generate(original, std::mt19937(1));
  std::vector<std::uint32_t> inputs = original;
  const std::size_t calls = original.size() / size;

  if (argc > 4) {  // only for the memory that this many calls take
    for (long left = std::stol(argv[4]); left > 0; --left) {
      chosen.run(numbers(inputs = original).first(size), output);
    }
    return 0;
  }

  std::uint64_t checksum = 0;
  const auto time_for = [&](std::chrono::milliseconds span) {
    std::vector<std::chrono::duration<double>> times;
    for (const auto end = clock_type::now() + span; clock_type::now() < end;) {
      if (chosen.changes_input) inputs = original;
      checksum = 0;
      const auto start = clock_type::now();
      for (std::size_t i = 0; i < calls; ++i) {
        checksum += chosen.run(numbers(inputs).subspan(i * size, size), output);
      }
      times.emplace_back(clock_type::now() - start);
    }
    std::ranges::sort(times);
    return times[times.size() / 2].count() / static_cast<double>(calls);
  };
  time_for(std::chrono::milliseconds(100));  // for the kernel to spread the threads
  const double seconds = time_for(std::chrono::milliseconds(100));
  std::cout << checksum << '\n';
  std::cerr << "seconds: " << seconds << '\n';
}

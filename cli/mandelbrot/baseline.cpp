#include "mandelbrot/baseline.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <vector>

#include "mandelbrot/kernel.hpp"

namespace cli::mandelbrot {
namespace {

using clock = std::chrono::steady_clock;

// Long enough that the branch predictor does as well on a strip as on a row.
constexpr std::size_t strip_width = 256;
constexpr seconds slow_step{20e-9};  // several times what one takes

std::uint64_t steps_in(std::span<const count> counts) {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

/// A stride that visits each of `n` strips once, evenly spread however early the visit ends.
std::size_t golden_stride(std::size_t n) {
  auto stride = static_cast<std::size_t>(static_cast<double>(n) / std::numbers::phi);
  while (std::gcd(stride, n) != 1) ++stride;
  return stride;
}

}  // namespace

baseline measure_baseline(const view& whole, std::span<const count> counts, seconds allowed) {
  const auto deadline = clock::now() + allowed;
  const std::uint64_t total = steps_in(counts);
  // A step costs the same however many follow it, so a lower limit keeps one strip within the time.
  view v = whole;
  v.iterations =
      static_cast<count>(std::clamp<double>(allowed / slow_step / strip_width, 1, v.iterations));
  const std::size_t across = (v.size.width + strip_width - 1) / strip_width;
  const std::size_t strips = across * v.size.height;
  const std::size_t stride = golden_stride(strips);

  std::vector<count> strip(strip_width);
  std::uint64_t steps = 0;
  const auto start = clock::now();
  for (std::size_t i = 0, at = 0; i < strips && (i == 0 || clock::now() < deadline);
       ++i, at = (at + stride) % strips) {
    const std::size_t x = at % across * strip_width;
    const std::size_t y = at / across;
    const std::size_t width = std::min(strip_width, v.size.width - x);
    scalar_kernel(v, {x, x + width, y, y + 1}, strip.data(), width);
    steps += steps_in({strip.data(), width});
  }
  const seconds time = clock::now() - start;
  const double share =
      static_cast<double>(steps) / static_cast<double>(std::max<std::uint64_t>(total, 1));
  return {share > 0 ? time / share : time, share};
}

}  // namespace cli::mandelbrot

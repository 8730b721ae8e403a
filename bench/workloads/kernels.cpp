#include "workloads/kernels.hpp"

#include <array>
#include <cmath>
#include <numeric>

namespace bench {

std::uint64_t churn(std::uint64_t seed, std::size_t steps) noexcept {
  std::uint64_t state = seed + 1;
  for (std::size_t step = 0; step < steps; ++step) {
    state = (state ^ (state >> 29)) * 0x9e3779b97f4a7c15;
  }
  return state;
}

void churn_items(std::uint64_t* out, std::size_t begin, std::size_t end,
                 std::size_t steps) noexcept {
  // Each item seems to depend on the last. Otherwise the processor would overlap short items, and
  // a step would cost less in a small loop than in a large one.
  const std::uint64_t zero = steps >> 63;
  std::uint64_t last = 0;
  for (std::size_t i = begin; i < end; ++i) {
    last = churn(i | (last & zero), steps);
    out[i] += last;
  }
}

float sum(std::span<const float> values) noexcept {
  // Separate lanes let the compiler vectorize without leave to reorder additions.
  std::array<float, 16> lanes{};
  for (; values.size() >= lanes.size(); values = values.subspan(lanes.size())) {
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) lanes[lane] += values[lane];
  }
  return std::accumulate(values.begin(), values.end(), std::reduce(lanes.begin(), lanes.end()));
}

void brighten(std::span<std::uint8_t> channels) noexcept {
  for (std::uint8_t& p : channels) p = static_cast<std::uint8_t>(2 * p + 1);
}

void relax_rows(const float* from, float* to, std::size_t width, std::size_t begin,
                std::size_t end) noexcept {
  for (std::size_t y = begin; y < end; ++y) {
    const float* const row = from + y * width;
    const float* const above = from + (y == 0 ? width - 1 : y - 1) * width;
    const float* const below = from + (y + 1 == width ? 0 : y + 1) * width;
    for (std::size_t x = 1; x + 1 < width; ++x) {
      to[y * width + x] = 0.25F * (above[x] + below[x] + row[x - 1] + row[x + 1]);
    }
  }
}

void count_keys(std::span<const std::uint32_t> keys, std::uint32_t* bins) noexcept {
  for (const std::uint32_t key : keys) ++bins[key];
}

void add_bins(std::span<std::uint32_t> into, const std::uint32_t* next) noexcept {
  for (std::uint32_t& bin : into) bin += *next++;
}

std::uint64_t mandelbrot_row(std::size_t row, std::size_t width, std::size_t height) noexcept {
  constexpr unsigned max_iterations = 100;
  // Off centre, so that two equal bands do not happen to hold equal work.
  const double im = -1.4 + 2.0 * static_cast<double>(row) / static_cast<double>(height);
  std::uint64_t counts = 0;
  for (std::size_t column = 0; column < width; ++column) {
    const double re = -2.5 + 3.5 * static_cast<double>(column) / static_cast<double>(width);
    double x = 0;
    double y = 0;
    for (unsigned i = 0; i < max_iterations && x * x + y * y <= 4; ++i, ++counts) {
      const double next_x = x * x - y * y + re;
      y = 2 * x * y + im;
      x = next_x;
    }
  }
  return counts;
}

namespace {

vector3 plus_scaled(vector3 a, vector3 b, float scale) {
  return {a.x + b.x * scale, a.y + b.y * scale, a.z + b.z * scale};
}

}  // namespace

vector3 acceleration(const body& of, std::span<const body> all) noexcept {
  constexpr float softening = 0.01F;
  vector3 pull{};
  for (const body& other : all) {
    const vector3 d = plus_scaled(other.position, of.position, -1);
    const float square = d.x * d.x + d.y * d.y + d.z * d.z + softening;
    pull = plus_scaled(pull, d, other.mass / (square * std::sqrt(square)));
  }
  return pull;
}

void advance(body& moving, vector3 pull) noexcept {
  constexpr float time_step = 0.01F;
  moving.velocity = plus_scaled(moving.velocity, pull, time_step);
  moving.position = plus_scaled(moving.position, moving.velocity, time_step);
}

bool multiply_if_small(const matrices* all, block part) noexcept {
  constexpr std::size_t leaf_order = 32;
  if (part.order > leaf_order) return false;
  for (std::size_t i = part.row; i < part.row + part.order; ++i) {
    float* c = all->c + i * all->order + part.column;
    for (std::size_t k = part.inner; k < part.inner + part.order; ++k) {
      const float a = all->a[i * all->order + k];
      const float* b = all->b + k * all->order + part.column;
      for (std::size_t j = 0; j < part.order; ++j) c[j] += a * b[j];
    }
  }
  return true;
}

tree_node tree_child(std::uint64_t parent_state, std::uint64_t index) noexcept {
  // 0.98 children on average: most subtrees are one node, and a few hold most of the tree.
  constexpr std::uint64_t brood = 8;
  constexpr std::uint64_t fertile_in_10000 = 1225;
  const std::uint64_t state = churn(parent_state + index, 64);
  return {state, (state >> 32) % 10'000 < fertile_in_10000 ? brood : 0};
}

}  // namespace bench

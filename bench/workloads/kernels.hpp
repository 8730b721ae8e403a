// The leaves of the workloads. They are compiled once and linked into every contender, the Rust
// ones too, so all run the same machine code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace bench {

/// A chain of dependent integer steps, each of the order of a nanosecond.
extern "C" std::uint64_t churn(std::uint64_t seed, std::size_t steps) noexcept;

/// Adds `churn(i, steps)` to `out[i]` for each i in [begin, end).
void churn_items(std::uint64_t* out, std::size_t begin, std::size_t end,
                 std::size_t steps) noexcept;

float sum(std::span<const float> values) noexcept;

/// p = 2p + 1 on each channel, wrapping.
void brighten(std::span<std::uint8_t> channels) noexcept;

/// One Jacobi step for the rows [begin, end) of a square grid, whose edges wrap.
void relax_rows(const float* from, float* to, std::size_t width, std::size_t begin,
                std::size_t end) noexcept;

/// Counts each key in its bin.
void count_keys(std::span<const std::uint32_t> keys, std::uint32_t* bins) noexcept;
void add_bins(std::span<std::uint32_t> into, const std::uint32_t* next) noexcept;

/// The escape counts of one row, added up.
std::uint64_t mandelbrot_row(std::size_t row, std::size_t width, std::size_t height) noexcept;

struct vector3 {
  float x, y, z;
};

struct body {
  vector3 position, velocity;
  float mass;
};

vector3 acceleration(const body& of, std::span<const body> all) noexcept;
void advance(body& moving, vector3 pull) noexcept;

/// Square matrices in row order, for c += a * b.
struct matrices {
  const float* a;
  const float* b;
  float* c;
  std::size_t order;
};

/// The block of c at (row, column), and the blocks of a and b that meet at `inner`.
struct block {
  std::size_t row, column, inner, order;
};

/// Multiplies a block and returns true, unless it is large enough to be split.
extern "C" bool multiply_if_small(const matrices* all, block part) noexcept;

/// A node of the unbalanced tree. Its state decides all that lies below it.
struct tree_node {
  std::uint64_t state;
  std::uint64_t children;
};

extern "C" tree_node tree_child(std::uint64_t parent_state, std::uint64_t index) noexcept;

}  // namespace bench

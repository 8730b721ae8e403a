// Loops over the tiles of a volume.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "filch/parallel_for.hpp"

namespace filch {

/// A width, a height and a depth.
struct extent_3d {
  count width{};
  count height{};
  count depth{};
};

/// The points with x0 <= x < x1, y0 <= y < y1 and z0 <= z < z1.
struct tile_3d {
  std::size_t x0 = 0;
  std::size_t x1 = 0;
  std::size_t y0 = 0;
  std::size_t y1 = 0;
  std::size_t z0 = 0;
  std::size_t z1 = 0;
};

namespace detail {

// Tiles numbered layer by layer, and in a layer row by row.
class tiling_3d {
 public:
  FILCH_API tiling_3d(extent_3d volume, extent_3d tile_size) noexcept;

  tile_3d operator[](std::uint64_t number) const noexcept {
    const tile face = layer_[number % layer_.size];
    const tile depth = layers_[number / layer_.size];
    return {face.x0, face.x1, face.y0, face.y1, depth.x0, depth.x1};
  }

  std::uint64_t size = 0;
  const char* refusal = nullptr;

 private:
  tiling layer_;
  tiling layers_;  // the depth, as the width of one row
};

FILCH_FAULT(bad_tile_3d_body, "the body must take one tile, as in [&](filch::tile_3d t) { ... }");

}  // namespace detail

/// Calls `body(tile)` on tiles that cover `volume` once. Those at the far faces are cut to fit.
/// The grain and the progress count tiles.
template <std::invocable<tile_3d> Body>
void parallel_for_tiles_3d(extent_3d volume, extent_3d tile_size, Body&& body,
                           const loop_options& options = {},
                           detail::body_line<Body, tile_3d> where = {}) {
  detail::for_numbered(detail::tiling_3d(volume, tile_size), body, options, where)
      .throw_if_unfinished();
}

/// The same, returning a stop or a bad argument as a status.
template <std::invocable<tile_3d> Body>
[[nodiscard]] status try_parallel_for_tiles_3d(extent_3d volume, extent_3d tile_size, Body&& body,
                                               const loop_options& options = {},
                                               detail::body_line<Body, tile_3d> where = {}) {
  return detail::for_numbered(detail::tiling_3d(volume, tile_size), body, options, where).outcome;
}

// Wrong calls end here, and get one sentence from the compiler.

template <class Body, class Why = detail::unless_callable<detail::bad_tile_3d_body, Body, tile_3d>>
detail::refused<Why> parallel_for_tiles_3d(extent_3d, extent_3d, Body&&, const loop_options& = {},
                                           detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

template <class Body, class Why = detail::unless_callable<detail::bad_tile_3d_body, Body, tile_3d>>
detail::refused<Why, status> try_parallel_for_tiles_3d(extent_3d, extent_3d, Body&&,
                                                       const loop_options& = {},
                                                       detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

}  // namespace filch

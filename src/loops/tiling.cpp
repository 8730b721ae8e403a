#include "filch/parallel_for.hpp"
#include "filch/parallel_for_3d.hpp"

namespace filch::detail {

tiling::tiling(extent area, extent tile_size) noexcept {
  const auto tiles_across = [](std::size_t length, std::size_t step) -> std::uint64_t {
    return length == 0 ? 0 : (length - 1) / step + 1;
  };
  if (area.width.negative() || area.height.negative()) {
    refusal = "the area has a negative width or height";
    return;
  }
  if (tile_size.width.negative() || tile_size.height.negative() || tile_size.width == 0 ||
      tile_size.height == 0) {
    refusal = "a tile's width and height must be at least 1";
    return;
  }
  width_ = static_cast<std::size_t>(area.width.value());
  height_ = static_cast<std::size_t>(area.height.value());
  tile_width_ = static_cast<std::size_t>(tile_size.width.value());
  tile_height_ = static_cast<std::size_t>(tile_size.height.value());
  columns_ = tiles_across(width_, tile_width_);
  const std::uint64_t rows = tiles_across(height_, tile_height_);
  if (rows != 0 && columns_ > UINT64_MAX / rows) {
    refusal = "the area has more than 2^64 - 1 tiles";
    return;
  }
  size = columns_ * rows;
}

tiling_3d::tiling_3d(extent_3d volume, extent_3d tile_size) noexcept
    : layer_({volume.width, volume.height}, {tile_size.width, tile_size.height}),
      layers_({volume.depth, 1}, {tile_size.depth, 1}) {
  if (volume.width.negative() || volume.height.negative() || volume.depth.negative()) {
    refusal = "the volume has a negative width, height or depth";
  } else if (layers_.refusal != nullptr) {
    refusal = "a tile's depth must be at least 1";
  } else if (layer_.refusal != nullptr) {
    refusal = layer_.refusal;
  } else if (layers_.size != 0 && layer_.size > UINT64_MAX / layers_.size) {
    refusal = "the volume has more than 2^64 - 1 tiles";
  } else {
    size = layer_.size * layers_.size;
  }
}

}  // namespace filch::detail

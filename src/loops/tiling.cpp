#include "filch/parallel_for.hpp"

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

}  // namespace filch::detail

// Loops over integers and over tiles.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "filch/detail/loop.hpp"
#include "filch/detail/refusals.hpp"

namespace filch {

/// A width and a height.
struct extent {
  count width{};
  count height{};
};

/// The points with x0 <= x < x1 and y0 <= y < y1.
struct tile {
  std::size_t x0 = 0;
  std::size_t x1 = 0;
  std::size_t y0 = 0;
  std::size_t y1 = 0;
};

namespace detail {

enum class body_takes : bool { items, slices };

template <body_takes takes, class Index, class Body>
struct for_loop : loop_spec {
  using holder = std::conditional_t<takes == body_takes::items, body_holder<Body, Index>,
                                    body_holder<Body, Index, Index>>;

  static void run_units(const loop_spec& spec, std::uint64_t begin, std::uint64_t end, void*) {
    const auto& self = static_cast<const for_loop&>(spec);
    holder local = self.body;
    const auto index_of = [&](std::uint64_t unit) {
      return static_cast<Index>(self.first + self.offset_of(unit));
    };
    const Index last = index_of(end);
    if constexpr (takes == body_takes::items) {
      refuse_coroutine<std::invoke_result_t<Body&, Index>>();
      for (Index i = index_of(begin); i < last; ++i) static_cast<void>(local(Index{i}));
    } else {
      refuse_coroutine<std::invoke_result_t<Body&, Index, Index>>();
      static_cast<void>(local(index_of(begin), Index{last}));
    }
  }

  std::uint64_t first;
  holder body;
};

template <body_takes takes, class Begin, class End, class Body>
loop_report for_range(Begin begin, End end, Body& body, const loop_options& options,
                      source_line where) {
  using index = std::common_type_t<Begin, End>;
  using typed = for_loop<takes, index, Body>;
  static constinit call_site site;

  const index_range<index> range(begin, end);
  if (range.refusal != nullptr) return {status::invalid_argument, range.refusal};
  typed spec{{.run = &typed::run_units,
              .items = range.size,
              .whole_slices = takes == body_takes::slices,
              .where = where},
             to_bits(range.first),
             body};
  return detail::run_loop(spec, options, site, nullptr);
}

// Tiles numbered row by row.
class tiling {
 public:
  FILCH_API tiling(extent area, extent tile_size) noexcept;

  tile operator[](std::uint64_t number) const noexcept {
    const std::size_t x = static_cast<std::size_t>(number % columns_) * tile_width_;
    const std::size_t y = static_cast<std::size_t>(number / columns_) * tile_height_;
    return {x, width_ - x < tile_width_ ? width_ : x + tile_width_,  //
            y, height_ - y < tile_height_ ? height_ : y + tile_height_};
  }

  std::uint64_t size = 0;
  const char* refusal = nullptr;

 private:
  std::size_t width_ = 0;
  std::size_t height_ = 0;
  std::size_t tile_width_ = 0;
  std::size_t tile_height_ = 0;
  std::uint64_t columns_ = 0;
};

template <class Body>
loop_report for_tiles(extent area, extent tile_size, Body& body, const loop_options& options,
                      source_line where) {
  refuse_coroutine<std::invoke_result_t<Body&, tile>>();
  const tiling tiles(area, tile_size);
  if (tiles.refusal != nullptr) return {status::invalid_argument, tiles.refusal};
  const auto run_tile = [&](std::uint64_t number) { static_cast<void>(body(tiles[number])); };
  return detail::for_range<body_takes::items>(std::uint64_t{0}, tiles.size, run_tile, options,
                                              where);
}

}  // namespace detail

/// A body for each index of [Begin, End), which it receives as their common type.
template <class Body, class Begin, class End>
concept item_body = std::invocable<Body&, std::common_type_t<Begin, End>>;

/// A body for the two bounds of each slice of [Begin, End).
template <class Body, class Begin, class End>
concept slice_body =
    std::invocable<Body&, std::common_type_t<Begin, End>, std::common_type_t<Begin, End>>;

/// Calls `body(i)` for each i from `begin` up to `end`. The calls may run at once or one after
/// another, so they must not wait for each other. The first exception stops the loop and is
/// rethrown here.
template <integer Begin, integer End, item_body<Begin, End> Body>
void parallel_for(Begin begin, End end, Body&& body, const loop_options& options = {},
                  detail::source_line where = detail::source_line::here()) {
  detail::for_range<detail::body_takes::items>(begin, end, body, options, where)
      .throw_if_unfinished();
}

/// Calls `body(first, last)` on slices that are never empty and cover the range once.
template <integer Begin, integer End, slice_body<Begin, End> Body>
void parallel_for_slices(Begin begin, End end, Body&& body, const loop_options& options = {},
                         detail::source_line where = detail::source_line::here()) {
  detail::for_range<detail::body_takes::slices>(begin, end, body, options, where)
      .throw_if_unfinished();
}

/// Calls `body(tile)` on tiles that cover `area` once. Those at the far edges are cut to fit.
/// The grain and the progress count tiles.
template <std::invocable<tile> Body>
void parallel_for_tiles(extent area, extent tile_size, Body&& body,
                        const loop_options& options = {},
                        detail::source_line where = detail::source_line::here()) {
  detail::for_tiles(area, tile_size, body, options, where).throw_if_unfinished();
}

/// The same three, returning a stop or a bad argument as a status.
template <integer Begin, integer End, item_body<Begin, End> Body>
[[nodiscard]] status try_parallel_for(Begin begin, End end, Body&& body,
                                      const loop_options& options = {},
                                      detail::source_line where = detail::source_line::here()) {
  return detail::for_range<detail::body_takes::items>(begin, end, body, options, where).outcome;
}

template <integer Begin, integer End, slice_body<Begin, End> Body>
[[nodiscard]] status try_parallel_for_slices(
    Begin begin, End end, Body&& body, const loop_options& options = {},
    detail::source_line where = detail::source_line::here()) {
  return detail::for_range<detail::body_takes::slices>(begin, end, body, options, where).outcome;
}

template <std::invocable<tile> Body>
[[nodiscard]] status try_parallel_for_tiles(
    extent area, extent tile_size, Body&& body, const loop_options& options = {},
    detail::source_line where = detail::source_line::here()) {
  return detail::for_tiles(area, tile_size, body, options, where).outcome;
}

}  // namespace filch

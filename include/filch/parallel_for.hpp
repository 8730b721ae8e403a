// Loops over integers and over tiles.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "filch/detail/loop.hpp"
#include "filch/detail/loop_faults.hpp"
#include "filch/detail/refusals.hpp"
#include "filch/detail/warnings.hpp"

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

template <body_takes takes, class Index, class Body>
struct for_loop : loop_spec {
  using holder = std::conditional_t<takes == body_takes::items, body_holder<Body, Index>,
                                    body_holder<Body, Index, Index>>;

  static void run_units(const loop_spec& spec, std::uint64_t begin, std::uint64_t end, void*) {
    const auto& self = static_cast<const for_loop&>(spec);
    holder kept = self.body;
    auto& local = detail::for_this_thread(kept);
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
loop_report for_range(Begin begin, End end, Body&& body, const loop_options& options,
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

// Calls `body(items[k])` for each k below `items.size`, unless `items` has a refusal.
template <class Items, class Body>
loop_report for_numbered(const Items& items, Body& body, const loop_options& options,
                         source_line where) {
  refuse_coroutine<std::invoke_result_t<Body&, decltype(items[0])>>();
  if (items.refusal != nullptr) return {status::invalid_argument, items.refusal};
  return detail::for_range<body_takes::items>(
      std::uint64_t{0}, items.size,
      [items, &body](std::uint64_t k) { static_cast<void>(body(items[k])); }, options, where);
}

// The caller's line, for a loop that calls `Body` with these arguments.
template <class Body, class... Args>
using body_line = checked_line<check_shared<Body, Args...>>;

template <class Body, class Begin, class End>
using item_line = body_line<Body, std::common_type_t<Begin, End>>;

template <class Body, class Begin, class End>
using slice_line = body_line<Body, std::common_type_t<Begin, End>, std::common_type_t<Begin, End>>;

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
                  detail::item_line<Body, Begin, End> where = {}) {
  detail::for_range<detail::body_takes::items>(begin, end, std::forward<Body>(body), options, where)
      .throw_if_unfinished();
}

/// Calls `body(i)` for each i of `for (i = first; i < last; i += step)`, or with `i > last` if the
/// step is negative. No index overflows, and a step of 0 is refused. The grain and the progress
/// count calls.
template <integer First, integer Last, integer Step, item_body<First, Last> Body>
void parallel_for(First first, Last last, Step step, Body&& body, const loop_options& options = {},
                  detail::item_line<Body, First, Last> where = {}) {
  const detail::stepped_range<std::common_type_t<First, Last>> indices(first, last, step);
  detail::for_numbered(indices, body, options, where).throw_if_unfinished();
}

/// Calls `body(first, last)` on slices that are never empty and cover the range once.
template <integer Begin, integer End, slice_body<Begin, End> Body>
void parallel_for_slices(Begin begin, End end, Body&& body, const loop_options& options = {},
                         detail::slice_line<Body, Begin, End> where = {}) {
  detail::for_range<detail::body_takes::slices>(begin, end, std::forward<Body>(body), options,
                                                where)
      .throw_if_unfinished();
}

/// Calls `body(tile)` on tiles that cover `area` once. Those at the far edges are cut to fit.
/// The grain and the progress count tiles.
template <std::invocable<tile> Body>
void parallel_for_tiles(extent area, extent tile_size, Body&& body,
                        const loop_options& options = {},
                        detail::body_line<Body, tile> where = {}) {
  detail::for_numbered(detail::tiling(area, tile_size), body, options, where).throw_if_unfinished();
}

/// The same four, returning a stop or a bad argument as a status.
template <integer Begin, integer End, item_body<Begin, End> Body>
[[nodiscard]] status try_parallel_for(Begin begin, End end, Body&& body,
                                      const loop_options& options = {},
                                      detail::item_line<Body, Begin, End> where = {}) {
  return detail::for_range<detail::body_takes::items>(begin, end, std::forward<Body>(body), options,
                                                      where)
      .outcome;
}

template <integer First, integer Last, integer Step, item_body<First, Last> Body>
[[nodiscard]] status try_parallel_for(First first, Last last, Step step, Body&& body,
                                      const loop_options& options = {},
                                      detail::item_line<Body, First, Last> where = {}) {
  const detail::stepped_range<std::common_type_t<First, Last>> indices(first, last, step);
  return detail::for_numbered(indices, body, options, where).outcome;
}

template <integer Begin, integer End, slice_body<Begin, End> Body>
[[nodiscard]] status try_parallel_for_slices(Begin begin, End end, Body&& body,
                                             const loop_options& options = {},
                                             detail::slice_line<Body, Begin, End> where = {}) {
  return detail::for_range<detail::body_takes::slices>(begin, end, std::forward<Body>(body),
                                                       options, where)
      .outcome;
}

template <std::invocable<tile> Body>
[[nodiscard]] status try_parallel_for_tiles(extent area, extent tile_size, Body&& body,
                                            const loop_options& options = {},
                                            detail::body_line<Body, tile> where = {}) {
  return detail::for_numbered(detail::tiling(area, tile_size), body, options, where).outcome;
}

// Wrong calls end here, and get one sentence from the compiler.

template <class Begin, class End, class Body, class Why = detail::item_loop_fault<Begin, End, Body>>
detail::refused<Why> parallel_for(Begin, End, Body&&, const loop_options& = {},
                                  detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

template <class Begin, class End, class Body, class Why = detail::item_loop_fault<Begin, End, Body>>
detail::refused<Why, status> try_parallel_for(Begin, End, Body&&, const loop_options& = {},
                                              detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

template <class First, class Last, class Step, class Body,
          class Why = detail::item_loop_fault<First, Last, Body, Step>>
detail::refused<Why> parallel_for(First, Last, Step, Body&&, const loop_options& = {},
                                  detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

template <class First, class Last, class Step, class Body,
          class Why = detail::item_loop_fault<First, Last, Body, Step>>
detail::refused<Why, status> try_parallel_for(First, Last, Step, Body&&, const loop_options& = {},
                                              detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

template <class Begin, class End, class Body,
          class Why = detail::slice_loop_fault<Begin, End, Body>>
detail::refused<Why> parallel_for_slices(Begin, End, Body&&, const loop_options& = {},
                                         detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

template <class Begin, class End, class Body,
          class Why = detail::slice_loop_fault<Begin, End, Body>>
detail::refused<Why, status> try_parallel_for_slices(Begin, End, Body&&, const loop_options& = {},
                                                     detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

template <class Body, class Why = detail::unless_callable<detail::bad_tile_body, Body, tile>>
detail::refused<Why> parallel_for_tiles(extent, extent, Body&&, const loop_options& = {},
                                        detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

template <class Body, class Why = detail::unless_callable<detail::bad_tile_body, Body, tile>>
detail::refused<Why, status> try_parallel_for_tiles(extent, extent, Body&&,
                                                    const loop_options& = {},
                                                    detail::refusal<Why> = {}) {
  detail::refuse<Why, Body>();
}

}  // namespace filch

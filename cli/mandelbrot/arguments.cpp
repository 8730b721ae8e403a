#include "mandelbrot/arguments.hpp"

#include <algorithm>
#include <cmath>
#include <filch/filch.hpp>
#include <limits>
#include <vector>

#include "common/text.hpp"
#include "common/typed.hpp"

namespace cli::mandelbrot {
namespace {

constexpr image_size default_size{1920, 1080};
constexpr count default_iterations = 100;

/// The centre of a default view, and the least width and height that it shows.
struct framing {
  double re, im, width, height;
};
constexpr framing whole_set{-0.75, 0, 3, 2.25};
// The real axis, where most of the work is, lies in the lower half. So even two bands are uneven.
constexpr framing off_axis{-0.625, -0.4375, 2.5, 1.6875};

image_size parse_size(typed given) {
  const std::vector<std::string> sides = fields(given.text, 'x');
  if (sides.size() != 2) given.refuse("expected WIDTHxHEIGHT, such as 1920x1080");
  const image_size size{given.whole_number(sides[0], "the width", 1, max_side),
                        given.whole_number(sides[1], "the height", 1, max_side)};
  if (size.width > max_pixels / size.height) {
    given.refuse("too large: the limit is " + counted(max_pixels, "pixel"));
  }
  return size;
}

region parse_region(typed given) {
  const std::vector<std::string> edges = fields(given.text, ',');
  if (edges.size() != 4) given.refuse("expected four numbers RE0,RE1,IM0,IM1, such as -2,1,-1,1");
  const region area{given.finite_number(edges[0]), given.finite_number(edges[1]),
                    given.finite_number(edges[2]), given.finite_number(edges[3])};
  if (area.re0 == area.re1) given.refuse("the region is empty: RE0 and RE1 are the same double");
  if (area.im0 == area.im1) given.refuse("the region is empty: IM0 and IM1 are the same double");
  if (!std::isfinite(area.re1 - area.re0) || !std::isfinite(area.im1 - area.im0)) {
    given.refuse("the region is too large: its width or height overflows a double");
  }
  return area;
}

/// The least region that holds the frame and has square pixels.
region fit(framing frame, image_size size) {
  const auto columns = static_cast<double>(size.width);
  const auto rows = static_cast<double>(size.height);
  const double width = std::max(frame.width, frame.height * columns / rows);
  const double height = std::max(frame.height, frame.width * rows / columns);
  return {frame.re - width / 2, frame.re + width / 2, frame.im - height / 2, frame.im + height / 2};
}

kernel parse_kernel(typed given) {
  const std::string name = normalized(given.text);
  if (name == "simd") return kernel::simd;
  if (name == "scalar") return kernel::scalar;
  given.refuse("expected simd or scalar");
}

schedule parse_schedule(typed given) {
  const std::string name = normalized(given.text);
  if (name == "tiles") return schedule::tiles;
  if (name == "rows") return schedule::rows;
  if (name == "bands") return schedule::bands;
  given.refuse("expected tiles, rows or bands");
}

image_format format_of(typed given) {
  const std::string name = normalized(given.text);
  if (name.ends_with(".png") || given.text == "/dev/null") return image_format::png;
  if (name.ends_with(".pgm")) return image_format::pgm;
  given.refuse("expected a file name that ends in .png (a picture) or .pgm (the raw counts)");
}

}  // namespace

request interpret(const arguments& given) {
  request r;
  r.compare = given.compare;
  r.scene.size = given.size ? parse_size({"--size", *given.size}) : default_size;
  r.scene.area = given.region ? parse_region({"--region", *given.region})
                              : fit(given.compare ? off_axis : whole_set, r.scene.size);
  r.scene.iterations = default_iterations;
  if (const auto& text = given.iterations) {
    r.scene.iterations = static_cast<count>(typed{"--iterations", *text}.whole_number(
        *text, "the limit", 1, std::numeric_limits<count>::max()));
  }
  if (const auto& text = given.threads) {
    r.threads = typed{"--threads", *text}.whole_number(*text, "the number of threads", 1,
                                                       filch::max_pool_size);
  }
  if (given.kernel) r.how.counting = parse_kernel({"--kernel", *given.kernel});
  if (given.schedule) r.how.sharing = parse_schedule({"--schedule", *given.schedule});

  r.output = given.output;
  if (!r.output && !r.compare) r.output = "mandelbrot.png";
  if (r.output) r.format = format_of({"-o", *r.output});
  if (r.format == image_format::pgm && r.scene.iterations > max_pgm_count) {
    typed{"--iterations", *given.iterations}.refuse("a PGM file holds counts up to " +
                                                    std::to_string(max_pgm_count) +
                                                    "; lower the limit, or write a PNG");
  }
  return r;
}

}  // namespace cli::mandelbrot

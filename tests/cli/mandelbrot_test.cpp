// The parts of `filch mandelbrot`, called directly.

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filch/filch.hpp>
#include <limits>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "common/usage_error.hpp"
#include "mandelbrot/arguments.hpp"
#include "mandelbrot/baseline.hpp"
#include "mandelbrot/kernel.hpp"
#include "mandelbrot/palette.hpp"
#include "mandelbrot/render.hpp"
#include "support.hpp"

namespace cli::mandelbrot {
namespace {

using testing::contains;
using testing::counts_by_formula;
using testing::failure_of;

constexpr region whole_set{-2, 1, -1, 1};
constexpr region seahorses{-0.7455, -0.7445, 0.1125, 0.1135};

std::vector<count> counts_by(kernel_function function, const view& v) {
  std::vector<count> counts(v.size.pixels());
  function(v, {0, v.size.width, 0, v.size.height}, counts.data(), v.size.width);
  return counts;
}

/// Runs `check` once for each instruction set that is compiled in and that this processor has.
template <class Check>
void for_each_target(Check check) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    SCOPED_TRACE(simd_target());
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

void expect_exact(const view& v) {
  SCOPED_TRACE(::testing::Message() << v.size.width << 'x' << v.size.height << ", " << v.iterations
                                    << " iterations from " << v.area.re0 << ", " << v.area.im0);
  const std::vector<count> expected = counts_by_formula(v);
  EXPECT_EQ(counts_by(scalar_kernel, v), expected);
  for_each_target([&] { EXPECT_EQ(counts_by(simd_kernel, v), expected); });
}

TEST(mandelbrot_kernel, counts_known_points) {
  // Along the real axis: -2.5 leaves at once, -2 stays on the circle, 1 goes 1, 2, 5.
  const view v{{10, 1}, {-2.5, 2.5, 0, 1}, 50};
  const std::vector<count> expected{1, 50, 50, 50, 50, 50, 5, 3, 2, 2};
  EXPECT_EQ(counts_by(scalar_kernel, v), expected);
  EXPECT_EQ(counts_by(simd_kernel, v), expected);
}

TEST(mandelbrot_kernel, each_target_is_really_reached) {
  std::vector<std::string> reached;
  for_each_target([&] { reached.emplace_back(simd_target()); });
#ifdef __x86_64__
  std::vector<std::string> expected;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    expected.emplace_back(hwy::TargetName(target));
  }
  EXPECT_EQ(reached, expected);
#endif
  EXPECT_EQ(reached.front(), simd_target()) << "the best target is the default";
}

TEST(mandelbrot_kernel, is_exact_at_ragged_sizes) {
  for (std::size_t width = 1; width <= 35; ++width) {
    for (const std::size_t height : {1U, 3U, 4U, 7U})
      expect_exact({{width, height}, whole_set, 30});
  }
}

TEST(mandelbrot_kernel, is_exact_at_every_small_limit) {
  for (count limit = 1; limit <= 42; ++limit) expect_exact({{37, 9}, {-1, 0.5, 0, 0.7}, limit});
}

// Long orbits near the edge magnify one different rounding, as from a fused multiply-add.
TEST(mandelbrot_kernel, is_exact_on_long_orbits) {
  expect_exact({{41, 22}, seahorses, 2500});
  expect_exact({{3, 1}, {0.25, 0.2500000045, 0, 1}, 100'000});
}

TEST(mandelbrot_kernel, is_exact_at_extreme_regions) {
  expect_exact({{19, 6}, {-1e300, 1e300, -1e300, 1e300}, 40});
  expect_exact({{19, 6}, {1, -2, 1, -1}, 40});
  expect_exact({{19, 6}, {-1.9, -1.4, -1e-310, 1e-310}, 40});
  expect_exact({{9, 5}, {3, 4, 3, 4}, std::numeric_limits<count>::max()});
}

// Orbits here graze the circle, and the vector kernel hands some pixels to the scalar one.
TEST(mandelbrot_kernel, is_exact_around_the_tip) {
  for (int digits = 3; digits <= 15; ++digits) {
    const double side = std::pow(10.0, -digits);
    expect_exact({{24, 24}, {-2 - side * side, -2 + side * side + 4e-15, -side, side}, 60});
    expect_exact({{24, 8}, {-2 - side, -2 + side, -side, side}, 60});
  }
  expect_exact({{16, 64}, {-2, -2 + 0x1p-48, 0, 1.3e-7}, 60});
}

TEST(mandelbrot_kernel, is_exact_on_seeded_random_views) {
  std::mt19937 random{2};
  std::uniform_real_distribution<double> unit;
  for (int i = 0; i < 40; ++i) {
    const double re = -2.1 + 2.6 * unit(random);
    const double im = 1.1 * unit(random);
    const double side = unit(random) * unit(random);
    const image_size size{1 + random() % 50, 1 + random() % 20};
    expect_exact({size, {re, re + side, im, im - side}, static_cast<count>(1 + random() % 200)});
  }
}

TEST(mandelbrot_kernel, writes_its_patch_and_nothing_else) {
  const view v{{50, 12}, whole_set, 25};
  for (const patch p : {patch{3, 40, 2, 9}, patch{7, 26, 5, 7}}) {
    std::vector<count> expected = counts_by_formula(v);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const std::size_t x = i % v.size.width;
      const std::size_t y = i / v.size.width;
      if (x < p.x0 || x >= p.x1 || y < p.y0 || y >= p.y1) expected[i] = 0;
    }
    const auto check = [&](kernel_function function) {
      std::vector<count> counts(expected.size());
      function(v, p, &counts[p.y0 * v.size.width + p.x0], v.size.width);
      EXPECT_EQ(counts, expected);
    };
    check(scalar_kernel);
    for_each_target([&] { check(simd_kernel); });
  }
}

TEST(mandelbrot_render, every_method_gives_the_same_counts) {
  const view v{{261, 35}, whole_set, 40};
  const std::vector<count> expected = counts_by_formula(v);
  for (const int threads : {1, 2, 3, 8}) {
    filch::pool pool{threads};
    for (const kernel k : {kernel::simd, kernel::scalar}) {
      for (const schedule s : {schedule::tiles, schedule::rows, schedule::bands}) {
        std::vector<count> counts(expected.size());
        const timing measured = render(pool, v, {k, s}, counts);
        EXPECT_EQ(counts, expected);
        ASSERT_FALSE(measured.busy.empty());
        EXPECT_LE(measured.busy.front(), 1.0);
      }
    }
  }
}

TEST(mandelbrot_baseline, a_small_view_is_timed_whole) {
  const view v{{64, 32}, whole_set, 50};
  EXPECT_EQ(measure_baseline(v, counts_by_formula(v), seconds{1000}).sampled_share, 1.0);
}

TEST(mandelbrot_baseline, with_no_time_it_takes_one_step_of_one_strip) {
  // Every pixel lies in the set. One view has many pixels, the other a few very long orbits.
  constexpr region interior{-0.1, 0.1, -0.1, 0.1};
  for (const view& v : {view{{700, 300}, interior, 100}, view{{256, 1}, interior, 4'000'000'000}}) {
    const std::vector<count> counts(v.size.pixels(), v.iterations);
    const double share = measure_baseline(v, counts, seconds{0}).sampled_share;
    const double steps_run = share * static_cast<double>(counts.size()) * v.iterations;
    EXPECT_NEAR(steps_run, 256, 0.01);
  }
}

TEST(mandelbrot_palette, only_the_set_is_black) {
  constexpr count limit = std::numeric_limits<count>::max();
  std::vector<count> counts{limit};
  for (std::uint64_t n = 1; n < limit; n += 1 + n / 64) counts.push_back(static_cast<count>(n));
  const std::vector<rgb> pixels = paint(counts, limit);
  EXPECT_EQ(pixels.front(), rgb{});
  EXPECT_EQ(std::count(pixels.begin(), pixels.end(), rgb{}), 1);
  EXPECT_EQ(paint(std::vector<count>{7, 7}, 7), std::vector<rgb>(2));
}

TEST(mandelbrot_palette, a_zoom_starts_from_its_own_least_count) {
  const std::vector<rgb> near = paint(std::vector<count>{1, 2, 30}, 100);
  EXPECT_EQ(paint(std::vector<count>{901, 902, 930}, 1000), near);
  EXPECT_NE(near[0], near[1]);
}

TEST(mandelbrot_arguments, the_defaults) {
  const request r = interpret({});
  EXPECT_EQ(r.scene.size.width, 1920U);
  EXPECT_EQ(r.scene.size.height, 1080U);
  EXPECT_EQ(r.scene.iterations, 100U);
  EXPECT_EQ(r.how.counting, kernel::simd);
  EXPECT_EQ(r.how.sharing, schedule::tiles);
  EXPECT_EQ(r.output, "mandelbrot.png");
  EXPECT_FALSE(r.threads);
}

TEST(mandelbrot_arguments, the_default_region_holds_the_set_in_square_pixels) {
  for (const char* size : {"1920x1080", "300x300", "100x700"}) {
    const view v = interpret({.size = size}).scene;
    EXPECT_DOUBLE_EQ(v.re_step(), v.im_step());
    EXPECT_TRUE(v.area.re0 < -2 && v.area.re1 > 0.48 && v.area.im0 < -1.12 && v.area.im1 > 1.12);
  }
}

TEST(mandelbrot_arguments, the_view_for_comparing_has_uneven_halves) {
  const request r = interpret({.size = "64x36", .compare = true});
  EXPECT_FALSE(r.output);
  const std::vector<count> counts = counts_by_formula(r.scene);
  std::uint64_t top = 0;
  std::uint64_t bottom = 0;
  for (std::size_t i = 0; i < counts.size(); ++i)
    (i < counts.size() / 2 ? top : bottom) += counts[i];
  EXPECT_GT(bottom, 3 * top);
}

TEST(mandelbrot_arguments, accepts_what_people_type) {
  for (const char* size : {"640x480", "640X480", " 640 x 480 ", "640\u00d7480", "0640x+480"}) {
    const image_size parsed = interpret({.size = size}).scene.size;
    EXPECT_EQ(std::pair(parsed.width, parsed.height),
              (std::pair<std::size_t, std::size_t>{640, 480}));
  }
  const region area = interpret({.region = " \u22122, +1E0 ,.5,-1e-1"}).scene.area;
  EXPECT_EQ((std::vector{area.re0, area.re1, area.im0, area.im1}), (std::vector{-2., 1., .5, -.1}));
  EXPECT_EQ(interpret({.output = "A.PGM", .iterations = "65535"}).format, image_format::pgm);
  EXPECT_EQ(interpret({.output = "a.pgm.Png", .iterations = "65536"}).format, image_format::png);
  EXPECT_EQ(interpret({.kernel = "Scalar"}).how.counting, kernel::scalar);
  EXPECT_EQ(interpret({.schedule = "rows"}).how.sharing, schedule::rows);
  EXPECT_EQ(interpret({.schedule = "BANDS"}).how.sharing, schedule::bands);
}

TEST(mandelbrot_arguments, a_refusal_names_the_cause) {
  const auto refuses = [](const arguments& given, const char* cause) {
    return contains(failure_of<usage_error>([&] { interpret(given); }), cause);
  };
  for (const char* size : {"", "640", "1x2x3", "640,480"}) {
    EXPECT_TRUE(refuses({.size = size}, "expected WIDTHxHEIGHT"));
  }
  for (const char* size : {"0x5", "-5x5", "x5", "1.5x5", "1000001x1", "18446744073709551617x1"}) {
    EXPECT_TRUE(refuses({.size = size}, "the width must be"));
  }
  EXPECT_TRUE(refuses({.size = "5x0"}, "--size '5x0': the height must be"));
  EXPECT_TRUE(refuses({.size = "65536x65536"}, "too large"));

  EXPECT_TRUE(refuses({.region = "0,1,0"}, "four numbers"));
  EXPECT_TRUE(refuses({.region = "0,1,0,1,"}, "four numbers"));
  EXPECT_TRUE(refuses({.region = "0,1,,1"}, "'' is not a number"));
  EXPECT_TRUE(refuses({.region = "0,1,0,1i"}, "'1i' is not a number"));
  for (const char* area : {"nan,1,0,1", "0,inf,0,1", "0,1,-1e999,1"}) {
    EXPECT_TRUE(refuses({.region = area}, "not a finite number"));
  }
  EXPECT_TRUE(refuses({.region = "1,1.00000000000000001,0,1"}, "empty: RE0 and RE1"));
  EXPECT_TRUE(refuses({.region = "0,1,-0,0"}, "empty: IM0 and IM1"));
  EXPECT_TRUE(refuses({.region = "-1e308,1e308,0,1"}, "overflows"));

  for (const char* limit : {"0", "-1", "1e3", "many", "4294967296"}) {
    EXPECT_TRUE(refuses({.iterations = limit}, "from 1 to 4294967295"));
  }
  for (const char* threads : {"0", "-2", "4097"}) {
    EXPECT_TRUE(refuses({.threads = threads}, "from 1 to 4096"));
  }
  EXPECT_TRUE(refuses({.output = "a.pgm", .iterations = "65536"}, "counts up to 65535"));
  for (const char* name : {"", "a.jpg", "png", "a.png/"}) {
    EXPECT_TRUE(refuses({.output = name}, "ends in .png"));
  }
  EXPECT_TRUE(refuses({.kernel = "gpu"}, "simd or scalar"));
  EXPECT_TRUE(refuses({.schedule = "columns"}, "tiles, rows or bands"));
}

}  // namespace
}  // namespace cli::mandelbrot

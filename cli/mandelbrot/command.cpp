#include "mandelbrot/command.hpp"

#include <cstdlib>
#include <memory>
#include <utility>

namespace cli::mandelbrot {

command describe(std::function<void(const arguments&)> render) {
  const auto given = std::make_shared<arguments>();
  return {
      "mandelbrot",
      "Render the Mandelbrot set: vector code in a tile, work stealing across tiles",
      {
          {"-o,--output", &given->output, "FILE",
           "A .png picture, or .pgm for the raw counts (default: mandelbrot.png)"},
          {.names = "--size",
           .into = &given->size,
           .value_name = "WxH",
           .help = "Width and height in pixels (default: 1920x1080)",
           .most_words = 3},  // Unquoted: 640 x 480
          {"--iterations", &given->iterations, "N", "The most steps for one pixel (default: 100)"},
          {.names = "--region",
           .into = &given->region,
           .value_name = "RE0,RE1,IM0,IM1",
           .help = "Left, right, top and bottom edges (default: the whole set)",
           .most_words = 7},  // Unquoted: -2, 1, -1, 1
          {"--threads", &given->threads, "N",
           "Threads to use (default: all that this process may)"},
          {"--kernel", &given->kernel, "simd|scalar", "How a pixel is counted (default: simd)"},
          {"--schedule", &given->schedule, "tiles|rows|bands",
           "How the pixels are shared out (default: tiles)"},
          {.names = "--compare",
           .into = &given->compare,
           .value_name = "",
           .help = "Time each rung from serial code to stolen vector tiles",
           .excludes = {"--kernel", "--schedule"}},
      },
      [given, render = std::move(render)] {
        render(*given);
        return EXIT_SUCCESS;
      }};
}

}  // namespace cli::mandelbrot

#include "mandelbrot/run.hpp"

#include <chrono>
#include <cstdint>
#include <filch/filch.hpp>
#include <iostream>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/memory_limit.hpp"
#include "common/output_file.hpp"
#include "common/text.hpp"
#include "mandelbrot/baseline.hpp"
#include "mandelbrot/kernel.hpp"
#include "mandelbrot/ladder.hpp"
#include "mandelbrot/palette.hpp"

namespace cli::mandelbrot {
namespace {

std::string size_text(image_size size) {
  return std::to_string(size.width) + "x" + std::to_string(size.height);
}

/// The region is exact, so the line holds all that is needed to repeat the render.
std::string view_text(const view& v) {
  return size_text(v.size) + ", " + counted(v.iterations, "iteration") + ", region " +
         shortest(v.area.re0) + "," + shortest(v.area.re1) + "," + shortest(v.area.im0) + "," +
         shortest(v.area.im1);
}

std::string kernel_text(kernel k) {
  return k == kernel::simd ? std::string{"simd kernel ("} + simd_target() + ")" : "scalar kernel";
}

const char* schedule_text(schedule s) {
  if (s == schedule::tiles) return "stolen tiles";
  return s == schedule::rows ? "stolen rows" : "fixed bands";
}

std::string baseline_text(const baseline& serial) {
  if (serial.sampled_share >= 1) return duration_text(serial.time);
  const double percent = serial.sampled_share * 100;
  return "about " + duration_text(serial.time) + ", from timing " +
         (percent < 0.1 ? "under 0.1" : fixed_point(percent, 1)) + "% of the work";
}

std::uint64_t bytes_needed(const request& r) {
  std::uint64_t beside_counts = 0;
  if (r.output && r.format == image_format::png) beside_counts = sizeof(rgb);
  if (r.compare) beside_counts = sizeof(count);  // Freed before the colours are made.
  return r.scene.size.pixels() * (sizeof(count) + beside_counts);
}

[[noreturn]] void too_large(const request& r, const std::string& why) {
  throw std::runtime_error{"--size " + size_text(r.scene.size) + " is too large: it needs " +
                           std::to_string(bytes_needed(r) >> 20) + " MiB of memory, " + why};
}

/// The system may grant more memory than it has, and kill the program when that is touched.
void check_memory(const request& r) {
  if (const std::uint64_t limit = memory_limit(); bytes_needed(r) > limit) {
    too_large(r, "and there are " + std::to_string(limit >> 20) + " MiB");
  }
}

void render_and_report(const request& r, const std::optional<output_file>& file) {
  const auto start = std::chrono::steady_clock::now();
  // The memory is touched and the threads are started here, so that neither is timed.
  std::vector<count> counts(r.scene.size.pixels());
  filch::pool pool = r.threads ? filch::pool{*r.threads} : filch::pool{};
  if (!pool.try_start()) std::cerr << "filch: the system refused some threads; using fewer\n";

  const auto save = [&] {
    if (!file) return;
    file->write([&](std::FILE* stream) { write_image(stream, r.format, r.scene, counts); });
    std::cout << "Wrote " << printable(file->name()) << '\n';
  };

  std::cout << "Mandelbrot set: " << view_text(r.scene) << '\n' << std::flush;
  if (r.compare) {
    std::cout << "Vector rungs use " << simd_target() << ".\n\n" << std::flush;
    std::cout << ladder_text(measure_ladder(pool, r.scene, counts));
    save();
    return;
  }

  const seconds time = render(pool, r.scene, r.how, counts).wall;
  std::cout << "Rendered in " << duration_text(time) << ": " << kernel_text(r.how.counting) << ", "
            << schedule_text(r.how.sharing) << ", " << counted(pool.size(), "thread") << '\n'
            << std::flush;
  save();
  // With what it may overrun, that is under a tenth of the whole run.
  const baseline serial =
      measure_baseline(r.scene, counts, seconds{std::chrono::steady_clock::now() - start} / 12);
  std::cout << "Speed-up: " << fixed_point(serial.time / time, 1)
            << "x over the scalar kernel on one thread (" << baseline_text(serial) << ")\n";
}

}  // namespace

void run(const request& r) {
  check_memory(r);
  std::optional<output_file> file;
  if (r.output) file.emplace(*r.output);
  try {
    render_and_report(r, file);
  } catch (const std::bad_alloc&) {
    too_large(r, "which the system refused");
  }
}

}  // namespace cli::mandelbrot

// Takes the place of kernel_simd.cpp where Highway is missing or older than 1.0.
#include "mandelbrot/kernel.hpp"

namespace cli::mandelbrot {

void simd_kernel(const view& v, patch p, count* out, std::size_t stride) {
  scalar_kernel(v, p, out, stride);
}

const char* simd_target() { return "no vectors: filch was built without Highway"; }

}  // namespace cli::mandelbrot

#include "mandelbrot/hand_over.hpp"

#include <unistd.h>

#include <cerrno>
#include <stdexcept>

#include "common/exec.hpp"

namespace cli::mandelbrot {

void hand_over(char** argv) {
  const std::filesystem::path renderer =
      find_own_file(FILCH_RENDERER_NAME, ".", FILCH_RENDERER_INSTALLED, argv[0]);
  ::execv(renderer.c_str(), argv);
  const int error = errno;
  throw std::runtime_error{cannot_run(renderer.string(), error)};
}

}  // namespace cli::mandelbrot

// The Mandelbrot set over MPI ranks:
//
//   mpirun -n 4 mpi_mandelbrot ranks.pgm
//   filch mandelbrot --size 1920x1080 --region=-2.75,1.25,-1.125,1.125 --iterations 100 -o one.pgm
//   cmp ranks.pgm one.pgm

#include <mpi.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filch/mpi.hpp>
#include <fstream>
#include <functional>
#include <iostream>
#include <string>

namespace {

constexpr int width = 1920;
constexpr int height = 1080;
constexpr int iterations = 100;

// One row of a 16-bit PGM.
std::string render_row(int y) {
  std::string row;
  const double b = -1.125 + y * (2.25 / height);
  for (int x = 0; x < width; ++x) {
    const double a = -2.75 + x * (4.0 / width);
    int steps = 0;
    for (double re = 0, im = 0; steps < iterations && re * re + im * im <= 4; ++steps) {
      const double next_re = re * re - im * im + a;
      im = 2 * re * im + b;
      re = next_re;
    }
    row += {static_cast<char>(steps / 256), static_cast<char>(steps % 256)};
  }
  return row;
}

int render(const char* file) {
  filch::mpi::communicator ranks{MPI_COMM_WORLD};
  // Rows differ in cost, so ranks claim them as they come free. The reduction joins them in order.
  const std::string header =
      "P5\n" + std::to_string(width) + " " + std::to_string(height) + "\n65535\n";
  const std::string image =
      filch::mpi::parallel_reduce(ranks, 0, height, header, render_row, std::plus<>{});
  if (ranks.rank() != 0) return EXIT_SUCCESS;

  if (!(std::ofstream{file, std::ios::binary} << image << std::flush)) {
    std::cerr << "cannot write " << file << ": " << std::strerror(errno) << '\n';
    return EXIT_FAILURE;
  }
  std::cout << "Wrote " << file << ". Ranks: " << ranks.size()
            << ". Threads on rank 0: " << ranks.pool().size() << ".\n";
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const int status = render(argc > 1 ? argv[1] : "mandelbrot.pgm");
  MPI_Finalize();
  return status;
}

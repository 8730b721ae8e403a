// The `filch` program.
#include "common/program.hpp"
#include "info/command.hpp"
#include "mandelbrot/command.hpp"
#include "mandelbrot/hand_over.hpp"
#include "report/command.hpp"
#include "run/command.hpp"
#include "scan/command.hpp"
#include "sweep/command.hpp"
#include "watch/command.hpp"

int main(int argc, char** argv) {
  const auto render = [argv](const cli::mandelbrot::arguments& /*given*/) {
    cli::mandelbrot::hand_over(argv);
  };
  return cli::run_program(
      {
          cli::mandelbrot::describe(render),
          cli::scan::describe(),
          cli::report::describe(),
          cli::sweep::describe(),
          cli::watch::describe(),
          cli::info::describe(),
#if defined(FILCH_RUNTIME_NAME)  // it was built with the OpenMP runtime
          cli::run::describe(),
#endif
      },
      argc, argv);
}

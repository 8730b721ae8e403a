// The program that `filch mandelbrot` hands over to. It gets the same words.
#include "common/program.hpp"
#include "mandelbrot/command.hpp"
#include "mandelbrot/run.hpp"

int main(int argc, char** argv) {
  using namespace cli::mandelbrot;
  return cli::run_program({describe([](const arguments& given) { run(interpret(given)); })}, argc,
                          argv);
}

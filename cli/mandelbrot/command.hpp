#pragma once

#include "common/command.hpp"

namespace cli::mandelbrot {

/// The `mandelbrot` subcommand and its flags.
command describe();

}  // namespace cli::mandelbrot

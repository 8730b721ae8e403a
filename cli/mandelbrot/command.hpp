#pragma once

#include <functional>

#include "common/command.hpp"
#include "mandelbrot/arguments.hpp"

namespace cli::mandelbrot {

/// The `mandelbrot` subcommand and its flags, which go to `render`.
command describe(std::function<void(const arguments&)> render);

}  // namespace cli::mandelbrot

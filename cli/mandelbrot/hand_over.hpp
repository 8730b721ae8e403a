// Highway's library spends milliseconds on calibrating a timer whenever it is loaded. So the
// renderer is a program of its own, and the other commands load neither Highway nor libpng.
#pragma once

namespace cli::mandelbrot {

/// Replaces this process with the renderer, which gets `argv` as it is. Throws if it cannot.
[[noreturn]] void hand_over(char** argv);

}  // namespace cli::mandelbrot

// The time that a speed-up is measured against: the scalar kernel on one thread.
#pragma once

#include <span>

#include "common/text.hpp"
#include "mandelbrot/view.hpp"

namespace cli::mandelbrot {

struct baseline {
  seconds time;          ///< For the whole view.
  double sampled_share;  ///< The share of the view's work that was run to find it; 1 if all.
};

/// Times the scalar kernel on the view that gave `counts`, for about `allowed` at most. If the view
/// would take longer, it times strips that are spread evenly over it, and scales by the exact
/// total.
baseline measure_baseline(const view& whole, std::span<const count> counts, seconds allowed);

}  // namespace cli::mandelbrot

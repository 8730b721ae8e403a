// A snapshot as lines of text.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "mandelbrot/view.hpp"
#include "watch/snapshot.hpp"

namespace cli::watch {

using lines = std::vector<std::string>;

/// How many tiles, one a character, fit a terminal beside the rest of a frame.
mandelbrot::image_size tiles_that_fit(std::size_t columns, std::size_t rows, std::size_t workers);

/// Who ran what: each tile in its worker's colour, or without colour as its worker's letter.
lines tile_map(const snapshot& now, bool colour);

/// The live view, in at most `rows` lines. Workers that have stolen since `earlier` are marked.
lines frame(const snapshot& now, const snapshot& earlier, std::size_t rows, bool colour);

/// What each worker did, and what stealing gained.
lines summary(const snapshot& last, bool colour);

}  // namespace cli::watch

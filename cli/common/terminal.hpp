#pragma once

#include <cstddef>

namespace cli {

struct terminal_size {
  std::size_t columns;
  std::size_t rows;
};

/// The size of the terminal on a file descriptor, or 80 by 24 if it does not say.
terminal_size size_of_terminal(int descriptor);

}  // namespace cli

// Describing a thread's place in the program's own words, as OMP_AFFINITY_FORMAT sets them.
#pragma once

#include "state.hpp"

namespace filch::openmp {

// For OMP_DISPLAY_AFFINITY: one line, unless this thread's last line was the same.
void display_affinity_if_changed(const member& me) noexcept;

}  // namespace filch::openmp

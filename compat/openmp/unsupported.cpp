// The entry points of libgomp that filch lacks: OpenACC, plug-ins for devices, and interop.
#include "common.hpp"

#define FILCH_UNSUPPORTED(name)                                               \
  FILCH_ENTRY void name() noexcept {                                          \
    filch::openmp::stop(#name " is not supported by filch's OpenMP runtime"); \
  }

#include "unsupported.inc"

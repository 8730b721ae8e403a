// Clang's code calls this to start a region. Linked with filch, it would run on LLVM's threads and
// ask filch for their numbers.
#include "common.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is LLVM's
extern "C" __attribute__((visibility("hidden"))) void __kmpc_fork_call() noexcept {
  filch::openmp::stop("this program was compiled for LLVM's OpenMP runtime: filch's needs GCC");
}

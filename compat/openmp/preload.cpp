// The preloaded library is initialized before every other, the C library included. So it must say
// where the environment is, before the recorder looks there for FILCH_TRACE.
#include <unistd.h>

namespace filch::detail {
// It has a C++ run-time library of its own, so it shares nothing with a copy of filch in the
// program.
extern const bool keeps_its_copy_apart;
const bool keeps_its_copy_apart = true;
}  // namespace filch::detail

namespace {

void find_environment(int, char**, char** variables) noexcept {
  if (environ == nullptr) environ = variables;
}

// A constructor with priority 100, which is one before the recorder's and too low for the
// attribute.
[[gnu::section(".init_array.00100"), gnu::used]] const auto first = &find_environment;

}  // namespace

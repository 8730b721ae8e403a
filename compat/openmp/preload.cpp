// The preloaded library is initialized before every other, the C library included. So it must say
// where the environment is, before the recorder looks there for FILCH_TRACE.
#include <unistd.h>

namespace {

void find_environment(int, char**, char** variables) noexcept {
  if (environ == nullptr) environ = variables;
}

// A constructor with priority 100, which is one before the recorder's and too low for the
// attribute.
[[gnu::section(".init_array.00100"), gnu::used]] const auto first = &find_environment;

}  // namespace

// A module whose names and source lines are gone by the time the trace is written.
#include "filch/zone.hpp"

extern "C" [[gnu::visibility("default")]] void work_in_plugin() {
  const filch::zone named{"in the plug-in"};
}

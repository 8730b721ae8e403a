// A check that the library still works, for a child process.
#pragma once

#include "process/child.hpp"
#include "support/support.hpp"

namespace filch::test {

// Needs a second thread, so it also shows that workers can still be had.
inline void use_everything() {
  require(loop_is_exact(10'000) && fibonacci(15) == 610, "loops and joins work");
  countdown started;
  task_group group;
  group.spawn([&] { started.arrive(); });
  blocking([&] { started.wait(); });
  group.wait();
  require(submit([] { return 3; }).get() == 3, "futures work");
}

}  // namespace filch::test

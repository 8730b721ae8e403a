// Stops in `reached`, in a branch of a join that a second thread stole, inside an item of a loop
// that a first thread stole from `main`. origin_test.py runs it under gdb.
#include <latch>

#include "filch/join.hpp"
#include "filch/parallel_for.hpp"
#include "filch/pool.hpp"

namespace {

void reached(std::latch& done) { done.count_down(); }

void forks(std::latch& done) {
  filch::join([&] { done.wait(); }, [&] { reached(done); });
}

void loops(std::latch& done) {
  const auto item = [&](int i) { i == 0 ? done.wait() : forks(done); };
  filch::parallel_for(0, 2, item, {.schedule = filch::schedule::fixed});
}

}  // namespace

int main() {
  std::latch done{1};
  filch::pool pool{4};
  pool.run([&] { loops(done); });
}

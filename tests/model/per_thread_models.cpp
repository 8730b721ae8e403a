// Threads that find or add their slots in one `per_thread` at once.
#include "filch/per_thread.hpp"
#include "support.hpp"

namespace model {
namespace {

MODEL(per_thread, each_finds_its_own, usual) {
  filch::per_thread<int> counts;
  const auto count_twice = [&] {
    require(++counts.local() == 1, "a slot was shared");
    require(++counts.local() == 2, "a slot was not found again");
  };
  concurrently(count_twice, count_twice, count_twice);
  require(counts.size() == 3, "a slot was lost");
}

}  // namespace
}  // namespace model

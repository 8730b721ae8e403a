// Built with flags that change the layout of containers and strings, and linked to the ordinary
// library. It uses each call that takes or gives one.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <vector>

#include "filch/filch.hpp"

namespace {

void expect(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "not so: %s\n", claim);
  std::_Exit(1);
}

void use_pool() {
  const std::vector<filch::cpu_info> cpus = filch::available_cpus();
  expect(cpus.empty() != filch::placement_is_supported(), "CPUs are listed if they can be chosen");
  filch::pool_options options{.threads = 4, .name = "a name too long to be stored in place"};
  std::atomic<int> started{0};
  options.on_start = [&](std::size_t) { ++started; };
  if (filch::placement_is_supported()) options.placement.cpus = {cpus.front().id};

  filch::pool workers{options};
  expect(workers.submit([] { return std::string(40, 'x'); }).get().size() == 40, "a result comes");
  workers.wait_idle();
  expect(started > 0, "the hook is called");
  const filch::pool_stats stats = workers.stats();
  expect(stats.tasks == 1 && !stats.workers.empty(), "the statistics are whole");
}

void use_named_things() {
  const std::string name(40, 'm');
  filch::mutex lock{name};
  const std::lock_guard held(lock);
  expect(lock.name() == name, "a mutex keeps its name");

  const std::string path = "layouts." + std::to_string(sizeof(std::vector<int>)) + ".json";
  filch::recording recorded{path};
  filch::parallel_for(0, 100, [](int) {});
  expect(recorded.stop() && std::remove(path.c_str()) == 0, "a recording is saved");
}

void use_wide_barrier() {
  constexpr std::size_t size = 100;
  filch::barrier meeting{size};
  for (std::size_t index = 1; index < size; ++index) static_cast<void>(meeting.arrive(index));
  const filch::barrier::phase last = meeting.arrive(0);
  expect(meeting.has_passed(last), "a barrier opens");
}

}  // namespace

int main() {
  use_pool();
  use_named_things();
  use_wide_barrier();
}

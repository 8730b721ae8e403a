// A machine bigger than the real one. hwloc supplies the topology, and this program's own affinity
// calls stand in for the kernel's, so that filch runs just as it would there.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace filch::test {

using cpu_list = std::vector<std::size_t>;

// From `begin` up to `end`.
cpu_list cpu_range(std::size_t begin, std::size_t end, std::size_t step = 1);

// The CPUs that this thread may run on, pretended or real.
cpu_list own_cpus();
void set_own_cpus(const cpu_list& cpus);

// One at a time. It must outlive the pools that are made on it.
class pretend_machine {
 public:
  // `topology` is a synthetic description, or the path of an XML file. A thread whose CPUs were
  // never set has `allowed`.
  pretend_machine(const std::string& topology, const cpu_list& allowed);
  ~pretend_machine();
  pretend_machine(const pretend_machine&) = delete;
  pretend_machine& operator=(const pretend_machine&) = delete;

  // Where this thread now seems to run.
  static void run_on(std::size_t cpu);

  // Every later attempt to set a thread's CPUs fails.
  static void refuse_affinity();
};

}  // namespace filch::test

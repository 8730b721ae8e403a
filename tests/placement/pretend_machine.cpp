#include "pretend_machine.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>

namespace filch::test {
namespace {

using wide_mask = std::array<cpu_set_t, 8>;

struct kernel {
  pthread_t main_thread = pthread_self();
  cpu_list allowed{};
  bool refuses = false;
  std::map<pthread_t, cpu_list> masks{};
  std::mutex mutex{};
};

constinit std::atomic<kernel*> pretended{nullptr};
constinit thread_local int pretended_cpu = -1;

cpu_list list_of(std::size_t bytes, const cpu_set_t* mask) {
  cpu_list cpus;
  for (std::size_t cpu = 0; cpu < bytes * 8; ++cpu) {
    if (CPU_ISSET_S(cpu, bytes, mask)) cpus.push_back(cpu);
  }
  return cpus;
}

// False if it is too short, which the kernel refuses too.
bool fill(std::size_t bytes, cpu_set_t* mask, const cpu_list& cpus) {
  CPU_ZERO_S(bytes, mask);
  for (const std::size_t cpu : cpus) CPU_SET_S(cpu, bytes, mask);
  return cpus.back() < bytes * 8;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

cpu_list cpu_range(std::size_t begin, std::size_t end, std::size_t step) {
  cpu_list cpus;
  for (std::size_t cpu = begin; cpu < end; cpu += step) cpus.push_back(cpu);
  return cpus;
}

cpu_list own_cpus() {
  wide_mask mask{};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) std::abort();
  return list_of(sizeof(mask), mask.data());
}

void set_own_cpus(const cpu_list& cpus) {
  wide_mask mask{};
  fill(sizeof(mask), mask.data(), cpus);
  if (pthread_setaffinity_np(pthread_self(), sizeof(mask), mask.data()) != 0) std::abort();
}

pretend_machine::pretend_machine(const std::string& topology, const cpu_list& allowed) {
  setenv(topology.ends_with(".xml") ? "HWLOC_XMLFILE" : "HWLOC_SYNTHETIC", topology.c_str(), 1);
  setenv("HWLOC_THISSYSTEM", "1", 1);
  pretended = new kernel{.allowed = allowed};
}

pretend_machine::~pretend_machine() {
  delete pretended.exchange(nullptr);
  for (const char* name : {"HWLOC_XMLFILE", "HWLOC_SYNTHETIC", "HWLOC_THISSYSTEM"}) unsetenv(name);
}

void pretend_machine::run_on(std::size_t cpu) { pretended_cpu = static_cast<int>(cpu); }

void pretend_machine::refuse_affinity() {
  const std::lock_guard lock(pretended.load()->mutex);
  pretended.load()->refuses = true;
}

}  // namespace filch::test

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the system's are reserved
extern "C" int sched_getaffinity(pid_t thread, std::size_t bytes, cpu_set_t* mask) noexcept {
  using namespace filch::test;
  kernel* const fake = pretended;
  if (fake == nullptr) {
    return real<int(pid_t, std::size_t, cpu_set_t*)>("sched_getaffinity")(thread, bytes, mask);
  }
  const std::lock_guard lock(fake->mutex);
  const auto known = fake->masks.find(thread == 0 ? pthread_self() : fake->main_thread);
  if (fill(bytes, mask, known != fake->masks.end() ? known->second : fake->allowed)) return 0;
  errno = EINVAL;
  return -1;
}

extern "C" int pthread_setaffinity_np(pthread_t thread, std::size_t bytes,
                                      const cpu_set_t* mask) noexcept {
  using namespace filch::test;
  kernel* const fake = pretended;
  if (fake == nullptr) {
    return real<int(pthread_t, std::size_t, const cpu_set_t*)>("pthread_setaffinity_np")(
        thread, bytes, mask);
  }
  const std::lock_guard lock(fake->mutex);
  if (fake->refuses) return EPERM;
  fake->masks[thread] = list_of(bytes, mask);
  return 0;
}

extern "C" int sched_getcpu() noexcept {
  using namespace filch::test;
  return pretended != nullptr ? pretended_cpu : real<int()>("sched_getcpu")();
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

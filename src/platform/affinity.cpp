#include "platform/affinity.hpp"

#include <pthread.h>
#include <sched.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "platform/modules.hpp"
#include "platform/platform.hpp"
#include "platform/sandbox.hpp"

namespace filch::detail::platform {
namespace {

class cpu_mask {
 public:
  // The kernel refuses a mask shorter than its own, and is built for at most this many CPUs.
  static constexpr std::size_t capacity = 8192;

  static std::optional<cpu_mask> of_thread(pid_t thread) noexcept {
    cpu_mask mask;
    if (sched_getaffinity(thread, bytes, mask.sets_.data()) != 0) return std::nullopt;
    return mask;
  }
  static std::optional<cpu_mask> of_this_thread() noexcept { return of_thread(0); }

  static cpu_mask of_list(std::span<const std::size_t> cpus) noexcept {
    cpu_mask mask;
    for (const std::size_t cpu : cpus) CPU_SET_S(cpu, bytes, mask.sets_.data());
    return mask;
  }

  static cpu_mask of_range(std::size_t begin, std::size_t end) noexcept {
    cpu_mask mask;
    for (std::size_t cpu = begin; cpu < end; ++cpu) CPU_SET_S(cpu, bytes, mask.sets_.data());
    return mask;
  }

  [[nodiscard]] std::size_t size() const noexcept {
    return static_cast<std::size_t>(CPU_COUNT_S(bytes, sets_.data()));
  }

  [[nodiscard]] bool has(std::size_t cpu) const noexcept {
    return CPU_ISSET_S(cpu, bytes, sets_.data());
  }

  [[nodiscard]] cpu_mask without(std::size_t cpu) const noexcept {
    cpu_mask rest = *this;
    CPU_CLR_S(cpu, bytes, rest.sets_.data());
    return rest;
  }

  void add(const cpu_mask& other) noexcept {
    CPU_OR_S(bytes, sets_.data(), sets_.data(), other.sets_.data());
  }

  bool apply_to(pthread_t thread) const noexcept {
    return pthread_setaffinity_np(thread, bytes, sets_.data()) == 0;
  }

 private:
  using sets = std::array<cpu_set_t, capacity / CPU_SETSIZE>;
  static constexpr std::size_t bytes = sizeof(sets);
  sets sets_{};
};

// It asks where it is, since a sandbox may report success and do nothing.
bool visit(std::size_t cpu) noexcept {
  return cpu_mask::of_range(cpu, cpu + 1).apply_to(pthread_self()) &&
         sched_getcpu() == static_cast<int>(cpu);
}

// Narrowing the affinity moves a thread at once; widening it again leaves the thread where it is.
bool apply_away_from(int cpu, const cpu_mask& mask, pthread_t thread) noexcept {
  if (cpu >= 0 && mask.size() >= 2) mask.without(static_cast<std::size_t>(cpu)).apply_to(thread);
  return mask.apply_to(thread);
}

bool is_openmp_told_to_bind() noexcept {
  if (const char* const bind = std::getenv("OMP_PROC_BIND")) return strcasecmp(bind, "false") != 0;
  return std::ranges::any_of(std::array{"OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"},
                             [](const char* name) { return std::getenv(name) != nullptr; });
}

// It is empty in a static constructor that runs before this line.
const std::optional<cpu_mask> mask_at_load = cpu_mask::of_this_thread();

// An OpenMP runtime that binds its threads pins the main thread too, and does not mean by that to
// confine the process. LLVM's does it at the first region. GCC's does it before filch is loaded.
void add_cpus_that_openmp_took(cpu_mask& mask) {
  if (!is_openmp_told_to_bind()) return;
  if (mask_at_load) mask.add(*mask_at_load);
  mask.add(cpu_mask::of_list(libgomp_places()));
}

}  // namespace

// Linux has a mask for each thread and none for the process. The main thread's is the one that
// `taskset` shows, and with this thread's added, neither confines a pool by being pinned.
std::vector<std::size_t> allowed_cpus() {
  auto mask = cpu_mask::of_this_thread();
  if (!mask) return {};
  if (const auto main = cpu_mask::of_thread(getpid())) mask->add(*main);
  add_cpus_that_openmp_took(*mask);
  std::vector<std::size_t> cpus(mask->size());
  for (std::size_t cpu = 0, found = 0; found < cpus.size(); ++cpu) {
    if (mask->has(cpu)) cpus[found++] = cpu;
  }
  return cpus;
}

// The kernel tends to queue a new thread behind its creator for milliseconds.
bool confine_thread(thread_handle thread, std::span<const std::size_t> cpus) noexcept {
  return !cpus.empty() && may_make_optional_calls() &&
         apply_away_from(current_cpu(), cpu_mask::of_list(cpus), std::bit_cast<pthread_t>(thread));
}

bool can_confine_threads() noexcept {
  const auto own = cpu_mask::of_this_thread();
  return own && may_make_optional_calls() && own->apply_to(pthread_self());
}

void leave_cpu(int cpu) noexcept {
  const auto own = cpu_mask::of_this_thread();
  if (own && own->size() >= 2 && may_make_optional_calls())
    apply_away_from(cpu, *own, pthread_self());
}

// Other threads may have other masks. Asking for every CPU finds all that they could be on: the
// kernel keeps those that are online and in the cpuset.
bool visit_every_cpu() noexcept {
  const auto own = cpu_mask::of_this_thread();
  if (!own || !cpu_mask::of_range(0, cpu_mask::capacity).apply_to(pthread_self())) return false;
  const auto all = cpu_mask::of_this_thread();
  bool visited = all.has_value();
  for (std::size_t cpu = 0; visited && cpu < cpu_mask::capacity; ++cpu) {
    if (all->has(cpu)) visited = visit(cpu);
  }
  own->apply_to(pthread_self());
  return visited;
}

}  // namespace filch::detail::platform

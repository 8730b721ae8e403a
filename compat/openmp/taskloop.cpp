// `taskloop`: a loop cut into tasks.
#include <array>

#include "reductions.hpp"
#include "tasks.hpp"

namespace filch::openmp {
namespace {

constexpr std::uint64_t tasks_per_member = 4;  // where the program leaves the choice
// A recording of one member must show what more could do.
constexpr std::uint64_t tasks_if_recorded = 256;

// How the data of a task begins.
template <class T>
struct head {
  std::array<T, 2> bounds;
  std::uintptr_t* reductions;  // only with `task_flag::reduction`
};

// `amount` is a number of tasks, or with `task_flag::grainsize` the iterations in each.
template <class T>
void run_taskloop(task_request request, unsigned flags, std::uint64_t amount, int priority,
                  iteration_space space) noexcept {
  member& me = self();
  const auto has = [flags](unsigned flag) { return (flags & flag) != 0; };
  request.may_defer = has(task_flag::may_defer);
  request.is_final = has(task_flag::final);
  request.priority = allowed_priority(me, priority);
  if (!has(task_flag::nogroup)) begin_taskgroup(me);
  if (has(task_flag::reduction)) {
    me.current->group->reductions = static_cast<head<T>*>(request.data)->reductions;
    allocate_reductions(me.current->group->reductions, me.home.plan.size);
  }

  const bool by_grain = has(task_flag::grainsize) && amount != 0;
  const std::size_t size = me.home.plan.size;
  const std::uint64_t alone = me.phase != nullptr ? tasks_if_recorded : 1;
  const std::uint64_t by_default = size > 1 ? size * tasks_per_member : alone;
  const std::uint64_t wanted = by_grain ? space.count / amount : amount != 0 ? amount : by_default;
  const even_split parts(space.count, std::max<std::uint64_t>(std::min(wanted, space.count), 1));
  for (std::uint64_t part = 1, begin = 0, end = 0; begin < space.count; ++part, begin = end) {
    end = by_grain && has(task_flag::strict) ? begin + std::min(amount, space.count - begin)
                                             : parts.begin_of(part);
    const std::array bounds{static_cast<T>(space.value_at(begin)),
                            static_cast<T>(space.value_at(end))};
    request.head = std::as_bytes(std::span(bounds));
    spawn(me, request);
  }
  if (!has(task_flag::nogroup)) end_taskgroup(me);
}

task_request request_of(outlined code, void* data, void (*copy)(void*, void*), long bytes,
                        long alignment) noexcept {
  return {code, data, copy, static_cast<std::size_t>(bytes), static_cast<std::size_t>(alignment)};
}

}  // namespace

FILCH_ENTRY void GOMP_taskloop(outlined code, void* data, void (*copy)(void*, void*), long bytes,
                               long alignment, unsigned flags, unsigned long amount, int priority,
                               long from, long to, long step) noexcept {
  run_taskloop<long>(request_of(code, data, copy, bytes, alignment), flags, amount, priority,
                     iteration_space::of(from, to, step));
}

FILCH_ENTRY void GOMP_taskloop_ull(outlined code, void* data, void (*copy)(void*, void*),
                                   long bytes, long alignment, unsigned flags, unsigned long amount,
                                   int priority, unsigned long long from, unsigned long long to,
                                   unsigned long long step) noexcept {
  run_taskloop<unsigned long long>(
      request_of(code, data, copy, bytes, alignment), flags, amount, priority,
      iteration_space::of(from, to, step, (flags & task_flag::rises) != 0));
}

}  // namespace filch::openmp

// The entry points for `for`, `sections` and `scope`. GCC has one for each schedule, for `long` and
// for `unsigned long long`, and they all come down to `begin_loop` and `next_chunk`.
#include "region.hpp"
#include "workshare.hpp"

namespace filch::openmp {
namespace {

using ull = unsigned long long;

constexpr unsigned fixed = sched::fixed;
constexpr unsigned dynamic = sched::dynamic | sched::monotonic;
constexpr unsigned guided = sched::guided;
constexpr unsigned runtime = loop_spec::runtime | sched::monotonic;

// Where a schedule is an argument, `auto` stands for a `runtime` that need not be monotonic.
unsigned schedule_from(long argument) noexcept {
  const auto schedule = static_cast<unsigned>(argument);
  if ((schedule & ~sched::monotonic) == loop_spec::runtime) return runtime;
  return schedule == sched::automatic ? loop_spec::runtime : schedule;
}

template <class T>
loop_spec spec_of(iteration_space space, unsigned schedule, T chunk, bool is_ordered) noexcept {
  return {space, schedule, chunk > 0 ? static_cast<std::uint64_t>(chunk) : 0, is_ordered};
}

template <class T>
bool next(T* first, T* last) noexcept {
  member& me = self();
  if (!next_chunk(me)) return false;
  *first = static_cast<T>(me.loop.space.value_at(me.loop.begin));
  *last = static_cast<T>(me.loop.space.value_at(me.loop.end));
  return true;
}

// With no `first`, the compiler deals the iterations itself and wants only the extras.
template <class T>
bool start(const loop_spec& spec, T* first, T* last, const workshare_extras& extras = {}) noexcept {
  begin_loop(self(), spec, extras);
  return first == nullptr || next(first, last);
}

template <class T>
bool start_doacross(unsigned depth, const T* counts, unsigned schedule, T chunk, T* first, T* last,
                    workshare_extras extras = {}) noexcept {
  const std::vector<std::uint64_t> extents(counts, counts + depth);
  std::uint64_t all = 1;
  const bool is_empty = std::ranges::find(extents, 0) != extents.end();
  for (const std::uint64_t each : extents) {
    if (__builtin_mul_overflow(all, each, &all) && !is_empty) {
      stop("a doacross loop with 2^64 iterations or more is not supported");
    }
  }
  extras.extents = extents;
  return start(spec_of(iteration_space::of<T>(0, counts[0], 1, true), schedule, chunk, false),
               first, last, extras);
}

// Sections are numbered from 1, and 0 says that none is left.
loop_spec sections(unsigned count) noexcept { return {{1, count + 1ULL, 1, count}, dynamic, 1}; }

unsigned next_section() noexcept {
  unsigned first = 0, last = 0;
  return next(&first, &last) ? first : 0;
}

}  // namespace

// ---- The families of entry points. The `runtime` schedules take no chunk, so `WITH` or `WITHOUT`
// decides whether the text that it is given stands in the function.

#define WITH(...) __VA_ARGS__
#define WITHOUT(...)

#define LOOP(name, schedule, is_ordered, CHUNK)                                                    \
  FILCH_ENTRY bool GOMP_loop_##name##_start(                                                       \
      long from, long to, long step, CHUNK(long chunk, ) long* first, long* last) noexcept {       \
    const auto space = iteration_space::of(from, to, step);                                        \
    return start(spec_of(space, schedule, CHUNK(chunk +) 0L, is_ordered), first, last);            \
  }                                                                                                \
  FILCH_ENTRY bool GOMP_loop_ull_##name##_start(                                                   \
      bool rises, ull from, ull to, ull step, CHUNK(ull chunk, ) ull* first, ull* last) noexcept { \
    const auto space = iteration_space::of(from, to, step, rises);                                 \
    return start(spec_of(space, schedule, CHUNK(chunk +) 0ULL, is_ordered), first, last);          \
  }                                                                                                \
  FILCH_ENTRY bool GOMP_loop_##name##_next(long* first, long* last) noexcept {                     \
    return next(first, last);                                                                      \
  }                                                                                                \
  FILCH_ENTRY bool GOMP_loop_ull_##name##_next(ull* first, ull* last) noexcept {                   \
    return next(first, last);                                                                      \
  }

#define UNORDERED_LOOP(name, schedule, CHUNK)                                               \
  LOOP(name, schedule, false, CHUNK)                                                        \
  FILCH_ENTRY void GOMP_parallel_loop_##name(outlined code, void* data, unsigned threads,   \
                                             long from, long to, long step,                 \
                                             CHUNK(long chunk, ) unsigned flags) noexcept { \
    const auto space = iteration_space::of(from, to, step);                                 \
    run_parallel(                                                                           \
        {code, data, threads, flags, spec_of(space, schedule, CHUNK(chunk +) 0L, false)});  \
  }

#define EVERY_LOOP(name, schedule, CHUNK)                                                         \
  UNORDERED_LOOP(name, schedule, CHUNK)                                                           \
  LOOP(ordered_##name, schedule, true, CHUNK)                                                     \
  FILCH_ENTRY void GOMP_parallel_loop_##name##_start(outlined code, void* data, unsigned threads, \
                                                     long from, long to,                          \
                                                     long step CHUNK(, long chunk)) noexcept {    \
    const auto space = iteration_space::of(from, to, step);                                       \
    begin_parallel({code, data, threads, 0, spec_of(space, schedule, CHUNK(chunk +) 0L, false)}); \
  }                                                                                               \
  FILCH_ENTRY bool GOMP_loop_doacross_##name##_start(                                             \
      unsigned depth, const long* counts, CHUNK(long chunk, ) long* first, long* last) noexcept { \
    return start_doacross(depth, counts, schedule, CHUNK(chunk +) 0L, first, last);               \
  }                                                                                               \
  FILCH_ENTRY bool GOMP_loop_ull_doacross_##name##_start(                                         \
      unsigned depth, const ull* counts, CHUNK(ull chunk, ) ull* first, ull* last) noexcept {     \
    return start_doacross(depth, counts, schedule, CHUNK(chunk +) 0ULL, first, last);             \
  }

EVERY_LOOP(static, fixed, WITH)
EVERY_LOOP(dynamic, dynamic, WITH)
EVERY_LOOP(guided, guided, WITH)
EVERY_LOOP(runtime, runtime, WITHOUT)
UNORDERED_LOOP(nonmonotonic_dynamic, sched::dynamic, WITH)
UNORDERED_LOOP(nonmonotonic_guided, guided, WITH)
UNORDERED_LOOP(nonmonotonic_runtime, loop_spec::runtime, WITHOUT)
UNORDERED_LOOP(maybe_nonmonotonic_runtime, loop_spec::runtime, WITHOUT)

// ---- The forms that take the schedule as an argument, for loops with extras.

#define LOOP_WITH_EXTRAS(name, is_ordered)                                                     \
  FILCH_ENTRY bool GOMP_loop_##name(long from, long to, long step, long schedule, long chunk,  \
                                    long* first, long* last, std::uintptr_t* reductions,       \
                                    void** scratch) noexcept {                                 \
    const auto space = iteration_space::of(from, to, step);                                    \
    return start(spec_of(space, schedule_from(schedule), chunk, is_ordered), first, last,      \
                 {reductions, scratch});                                                       \
  }                                                                                            \
  FILCH_ENTRY bool GOMP_loop_ull_##name(bool rises, ull from, ull to, ull step, long schedule, \
                                        ull chunk, ull* first, ull* last,                      \
                                        std::uintptr_t* reductions, void** scratch) noexcept { \
    const auto space = iteration_space::of(from, to, step, rises);                             \
    return start(spec_of(space, schedule_from(schedule), chunk, is_ordered), first, last,      \
                 {reductions, scratch});                                                       \
  }

LOOP_WITH_EXTRAS(start, false)
LOOP_WITH_EXTRAS(ordered_start, true)

FILCH_ENTRY bool GOMP_loop_doacross_start(unsigned depth, const long* counts, long schedule,
                                          long chunk, long* first, long* last,
                                          std::uintptr_t* reductions, void** scratch) noexcept {
  return start_doacross(depth, counts, schedule_from(schedule), chunk, first, last,
                        {reductions, scratch});
}

FILCH_ENTRY bool GOMP_loop_ull_doacross_start(unsigned depth, const ull* counts, long schedule,
                                              ull chunk, ull* first, ull* last,
                                              std::uintptr_t* reductions, void** scratch) noexcept {
  return start_doacross(depth, counts, schedule_from(schedule), chunk, first, last,
                        {reductions, scratch});
}

// A member leaves its workshare when it begins the next, so an end is a barrier or nothing.
FILCH_ENTRY void GOMP_loop_end() noexcept { meet(self(), FILCH_CALLER()); }
FILCH_ENTRY bool GOMP_loop_end_cancel() noexcept { return !meet(self(), FILCH_CALLER()); }
FILCH_ENTRY void GOMP_loop_end_nowait() noexcept {}

// ---- Sections and scopes.

FILCH_ENTRY unsigned GOMP_sections2_start(unsigned count, std::uintptr_t* reductions,
                                          void** scratch) noexcept {
  begin_loop(self(), sections(count), {reductions, scratch});
  return next_section();
}
FILCH_ENTRY unsigned GOMP_sections_start(unsigned count) noexcept {
  return GOMP_sections2_start(count, nullptr, nullptr);
}
FILCH_ENTRY unsigned GOMP_sections_next() noexcept { return next_section(); }

FILCH_ENTRY void GOMP_sections_end() noexcept { meet(self(), FILCH_CALLER()); }
FILCH_ENTRY bool GOMP_sections_end_cancel() noexcept { return !meet(self(), FILCH_CALLER()); }
FILCH_ENTRY void GOMP_sections_end_nowait() noexcept {}

FILCH_ENTRY void GOMP_parallel_sections(outlined code, void* data, unsigned threads, unsigned count,
                                        unsigned flags) noexcept {
  run_parallel({code, data, threads, flags, sections(count)});
}
FILCH_ENTRY void GOMP_parallel_sections_start(outlined code, void* data, unsigned threads,
                                              unsigned count) noexcept {
  begin_parallel({code, data, threads, 0, sections(count)});
}

FILCH_ENTRY void GOMP_scope_start(std::uintptr_t* reductions) noexcept {
  begin_loop(self(), sections(0), {reductions});
}

}  // namespace filch::openmp

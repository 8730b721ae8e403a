// The entry points for `parallel`, `barrier`, `single` and `cancel`.
#include "phases.hpp"
#include "region.hpp"
#include "tasks.hpp"

namespace filch::openmp {
namespace {

// The construct that `cancel` names.
constexpr int of_loop = 2, of_sections = 4, of_taskgroup = 8;

// Nothing marks the end of a `single`. A recording takes it to last until the next construct.
bool is_first_at_single(member& me, const void* caller) noexcept {
  std::atomic<std::uint64_t>& begun = me.home.singles;
  std::uint64_t before = me.singles++;
  const bool is_first =
      begun.load(relaxed) == before && begun.compare_exchange_strong(before, me.singles, relaxed);
  if (is_first && me.phase != nullptr) {
    trace::note_part(*me.phase, trace::loop_kind::single, at_address(caller), 0, 1);
  }
  return is_first;
}

}  // namespace

FILCH_ENTRY void GOMP_parallel(outlined code, void* data, unsigned threads,
                               unsigned flags) noexcept {
  run_parallel({code, data, threads, flags});
}

// The variables begin with a pointer to the reductions.
FILCH_ENTRY unsigned GOMP_parallel_reductions(outlined code, void* data, unsigned threads,
                                              unsigned flags) noexcept {
  std::uintptr_t* const reductions = *static_cast<std::uintptr_t**>(data);
  return static_cast<unsigned>(run_parallel({code, data, threads, flags, {}, reductions}));
}

// Before version 4.9, GCC calls member 0's part itself, between these two.
FILCH_ENTRY void GOMP_parallel_start(outlined code, void* data, unsigned threads) noexcept {
  begin_parallel({code, data, threads});
}
FILCH_ENTRY void GOMP_parallel_end() noexcept { end_region(); }

FILCH_ENTRY void GOMP_barrier() noexcept { meet(self(), FILCH_CALLER()); }
FILCH_ENTRY bool GOMP_barrier_cancel() noexcept { return !meet(self(), FILCH_CALLER()); }

FILCH_ENTRY bool GOMP_single_start() noexcept { return is_first_at_single(self(), FILCH_CALLER()); }

// The compiler adds a barrier after the copying, so one pointer serves every construct.
FILCH_ENTRY void* GOMP_single_copy_start() noexcept {
  member& me = self();
  return is_first_at_single(me, FILCH_CALLER()) || !meet(me, FILCH_CALLER()) ? nullptr
                                                                             : me.home.copied;
}

FILCH_ENTRY void GOMP_single_copy_end(void* data) noexcept {
  member& me = self();
  me.home.copied = data;
  meet(me, FILCH_CALLER());
}

// A loop that may be cancelled ends with a barrier, so the number of that barrier names it.
FILCH_ENTRY bool GOMP_cancellation_point(int construct) noexcept {
  const member& me = self();
  if (!me.home.process.may_cancel) return false;
  if ((construct & (of_loop | of_sections)) != 0) {
    return me.home.loop_cancelled_before.load(relaxed) == me.barriers + 1;
  }
  if ((construct & of_taskgroup) != 0) return is_cancelled(me.home, *me.current->group);
  return me.home.is_cancelled.load(acquire);
}

FILCH_ENTRY bool GOMP_cancel(int construct, bool condition) noexcept {
  member& me = self();
  region& all = me.home;
  if (!all.process.may_cancel || !condition) return GOMP_cancellation_point(construct);
  if ((construct & (of_loop | of_sections)) != 0) {
    // Outside any region the compiler may leave the barrier out, and there is nobody to tell.
    if (all.plan.size > 1) all.loop_cancelled_before.store(me.barriers + 1, relaxed);
  } else if ((construct & of_taskgroup) != 0) {
    cancel(*me.current->group);
  } else {
    all.is_cancelled.store(true, release);
    notify_all(all.meeting->key());
    for (const auto& each : all.members) notify_all(each.get());  // for doacross waits
  }
  return true;
}

}  // namespace filch::openmp

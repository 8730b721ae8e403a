#include "phases.hpp"

namespace filch::openmp {
namespace {

// Members have all left a phase before the leader plans the one after the next.
trace::loop_call& next_phase(const member& me) noexcept {
  auto& [even, odd] = me.home.phases;
  return me.phase == &even ? odd : even;
}

}  // namespace

void begin_first_phase(region& all, std::size_t limit) noexcept {
  trace::loop_call& first = all.phases[0];
  first = {.name = {trace::kind::loop, {}, at_address(all.plan.code)},
           .schedule = trace::loop_kind::region,
           .items = all.plan.size * trace::region_items,
           .max_threads = limit};
  trace::plan_loop(first);
  trace::note_loop(first);
}

void resume_part(const member& me) noexcept {
  trace::note_chunk(*me.phase, me.index * trace::region_items, trace::region_items);
}

void leave_phase(const member& me, const void* barrier) noexcept {
  trace::rename_region(at_address(barrier));
  trace::end_chunk();
  if (me.index != 0) return;
  trace::loop_call& next = next_phase(me) = *me.phase;
  next.name.where = at_address(barrier);
  trace::plan_loop(next);
}

void enter_next_phase(member& me) noexcept {
  me.phase = &next_phase(me);
  if (me.index == 0) {
    trace::note_if_on(trace::step::end_loop, {});
    trace::note_loop(*me.phase);
  }
  resume_part(me);
}

void leave_last_phase(const member& me) noexcept {
  trace::rename_region(at_address(me.home.plan.code));
  trace::end_chunk();
}

void note_dealing(const member& me, loop_cursor::dealing how, bool has_chunk) noexcept {
  using enum loop_cursor::dealing;
  if (how == slices || how == in_turn) return;  // a static loop stays in the member's part
  if (!has_chunk) return resume_part(me);
  const loop_cursor& loop = me.loop;
  trace::note_part(*me.phase, trace::loop_kind::dynamic, at_address(me.home.plan.code),
                   loop.begin / loop.chunk, divide_up(loop.end - loop.begin, loop.chunk));
}

}  // namespace filch::openmp

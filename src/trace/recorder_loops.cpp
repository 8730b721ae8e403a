// The recorder's part for loops and their chunks.
#include <algorithm>
#include <bit>

#include "filch/pool.hpp"
#include "platform/platform.hpp"
#include "trace/recorder.hpp"

namespace filch::detail::trace {

// A site's 1st, 2nd, 4th, 8th ... calls are listed even when brief. They show how the cost of the
// summed ones is spread over their items.
void recorder::plan_loop(loop_call& call) {
  site& place = at(buffer_.log.sites, buffer_.intern(call.name));
  call.key = key(this, ++loops_).bits;
  call.listed = place.was_long ? loop_call::listing::coarsely : loop_call::listing::if_long;
  if (std::has_single_bit(++place.loops_begun) || !is_summing()) {
    call.listed = loop_call::listing::finely;
    call.planned_at = platform::now();
  }
}

void recorder::note_loop(const loop_call& call) {
  advance(platform::now());
  const auto most = std::min<std::uint64_t>(call.max_threads, max_pool_size);
  frame& loop = push({.what = step::begin_loop,
                      .schedule = call.schedule,
                      .max_threads = static_cast<std::uint16_t>(most),
                      .site = buffer_.intern(call.name),
                      .subject = call.key,
                      .first = call.items,
                      .second = call.grain},
                     false);
  loop.is_wanted = call.listed != loop_call::listing::if_long;
}

void recorder::end_loop() {
  end_chunk();
  const frame* const loop = find_top(step::begin_loop);
  if (loop == nullptr) return;
  at(buffer_.log.sites, loop->begin.site).was_long = is_long(loop->at.time);
  if (!can_sum_top()) {
    write_now({.what = step::end_loop, .site = loop->site});
    return pop();
  }
  const nanoseconds span =
      std::min(loop->longest_grain + limits::loop_burden, now_.work() - loop->at.work());
  now_.saved += now_.span() - loop->at.span() - span;
  sum_call(*loop, true);
  pop();
  cut_if_due();
}

// Takes the items since the last look at the clock to cost the same.
void recorder::time_grains(frame& chunk) const noexcept {
  const std::uint64_t items = chunk.begin.second - chunk.items_timed;
  const std::uint64_t grains = items == 0 ? 1 : (items - 1) / chunk.grain + 1;
  const auto span =
      static_cast<std::uint64_t>(std::max<nanoseconds>(now_.span() - chunk.timed_at, 0));
  chunk.longest_grain = std::max(chunk.longest_grain, static_cast<nanoseconds>(span / grains));
  chunk.items_timed = chunk.begin.second;
  chunk.timed_at = now_.span();
}

void recorder::end_chunk() {
  frame* const chunk = find_top(step::begin_chunk);
  if (chunk == nullptr) return;
  time_grains(*chunk);
  const nanoseconds longest = chunk->longest_grain;
  if (!can_sum_top()) {
    const bool is_whole = listed_ < frames_.size();  // no event lies in it
    write_now(
        {.what = step::end_chunk, .first = is_whole ? static_cast<std::uint64_t>(longest) : 0});
    return pop();
  }
  now_.saved += now_.span() - chunk->at.span();
  sum_call(*chunk, false);
  pop();
  const bool is_caller = !frames_.empty() && frames_.back().is(step::begin_loop);
  nanoseconds& known = is_caller ? frames_.back().longest_grain : notes_.longest_piece;
  known = std::max(known, longest);
  cut_if_due();
}

void recorder::note_chunk(const loop_call& call, loop_kind part, const label& name,
                          std::uint64_t first, std::uint64_t items) {
  const nanoseconds last_look = now_.time;
  advance(platform::now());
  frame* const open = listed_ < frames_.size() ? &frames_.back() : nullptr;
  const bool goes_on = open != nullptr && open->is(step::begin_chunk) &&
                       open->begin.subject == call.key && open->begin.schedule == part;
  if (goes_on && part == loop_kind::region) return;  // a member has one part, however often told
  const bool is_quick = now_.time - last_look < limits::listed_chunk / 16;
  chunks_granted_ = goes_on && is_quick && part != loop_kind::single
                        ? std::min(2 * chunks_granted_ + 1, limits::untimed_chunks)
                        : 0;

  nanoseconds merged = is_summing() ? resolution(now_.time) : limits::listed_chunk;
  if (call.listed == loop_call::listing::finely) {
    merged = std::clamp((now_.time - call.planned_at) / 16, limits::listed_chunk, merged);
  }
  if (goes_on && now_.time - open->at.time < merged) {
    time_grains(*open);
    open->begin.second += items;
  } else {
    end_chunk();
    frame& chunk = push({.what = step::begin_chunk,
                         .schedule = part,
                         .site = buffer_.intern(name),
                         .subject = call.key,
                         .first = first,
                         .second = items},
                        true);
    chunk.is_wanted = call.listed != loop_call::listing::if_long || call.key == listed_call_;
    chunk.grain = call.grain;
    chunk.timed_at = now_.span();
  }
  passing_chunks = {.call = call.key, .part = part, .left = chunks_granted_};
}

void recorder::rename_region(source_line where) {
  const row renamed = buffer_.intern({kind::loop, {}, where});
  for (std::size_t count = frames_.size(); count != 0; --count) {
    frame& each = frames_[count - 1];
    if (each.begin.schedule == loop_kind::region) each.site = renamed;
    if (!each.is(step::begin_chunk) && !each.is(step::begin_zone)) return;
  }
}

}  // namespace filch::detail::trace

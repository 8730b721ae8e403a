#include "workshare.hpp"

#include <bit>

#include "phases.hpp"
#include "tasks.hpp"

namespace filch::openmp {
namespace {

using dealing = loop_cursor::dealing;

// A member takes at most this many chunks at once, and only if that leaves it this many batches.
constexpr std::uint64_t largest_batch = 64, batches_per_member = 32;

loop_cursor cursor_for(loop_spec spec, const member& me, bool is_doacross) noexcept {
  if ((spec.schedule & ~sched::monotonic) == loop_spec::runtime) {
    spec.schedule |= me.current->icv.schedule;
    spec.chunk = static_cast<std::uint64_t>(me.current->icv.chunk);
  }
  const unsigned kind = spec.schedule & ~sched::monotonic;
  const std::size_t size = me.home.plan.size;
  loop_cursor loop{.space = spec.space, .is_ordered = spec.is_ordered || is_doacross};
  if (kind == sched::automatic || (kind == sched::fixed && spec.chunk == 0)) {
    loop.how = dealing::slices;
    return loop;
  }
  loop.chunk = std::max<std::uint64_t>(spec.chunk, 1);
  loop.chunks = divide_up(spec.space.count, loop.chunk);
  loop.batch = std::bit_floor(std::min(loop.chunks / size / batches_per_member, largest_batch));
  if (kind == sched::fixed || is_doacross) {  // whose waiters must know who has each iteration
    loop.how = dealing::in_turn;
    loop.next = me.index;
  } else if (kind == sched::guided) {
    loop.how = dealing::guided;
  } else if (spec.schedule == sched::dynamic && !spec.is_ordered && loop.batch > 1 && size > 1) {
    loop.how = dealing::batched;
    loop.next = size;
  } else {
    loop.how = dealing::dynamic;
  }
  return loop;
}

std::unique_ptr<workshare> make_workshare(const member& me, const workshare_extras& extras) {
  auto fresh = std::make_unique<workshare>();
  const std::size_t size = me.home.plan.size;
  if (me.loop.how == dealing::batched || !extras.extents.empty()) {
    fresh->members = std::vector<workshare::progress>(size);
  }
  fresh->extents.assign(extras.extents.begin(), extras.extents.end());
  if (extras.scratch != nullptr) {
    fresh->scratch.resize(reinterpret_cast<std::uintptr_t>(*extras.scratch));
  }
  if (extras.reductions != nullptr) {
    fresh->reductions = std::make_shared<reduction_storage>(extras.reductions, size);
  }
  return fresh;
}

// Members that come at once may each make one. The first to link its own wins.
void join_next_workshare(member& me, const workshare_extras& extras) {
  workshare* const last = me.share;
  std::atomic<workshare*>& link = last != nullptr ? last->next : me.home.oldest_share;
  me.share = link.load(acquire);
  if (me.share == nullptr) {
    auto fresh = make_workshare(me, extras);
    if (link.compare_exchange_strong(me.share, fresh.get(), acq_rel)) me.share = fresh.release();
  }
  if (last != nullptr && last->departed.fetch_add(1, acq_rel) + 1 == me.home.plan.size) {
    me.home.oldest_share.store(me.share, relaxed);
    delete last;
  }
}

bool take_chunk(loop_cursor& loop, std::uint64_t number) noexcept {
  if (number >= loop.chunks) return false;
  loop.begin = number * loop.chunk;
  loop.end = loop.begin + std::min(loop.chunk, loop.space.count - loop.begin);
  return true;
}

bool take_guided(loop_cursor& loop, std::atomic<std::uint64_t>& dealt, std::size_t size) noexcept {
  loop.begin = dealt.load(relaxed);
  do {
    const std::uint64_t left = loop.space.count - loop.begin;
    if (left == 0) return false;
    loop.end = loop.begin + std::min(std::max(divide_up(left, size), loop.chunk), left);
  } while (!dealt.compare_exchange_weak(loop.begin, loop.end, relaxed));
  return true;
}

// ---- Batches spare a long dynamic loop the shared counter. A member's word holds the next chunk
// of its batch, or a multiple of the batch if none is left. Once the counter has run out, members
// take from each other's batches, so the loop ends as evenly as if there had been none.

bool take_from_batch(loop_cursor& loop, std::atomic<std::uint64_t>& word) noexcept {
  std::uint64_t number = word.load(relaxed);
  while ((number & (loop.batch - 1)) != 0 && number < loop.chunks - 1) {
    if (word.compare_exchange_weak(number, number + 1, relaxed)) return take_chunk(loop, number);
  }
  return false;
}

// The last chunk is in no batch. `lastprivate` needs whoever runs it to run no other afterwards.
bool take_batched(member& me) noexcept {
  loop_cursor& loop = me.loop;
  workshare& shared = *me.share;
  const std::size_t size = me.home.plan.size;
  if (loop.next == size) {
    std::atomic<std::uint64_t>& own = shared.members[me.index].word;
    if (take_from_batch(loop, own)) return true;
    if (const auto first = shared.dealt.fetch_add(loop.batch, relaxed); first < loop.chunks - 1) {
      own.store(first + 1, relaxed);
      return take_chunk(loop, first);
    }
    --loop.next;
  }
  for (; loop.next != 0; --loop.next) {
    if (take_from_batch(loop, shared.members[(me.index + loop.next) % size].word)) return true;
  }
  loop.how = dealing::over;
  return !shared.is_last_chunk_taken.exchange(true, relaxed) && take_chunk(loop, loop.chunks - 1);
}

bool deal(member& me) noexcept {
  loop_cursor& loop = me.loop;
  const std::size_t size = me.home.plan.size;
  switch (loop.how) {
    case dealing::slices: {
      const even_split slices(loop.space.count, size);
      loop.how = dealing::over;
      loop.begin = slices.begin_of(me.index);
      loop.end = slices.begin_of(me.index + 1);
      return loop.begin != loop.end;
    }
    case dealing::in_turn:
      return take_chunk(loop, std::exchange(loop.next, loop.next + size));
    case dealing::dynamic:
      return take_chunk(loop, me.share->dealt.fetch_add(1, relaxed));
    case dealing::batched:
      return take_batched(me);
    case dealing::guided:
      return take_guided(loop, me.share->dealt, size);
    case dealing::over:
      break;
  }
  return false;
}

}  // namespace

void begin_loop(member& me, loop_spec spec, const workshare_extras& extras) noexcept {
  me.loop = cursor_for(spec, me, !extras.extents.empty());
  join_next_workshare(me, extras);
  if (extras.scratch != nullptr) *extras.scratch = me.share->scratch.data();
  if (extras.reductions != nullptr) {
    taskgroup& group = begin_taskgroup(me);
    group.shared_reductions = me.share->reductions;
    group.reductions = extras.reductions;
    me.share->reductions->lend_to(extras.reductions);
  }
}

bool next_chunk(member& me) noexcept {
  if (!me.loop.is_ordered && me.phase == nullptr) return deal(me);
  leave_chunk(me);
  const dealing how = me.loop.how;
  const bool has_chunk = deal(me);
  me.loop.owes_turn = has_chunk && me.loop.is_ordered;
  if (me.phase != nullptr) note_dealing(me, how, has_chunk);
  return has_chunk;
}

void free_workshares(region& all) noexcept {
  for (workshare* each = all.oldest_share.load(relaxed); each != nullptr;) {
    all.oldest_share.store(nullptr, relaxed);
    delete std::exchange(each, each->next.load(relaxed));
  }
}

}  // namespace filch::openmp

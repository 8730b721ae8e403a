// Loops whose iterations wait for earlier ones: `ordered`, and doacross.
#include <cstdarg>

#include "phases.hpp"
#include "workshare.hpp"

namespace filch::openmp {
namespace {

// ---- Ordered. Chunks take turns, and each sleeps on a key of its own.

const void* key_of_turn(const workshare& shared, std::uint64_t iteration) noexcept {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a key is never read
  return reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(&shared) + iteration);
}

void wait_for_turn(const member& me) noexcept {
  const workshare& shared = *me.share;
  wait_until(key_of_turn(shared, me.loop.begin),
             [&] { return shared.turn.load(acquire) == me.loop.begin; });
}

// ---- Doacross. Iterations of the whole nest are numbered in order. A member goes through its own
// in that order, so one word says which it has done: all that are below it.

template <class Next>
std::uint64_t number_of(const workshare& shared, std::uint64_t outermost, Next next) noexcept {
  std::uint64_t number = outermost;
  for (std::size_t i = 1; i < shared.extents.size(); ++i) {
    number = number * shared.extents[i] + static_cast<std::uint64_t>(next());
  }
  return number;
}

void note_done_below(const member& me, std::uint64_t number) noexcept {
  me.share->members[me.index].word.store(number, release);
  notify_all(&me);
}

template <class T>
void post(const T* indices) noexcept {
  const member& me = self();
  const auto outermost = static_cast<std::uint64_t>(*indices);
  note_done_below(me, number_of(*me.share, outermost, [&] { return *++indices; }) + 1);
}

template <class T>
void wait_for_iteration(T first, std::va_list rest) noexcept {
  const member& me = self();
  const auto outermost = static_cast<std::uint64_t>(first);
  const std::size_t size = me.home.plan.size;
  const std::size_t owner = me.loop.chunk != 0
                                ? outermost / me.loop.chunk % size
                                : even_split(me.loop.space.count, size).part_of(outermost);
  if (owner == me.index) return;
  const std::uint64_t number = number_of(*me.share, outermost, [&] { return va_arg(rest, T); });
  const std::atomic<std::uint64_t>& done_below = me.share->members[owner].word;
  // In a cancelled region, the owner may never come.
  wait_until(me.home.members[owner].get(), [&] {
    return done_below.load(acquire) > number || me.home.is_cancelled.load(relaxed);
  });
}

}  // namespace

void leave_chunk(member& me) noexcept {
  if (!std::exchange(me.loop.owes_turn, false)) return;
  workshare& shared = *me.share;
  if (!shared.extents.empty()) {
    return note_done_below(me, number_of(shared, me.loop.end, [] { return 0; }));
  }
  wait_for_turn(me);
  shared.turn.store(me.loop.end, release);
  notify_all(key_of_turn(shared, me.loop.end));
}

FILCH_ENTRY void GOMP_ordered_start() noexcept {
  const member& me = self();
  if (!me.loop.owes_turn) return;
  if (me.phase == nullptr) return wait_for_turn(me);
  // To a recording, the turn is a lock.
  struct {
    [[nodiscard]] bool try_lock() const noexcept {
      return me.share->turn.load(acquire) == me.loop.begin;
    }
    const member& me;
  } turn{me};
  trace::take_recorded(turn, &me.home, trace::lock_kind::ordered_section,
                       {trace::kind::lock, {}, at_address(FILCH_CALLER())},
                       [&] { wait_for_turn(me); });
}

// The turn lasts to the end of the chunk: on libgomp, an iteration may have several such blocks.
FILCH_ENTRY void GOMP_ordered_end() noexcept {
  if (trace::is_on()) trace::note_lock(trace::lock_step::release, &self().home);
}

FILCH_ENTRY void GOMP_doacross_post(const long* indices) noexcept { post(indices); }
FILCH_ENTRY void GOMP_doacross_ull_post(const unsigned long long* indices) noexcept {
  post(indices);
}

FILCH_ENTRY void GOMP_doacross_wait(long first, ...) noexcept {
  std::va_list rest;
  va_start(rest, first);
  wait_for_iteration(first, rest);
  va_end(rest);
}

FILCH_ENTRY void GOMP_doacross_ull_wait(unsigned long long first, ...) noexcept {
  std::va_list rest;
  va_start(rest, first);
  wait_for_iteration(first, rest);
  va_end(rest);
}

}  // namespace filch::openmp

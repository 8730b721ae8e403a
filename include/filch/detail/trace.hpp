// How any feature tells a recording what follows what. With no recording, a hook is one load.
//
// A key stands for a set of points in the program. `precede` adds the present point to the set, and
// `follow` puts all that this thread does next after the whole set. Call `precede` before the write
// that lets another thread go on, and `follow` after the read that saw it. Describe the program's
// logic, whichever thread happens to run what.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "filch/detail/config.hpp"
#include "filch/detail/source_line.hpp"

namespace filch::detail::trace {

// Relaxed: a hook that finds it set looks again under its log's lock.
FILCH_API extern constinit std::atomic<bool> enabled;
[[nodiscard]] FILCH_INLINE bool is_on() noexcept { return enabled.load(std::memory_order_relaxed); }

// An address, which is never read, and a number to tell apart several keys of one object.
struct key {
  constexpr key() noexcept = default;
  key(const void* object, std::uint64_t number = 0) noexcept  // NOLINT(*-explicit-*)
      : bits(reinterpret_cast<std::uintptr_t>(object) + number * 0x9e3779b97f4a7c15) {}

  std::uint64_t bits = 0;
};

enum class kind : std::uint8_t { task, loop, fork, node, stage, zone, lock };

// Its text is copied before the hook returns.
struct label {
  trace::kind kind = kind::task;
  std::string_view name{};
  source_line where{};
};

enum class step : std::uint8_t {
  spawn,
  precede,
  follow,
  follow_tasks,
  reset,
  begin_piece,
  end_piece,
  begin_wait,
  end_wait,
  begin_park,
  end_park,
  begin_blocking,
  end_blocking,
  begin_zone,
  end_zone,
  begin_loop,
  end_loop,
  begin_share,  // the piece just begun only deals out chunks
  begin_chunk,
  end_chunk,
  fork,
  tally
};

FILCH_COLD FILCH_API void note(step what, key subject, const label* name = nullptr) noexcept;

FILCH_INLINE void note_if_on(step what, key subject) noexcept {
  if (is_on()) [[unlikely]] {
    note(what, subject);
  }
}

FILCH_INLINE void precede(key later) noexcept { note_if_on(step::precede, later); }
FILCH_INLINE void follow(key earlier) noexcept { note_if_on(step::follow, earlier); }

// Empties the set, which may hold points of an earlier object at the same address.
FILCH_INLINE void reset(key fresh) noexcept { note_if_on(step::reset, fresh); }

// `reset` and `precede`, with a label for the piece that will start from the key.
FILCH_INLINE void spawn(key start, const label& name) noexcept {
  if (is_on()) [[unlikely]] {
    const label copy = name;  // so that the caller builds it on this path alone
    note(step::spawn, start, &copy);
  }
}

// Work that follows `start`, which it empties, and not what its thread did before. Its end precedes
// `end`. The code that it interrupts goes on afterwards without following it.
class piece {
 public:
  FILCH_INLINE piece(key start, key end) noexcept : end_(end) {
    note_if_on(step::begin_piece, start);
  }
  FILCH_INLINE piece(key start, key end, const label& name) noexcept : end_(end) {
    if (is_on()) [[unlikely]] {
      const label copy = name;
      note(step::begin_piece, start, &copy);
    }
  }
  FILCH_INLINE ~piece() { note_if_on(step::end_piece, end_); }
  piece(const piece&) = delete;
  piece& operator=(const piece&) = delete;

 private:
  const key end_;
};

template <step begin, step end>
class stretch {
 public:
  FILCH_INLINE explicit stretch(key subject = {}) noexcept : subject_(subject) {
    note_if_on(begin, subject);
  }
  FILCH_INLINE ~stretch() { note_if_on(end, subject_); }
  stretch(const stretch&) = delete;
  stretch& operator=(const stretch&) = delete;

 private:
  const key subject_;
};

// Time that is not work, but for the pieces inside it. Its end follows the key, if one is given.
using waiting = stretch<step::begin_wait, step::end_wait>;
using waiting_for_all = stretch<step::begin_wait, step::follow_tasks>;  // tasks that have ended
using parked = stretch<step::begin_park, step::end_park>;
using blocked = stretch<step::begin_blocking, step::end_blocking>;

}  // namespace filch::detail::trace

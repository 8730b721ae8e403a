// Turns one thread's hooks into events, and sums what is too small to list.
//
// Whatever has begun and not ended is a frame on a stack. A frame is listed, which means that it
// gets events, only when it ends or when something inside it is listed. Otherwise it is summed: all
// that remains of it is in the thread's running totals, which go into the log with each event.
//
// At first only brief joins are summed. Once the recording has had its `listed_events`, so is every
// frame that is briefer than the resolution, which grows with the length of the run.
//
// Joins can come too fast to read the clock for each. Those are untimed: `join` itself counts them,
// and they have no frame. A timed fork is published, so that its pop leaves the fast path.
//
// Invariant: whenever an event is written or a frame is pushed, every join that is open round it is
// timed. So a join that holds much work is found, however many tiny ones came before it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "filch/detail/task.hpp"
#include "scheduler/hooks.hpp"
#include "trace/absence.hpp"
#include "trace/buffer.hpp"
#include "trace/lock_book.hpp"

namespace filch::detail::trace {

// Chunks of one loop that join the open chunk without a look at the clock, or a lock.
struct untimed_chunks {
  std::uint64_t call = 0;
  loop_kind part = loop_kind::adaptive;
  std::uint32_t left = 0;
  std::uint64_t items = 0;
};
extern constinit thread_local untimed_chunks passing_chunks;

// Only `finish` may be called from another thread.
class recorder {
 public:
  recorder(allowance& shared, bool is_first);

  // ---- recorder.cpp

  void note(step what, key subject, const label* name);
  void note_site(const label& name, std::uint64_t limit);

  void watch_locks();  // if `filch run` offers that
  void want_lock(const void* lock, lock_kind kind, const label& name);
  // These two allocate nothing.
  void want_watched_lock(const void* lock, lock_kind kind, const void* caller) noexcept;
  void note_lock(lock_step what, const void* lock) noexcept;

  // The last that the recording may hear of this thread.
  void sign_off();
  void note_thread_exit();
  void note_loss() noexcept;
  [[nodiscard]] thread_log finish();

  // ---- recorder_loops.cpp

  void plan_loop(loop_call& call);
  void note_loop(const loop_call& call);
  void note_chunk(const loop_call& call, loop_kind part, const label& name, std::uint64_t first,
                  std::uint64_t items);
  void rename_region(source_line where);

  // ---- recorder_joins.cpp

  void note_forking();
  void note_fork(fork_stack& forks, const label& name);
  [[nodiscard]] bool note_pop(fork_stack& forks, const job& forked, second_branch fate);
  void note_joined(const job& forked);

 private:
  struct moment : totals {
    nanoseconds time = 0;
  };

  struct frame {
    frame(const event& first, const moment& now, bool works) noexcept
        : begin(first), at(now), site(first.site), is_working(works) {}

    [[nodiscard]] bool is(step kind) const noexcept { return begin.what == kind; }

    event begin;
    moment at;
    row site;  // that it is summed under
    bool is_working;
    bool is_exact = false;  // nothing that happens directly in it is summed

    // A piece.
    bool is_share = false;
    nanoseconds spawned_at = 0;  // as a span

    // A loop or a chunk.
    bool is_wanted = false;  // it is listed, however brief
    nanoseconds longest_grain = 0;
    std::uint64_t grain = 1;
    std::uint64_t items_timed = 0;
    nanoseconds timed_at = 0;  // as a span

    // A join.
    const job* work = nullptr;
    bool from_reserve = false;
    bool is_stolen = false;
    std::optional<moment> turned;  // when its second branch began
  };

  // A spawn, a reset or a follow that is written only if something is listed soon after it.
  struct deferred_event {
    step what;
    row site;
    std::uint64_t key;
    nanoseconds span;
    std::size_t depth;  // of the stack of frames
  };

  using deferred_list = std::vector<deferred_event>;

  // When the summed pieces that precede a key would have ended, on any number of cores.
  struct summed_end {
    std::uint64_t key = 0;
    nanoseconds span = 0;
    nanoseconds time = 0;
  };

  class time_budget {
   public:
    [[nodiscard]] bool is_spent(nanoseconds now) const noexcept {
      return paid_until_ - now > limits::join_burst;
    }
    void spend(nanoseconds now, nanoseconds time) noexcept {
      paid_until_ = std::min(std::max(paid_until_, now) + time, now + 2 * limits::join_burst);
    }

   private:
    nanoseconds paid_until_ = 0;
  };

  // The forks on `stack` from `first` up are untimed.
  struct untimed_forks {
    fork_stack* stack = nullptr;
    fork_stack::index first = 0;
    nanoseconds last_look = 0;
    std::int32_t granted = 0;  // how many were then let pass
    std::uint64_t joins = 0;
    nanoseconds saved = 0;
  };

  // ---- Time.
  void advance(nanoseconds time, bool needs_usage = false);
  void account(nanoseconds time, bool needs_usage);
  [[nodiscard]] bool is_summing() const noexcept { return shared_.is_summing.load(relaxed); }
  [[nodiscard]] nanoseconds resolution(nanoseconds time) const noexcept;
  [[nodiscard]] bool is_long(nanoseconds since) const noexcept {
    return now_.time - since >= resolution(since);
  }

  // ---- Frames.
  frame& push(const event& begin, bool is_working);
  void pop() noexcept;
  [[nodiscard]] bool is_working() const noexcept;
  [[nodiscard]] frame* innermost() noexcept;
  [[nodiscard]] frame* find_top(step kind);
  [[nodiscard]] bool can_sum_top() const noexcept;
  void sum_call(const frame& ended, bool is_counted);
  void begin_piece(key start, const label* name);
  void end_piece(key end);
  void end_wait(step what, key awaited);
  void end_plain(step begin, const event& end);
  void end_chunk();
  void end_loop();
  void time_grains(frame& chunk) const noexcept;

  // ---- Order.
  [[nodiscard]] bool defers() noexcept;
  void defer(step what, key subject, row site = none);
  [[nodiscard]] deferred_list::iterator find_deferred(step what, std::uint64_t subject) noexcept;
  [[nodiscard]] bool recall(step what, std::uint64_t subject) noexcept;
  void follow(key earlier);
  [[nodiscard]] summed_end& end_for(key subject) noexcept;

  // ---- Writing.
  void write(event next, const moment& at);
  void write_deferred(std::size_t depth, const moment& at);
  void list_frames(std::size_t count);
  void write_now(const event& next);
  void cut_if_due();

  // ---- Joins.
  void leave_untimed(fork_stack& forks, nanoseconds time);
  void time_untimed_forks(fork_stack::index end);
  void open_join(const job& work, bool from_reserve);
  [[nodiscard]] frame* find_join(const job& forked);
  [[nodiscard]] bool end_stolen_join(key done);

  allowance& shared_;
  buffer buffer_;
  lock_book locks_{buffer_.log};
  bool is_watched_ = false;
  absence_meter absence_;
  nanoseconds usage_read_at_ = 0;
  nanoseconds lock_wait_at_reading_ = 0;

  moment now_;
  moment written_;
  nanoseconds busy_until_ = 0;
  tally notes_;  // only its sites and its longest piece
  bool works_outside_frames_ = true;

  std::vector<frame> frames_;
  std::size_t listed_ = 0;  // the frames below this have been written
  deferred_list deferred_;
  std::array<summed_end, 128> ends_{};

  untimed_forks untimed_;
  nanoseconds untimed_saved_ = 0;  // of time that is not yet accounted for
  time_budget budget_;
  time_budget reserve_;
  bool may_use_reserve_ = true;

  std::uint64_t loops_ = 0;
  std::uint64_t listed_call_ = 0;  // the last of which a chunk was written
  std::uint32_t chunks_granted_ = 0;
};

}  // namespace filch::detail::trace

// Turns one thread's hooks into events, and sums what is too small to list.
//
// Joins are recorded at three levels of detail:
//   listed   has events of its own;
//   timed    is kept open here, and listed only if it lasts or something in it is listed;
//   untimed  is counted by `join` itself, when joins come too fast to read the clock for each.
// A timed fork is published, so that its pop leaves the fast path and comes here.
//
// Invariant: whenever an event is written or a join is timed, every join that is open round it is
// timed too. So a join that holds much work is found, however many tiny ones came before it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "filch/detail/task.hpp"
#include "scheduler/hooks.hpp"
#include "trace/buffer.hpp"

namespace filch::detail::trace {

// Chunks of one loop that join the open chunk without a look at the clock, or a lock.
struct untimed_chunks {
  std::uint64_t loop = 0;
  std::uint64_t items = 0;
  std::uint32_t left = 0;
};
extern constinit thread_local untimed_chunks passing_chunks;

// A wait for a mutex that this thread still holds. The recorder allocates, and the program's own
// allocator may take that mutex, so it hears of the wait at its next look at the clock, or unlock.
struct ended_wait {
  row use;
  nanoseconds start;
  nanoseconds end;
};
extern constinit thread_local std::optional<ended_wait> unnoted_wait;

// Only `finish` may be called from another thread.
class recorder {
 public:
  explicit recorder(allowance& shared);

  void note(step what, key subject, const label* name);
  void note_loop(key loop, const loop_shape& shape, const label& name);
  void note_chunk(key loop, std::uint64_t first, std::uint64_t items);

  void note_forking();
  void note_fork(fork_stack& forks, const char* branch);
  [[nodiscard]] bool note_pop(fork_stack& forks, const job& forked, second_branch fate);
  void note_joined(const job& forked);

  [[nodiscard]] row before_lock(key mutex, const label& name);
  void note_lock_hold(row use, nanoseconds start, nanoseconds end);

  // The last that the recording may hear of this thread.
  void sign_off();

  void note_loss() noexcept;
  [[nodiscard]] thread_log finish();

 private:
  // The clock, and running totals whose differences describe the time between two moments.
  struct moment {
    [[nodiscard]] nanoseconds span_since(const moment& start) const noexcept {
      return time - start.time - (saved - start.saved) - (lock_wait - start.lock_wait);
    }

    nanoseconds time = 0;
    std::uint64_t joins = 0;
    nanoseconds saved = 0;  // work less span, of the summed joins
    nanoseconds lock_wait = 0;
    nanoseconds brief_holds = 0;
  };

  struct open_join {
    const job* work;
    row site;
    bool from_reserve;
    moment forked;
    std::optional<moment> turned{};  // when its second branch began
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

  struct open_chunk {
    event begin;
    moment at;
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

  void advance(nanoseconds time, bool needs_usage = false);
  void count_wait(const ended_wait& wait);
  void leave_untimed(fork_stack& forks, nanoseconds time);
  void time_untimed_forks(fork_stack::index end);
  void open(const job& work, bool from_reserve);
  void list_open_work();
  void write(event next, const moment& at);
  void write_now(const event& next);

  buffer buffer_;
  moment now_;
  moment written_;

  std::vector<open_join> joins_;
  std::size_t listed_joins_ = 0;
  untimed_forks untimed_;
  time_budget budget_;
  time_budget reserve_;
  bool may_use_reserve_ = true;
  const char* last_branch_ = nullptr;
  row fork_site_ = none;
  row lock_site_ = none;  // of the last brief hold

  std::optional<open_chunk> chunk_;
  std::uint32_t chunks_granted_ = 0;

  platform::thread_usage first_usage_;
  nanoseconds usage_read_at_;
};

}  // namespace filch::detail::trace

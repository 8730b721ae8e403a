#include "trace/session.hpp"

#include <chrono>
#include <memory>
#include <mutex>

#include "platform/exit.hpp"
#include "platform/platform.hpp"
#include "platform/static_mutex.hpp"

namespace filch::detail::trace {

constinit std::atomic<bool> enabled{false};

struct alignas(line_pair) slot {
  // Acquires from `unlock`.
  [[nodiscard]] bool try_lock() noexcept { return !is_locked.exchange(true, acquire); }
  void lock() noexcept {
    while (!try_lock()) platform::yield();
  }
  void unlock() noexcept { is_locked.store(false, release); }

  std::atomic<bool> is_locked{false};
  session_number session = 0;
  recorder* owned = nullptr;  // null in the slot that threads beyond the limit share
  losses dropped;

  slot* next = nullptr;  // under the registry's mutex
};

namespace {

// The two clocks at one instant.
struct instant {
  // The tightest of a few tries, in case the thread is preempted between them.
  static instant now() noexcept {
    instant best;
    nanoseconds best_gap = no_limit;
    for (int attempt = 0; attempt < 3; ++attempt) {
      const nanoseconds before = platform::now();
      const auto steady = std::chrono::steady_clock::now();
      if (const nanoseconds gap = platform::now() - before; gap < best_gap) {
        best_gap = gap;
        best = {before, steady};
      }
    }
    return best;
  }

  nanoseconds cheap = 0;
  std::chrono::steady_clock::time_point steady{};
};

// Nothing here has a destructor that does anything: hooks are called until the process ends.
struct registry {
  platform::static_mutex mutex;
  session_number current = 0;
  session_number last = 0;
  instant started;
  allowance room;
  std::size_t threads = 0;
  slot* first = nullptr;
  slot** next_free = nullptr;
  slot crowd;
};
constinit registry all;

struct membership {
  slot* place = nullptr;
  session_number session = 0;
  shortage left_out_by = shortage::threads;  // if its slot has no recorder
  bool is_inside = false;
};
constinit thread_local membership mine;

void sign_off() noexcept {
  if (!is_on() || mine.place == nullptr) return;
  with_recorder([](recorder& own) { own.sign_off(); });
}

void sign_off_at_thread_exit() noexcept {
  platform::at_thread_exit([] {
    if (!is_on() || mine.place == nullptr) return;
    with_recorder([](recorder& own) { own.note_thread_exit(); });
  });
}

// Under the registry's mutex.
void enrol() noexcept {
  slot* place = &all.crowd;
  recorder* made = nullptr;
  if (all.threads < limits::threads) {
    FILCH_TRY {
      if (*all.next_free == nullptr) *all.next_free = new slot;
      made = new recorder(all.room, all.threads == 0);
      place = *all.next_free;
      all.next_free = &place->next;
      ++all.threads;
    }
    FILCH_CATCH_ALL {}  // NOLINT(bugprone-empty-catch): its events are counted as dropped
  }
  const std::lock_guard lock(*place);
  place->session = mine.session = all.current;
  place->owned = made;
  mine.place = place;
  mine.left_out_by = all.threads < limits::threads ? shortage::memory : shortage::threads;
}

// A child starts with no recording. Its parent's threads may have been writing to their slots, so
// those are set aside, where a leak checker can still reach them.
void forget_in_child() {
  [[maybe_unused]] static slot* volatile inherited = nullptr;
  if (all.first != nullptr) inherited = std::exchange(all.first, nullptr);
  std::construct_at(&all.crowd);
  enabled.store(false, relaxed);
  all.current = 0;
  all.room.follow_locks.store(nullptr, relaxed);
  mine.place = nullptr;
  all.mutex.unlock();
}

void prepare_once() noexcept {
  static constinit std::atomic<bool> prepared{false};
  if (prepared.exchange(true)) return;
  platform::pin_module();
  platform::on_fork(
      [] {
        const muted guard;
        all.mutex.lock();
      },
      [] { all.mutex.unlock(); }, &forget_in_child);
}

// A hook can be left half done: by `exit` from a signal handler, or by a thread that was killed.
bool lock_to_collect(slot& each, bool was_inside, ending how) noexcept {
  if (platform::threads_were_killed() || (was_inside && &each == mine.place)) {
    return each.try_lock();
  }
  for (const nanoseconds start = platform::now(); !each.try_lock(); platform::yield()) {
    if (how == ending::abrupt && platform::now() - start > limits::stuck_hook) return false;
  }
  return true;
}

bool is_current(session_number number) noexcept {
  const muted guard;
  const std::lock_guard lock(all.mutex);
  return all.current == number;
}

}  // namespace

session_number start_session(std::optional<std::uint64_t> events_per_thread) {
  prepare_once();
  platform::calibrate_clock();
  const muted guard;
  const std::lock_guard lock(all.mutex);
  if (all.current != 0) return 0;
  all.current = ++all.last;
  all.room.start = platform::now();
  all.room.per_thread = events_per_thread.value_or(limits::events_per_thread);
  const auto room = static_cast<std::int64_t>(all.room.per_thread * limits::full_threads);
  all.room.left.store(room, relaxed);
  all.room.sum_below = events_per_thread ? INT64_MIN : room - limits::listed_events;
  all.room.is_summing.store(false, relaxed);
  all.threads = 0;
  all.next_free = &all.first;
  sign_off_at_thread_exit();
  enrol();
  all.started = instant::now();
  enabled.store(true, relaxed);
  return all.current;
}

void expect_every_lock(void (*follow_this_thread)() noexcept) noexcept {
  all.room.follow_locks.store(follow_this_thread, relaxed);
  with_recorder([](recorder& own) { own.watch_locks(); });
}

std::optional<logs> stop_session(session_number number, ending how) {
  const bool was_inside = mine.is_inside;
  if (!is_current(number)) return std::nullopt;
  sign_off();

  const muted guard;
  const std::lock_guard lock(all.mutex);
  enabled.store(false, relaxed);
  all.current = 0;
  const instant stopped = instant::now();

  // Every slot is closed before anything is allocated.
  for (slot* each = all.first; each != nullptr; each = each->next) {
    if (lock_to_collect(*each, was_inside, how)) {
      each->session = 0;
      each->unlock();
    }
  }
  all.crowd.lock();
  all.crowd.session = 0;
  const losses dropped = std::exchange(all.crowd.dropped, {});
  all.crowd.unlock();

  // If memory runs out below, the next recording must not find this one's recorders.
  const auto discard = [](slot* first) {
    for (slot* each = first; each != nullptr; each = each->next) {
      if (each->session == 0) delete std::exchange(each->owned, nullptr);
    }
  };
  const std::unique_ptr<slot, decltype(discard)> uncollected(all.first);

  logs result{.start = all.started.cheap,
              .end = stopped.cheap,
              .dropped = dropped,
              .has_every_lock = all.room.follow_locks.load(relaxed) != nullptr,
              .threads = {}};
  if (result.end > result.start) {
    const std::chrono::duration<double, std::nano> length = stopped.steady - all.started.steady;
    result.clock_rate = length.count() / static_cast<double>(result.end - result.start);
  }
  for (slot* each = all.first; each != nullptr; each = each->next) {
    if (each->session != 0) {
      result.dropped.drop(no_limit, shortage::time);
    } else if (const std::unique_ptr<recorder> closed{std::exchange(each->owned, nullptr)}) {
      result.threads.push_back(closed->finish());
    }
  }
  return result;
}

access::access(policy how) noexcept {
  if (std::exchange(mine.is_inside, true)) return;
  for (;;) {
    if (mine.place != nullptr) {
      mine.place->lock();
      if (mine.place->session == mine.session) break;
      mine.place->unlock();
    }
    if (how == if_enrolled) {
      mine.is_inside = false;
      return;
    }
    sign_off_at_thread_exit();
    const std::lock_guard lock(all.mutex);
    if (all.current == 0) {
      mine = {};
      return;
    }
    enrol();
  }
  slot_ = mine.place;
  recorder_ = slot_->owned;
  if (recorder_ == nullptr && how == enrolling)
    slot_->dropped.drop(platform::now(), mine.left_out_by);
}

access::~access() {
  if (slot_ == nullptr) return;
  slot_->unlock();
  mine.is_inside = false;
}

muted::muted() noexcept : was_muted_(std::exchange(mine.is_inside, true)) {}
muted::~muted() { mine.is_inside = was_muted_; }

}  // namespace filch::detail::trace

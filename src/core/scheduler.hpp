// The state of one pool. Its members are defined by job: scheduler.cpp (life, size, idleness),
// sleep.cpp (who must be awake), priority.cpp and threads.cpp (starting, parking, ending).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>

#include "core/layout.hpp"
#include "core/process.hpp"
#include "core/roster.hpp"
#include "core/worker.hpp"
#include "filch/pool.hpp"
#include "platform/thread_traits.hpp"

namespace filch::detail {

class scheduler {
 public:
  // `options.threads` is from 1 to `max_pool_size`.
  scheduler(pool& owner, pool_options options, layout where);

  // The scheduler of the pool that this thread is in, else of the default pool.
  static scheduler& current();

  // ---- scheduler.cpp

  // Drains, ends the threads, and returns once no other thread can touch this object.
  void shut_down() noexcept;
  void wait_idle();
  // To be called after retiring tasks, before the thread turns to anything else.
  void notice_idle() noexcept;
  void resize(std::size_t size) noexcept;
  [[nodiscard]] pool_stats stats() const;

  // Lends a worker to a thread from outside, which sets its mailbox `vacant` when it leaves.
  [[nodiscard]] worker& admit_caller();

  // ---- sleep.cpp

  // For a thread that has made work available and found its alarm raised.
  void announce(worker& me) noexcept;

  // Sees to it that, if there is work and a free place, some thread is looking. False if that
  // needed a thread and none could be had.
  bool cover(worker* me) noexcept {
    const std::uint32_t state = state_.load(seq_cst);
    return (state & work_flag) == 0 || is_full(state) || cover_cold(me);
  }

  // Relaxed: a thread that misses it sees a free place, and only does more than it need.
  void take_place() noexcept { state_.fetch_add(one_place, relaxed); }
  void give_up_place(worker* me) noexcept {
    state_.fetch_sub(one_place, seq_cst);
    cover(me);
  }
  [[nodiscard]] std::size_t places_taken() const noexcept {
    return state_.load(relaxed) / one_place;
  }
  [[nodiscard]] bool has_surplus() const noexcept { return places_taken() > size(); }
  [[nodiscard]] bool has_free_place() const noexcept { return !is_full(state_.load(relaxed)); }

  // Whether one of the pool's threads is awake and idle, or about to be.
  [[nodiscard]] bool is_anyone_looking(worker* me) const noexcept;
  [[nodiscard]] bool is_anyone_asleep() const noexcept;

  // Advances when work is queued, no thread holds a place and none can be started.
  [[nodiscard]] std::uint32_t times_stranded() const noexcept { return stranded_.load(seq_cst); }

  // ---- priority.cpp

  // Whether work of a priority other than normal may be queued or running. While it is not, nothing
  // in the pool pays for priorities.
  [[nodiscard]] bool has_ranked_work() const noexcept { return ranked_.load(relaxed); }
  // To be called after making such work visible.
  void note_ranked_work() noexcept;
  void review_ranked_work() noexcept;
  // Whether work of this priority is paused, or in the turn that follows a pause.
  [[nodiscard]] bool was_just_paused(priority level) const noexcept;
  void note_pause(priority level) noexcept;

  // ---- threads.cpp

  bool try_start() noexcept;

  // The pool's thread of this rank, which may not be running. Null if memory has run out.
  [[nodiscard]] worker* thread_at(std::size_t rank) noexcept;
  // The one of lowest rank that is not running. Null too at the limit on threads.
  [[nodiscard]] worker* first_vacant(mailbox::state at_most = mailbox::state::vacant) noexcept;
  // For one who will not be able to ask again. If true, the pool has a thread other than `me` until
  // the tasks that are now queued have run.
  [[nodiscard]] bool secure_thread(worker& me) noexcept;

  // Hands a job to a sleeping worker and wakes it. False if it was not asleep.
  [[nodiscard]] bool wake_with(worker& me, worker& sleeper, offer& work) noexcept;
  // Starts the thread of a vacant worker. False only if the system refused.
  bool start(worker* me, worker& vacant) noexcept;
  [[nodiscard]] bool was_just_refused() const noexcept {
    return platform::now() < no_start_before_.load(relaxed);
  }

  // ---- What never changes, or changes rarely.

  [[nodiscard]] std::size_t size() const noexcept { return size_.load(seq_cst); }
  [[nodiscard]] pool_id id() const noexcept { return id_; }
  [[nodiscard]] std::size_t cpus() const noexcept { return layout_.cpus(); }
  [[nodiscard]] layout& where() noexcept { return layout_; }
  [[nodiscard]] const pool_options& options() const noexcept { return options_; }
  [[nodiscard]] std::span<worker* const> threads() const noexcept { return threads_.all(); }
  [[nodiscard]] std::span<worker* const> callers() const noexcept { return callers_.all(); }

  template <class Predicate>
  bool any_worker(Predicate predicate) const {
    const auto test = [&](worker* member) { return predicate(*member); };
    return std::ranges::any_of(callers(), test) || std::ranges::any_of(threads(), test);
  }

  template <class Visit>
  void each_worker(Visit visit) const {
    any_worker([&](worker& member) { return visit(member), false; });
  }

  // Whether its tasks may count on a stack, hooks or CPUs that only its own threads have.
  [[nodiscard]] bool has_special_threads() const noexcept {
    return options_.stack_size != 0 || options_.on_start || options_.on_stop || layout_.is_placed();
  }

  // True in a forked child, where this object is a frozen copy and `successor` has replaced it.
  [[nodiscard]] bool is_inherited() const noexcept { return generation_ != process_generation(); }
  [[nodiscard]] scheduler& successor() const { return owner_.core(); }

  [[nodiscard]] bool is_stopping() const noexcept { return stopping_.load(seq_cst); }
  [[nodiscard]] bool can_force() const noexcept { return heavy_fence_works_.load(relaxed); }
  void heavy_fence_refused() noexcept { heavy_fence_works_.store(false, relaxed); }

  // One step of a spin. With more threads than cores it gives the core to one that has work.
  // A caller holds no place while it only waits or only queues tasks, but it does need a core.
  // In a placed pool, a caller's `fixed` loop keeps every thread at work beside the caller.
  void pause(const worker& me) const noexcept {
    const std::size_t uncounted = !me.holds_place || me.fed_by_caller ? 1 : 0;
    const bool may_be_crowded = size() + uncounted > cpus() || layout_.is_placed();
    if (may_be_crowded && places_taken() + uncounted > cpus()) {
      platform::yield();
    } else {
      platform::relax();
    }
  }

  // Nobody will join the default pool's threads.
  bool immortal = false;

 private:
  // `state_` counts the places taken, above a flag that says there may be work to find.
  static constexpr std::uint32_t work_flag = 1;
  static constexpr std::uint32_t one_place = 2;

  [[nodiscard]] bool is_full(std::uint32_t state) const noexcept {
    return state / one_place >= size();
  }

  [[nodiscard]] bool is_idle() const noexcept;
  void add_worker(roster& list, std::size_t position);

  bool cover_cold(worker* me) noexcept;
  [[nodiscard]] worker* find_work() const noexcept;
  [[nodiscard]] worker* find_work_or_raise_alarms(const worker* me) noexcept;
  [[nodiscard]] bool rouse_one(worker* me, worker& lead, bool alone) noexcept;

  [[nodiscard]] bool wake(worker* me, worker& sleeper) noexcept;
  [[nodiscard]] bool launch(worker* me, worker& claimed) noexcept;
  void thread_main(worker& me) noexcept;
  [[nodiscard]] bool doze(worker& me) noexcept;
  [[nodiscard]] bool try_to_leave(worker& me) noexcept;
  void retire(worker& me) noexcept;
  void end_threads() noexcept;

  pool& owner_;
  const pool_options options_;
  layout layout_;
  const platform::thread_traits traits_;
  const std::uint32_t generation_;
  const pool_id id_ = new_pool_id();
  atomic<std::size_t> size_;
  atomic<bool> heavy_fence_works_;
  atomic<bool> stopping_{false};
  atomic<bool> ranked_{false};
  atomic<std::uint32_t> idle_waiters_{0};
  roster threads_;
  roster callers_;

  alignas(line_pair) atomic<std::uint32_t> state_{0};

  alignas(line_pair) atomic<std::uint32_t> stranded_{0};
  atomic<nanoseconds> no_start_before_{0};
  std::array<atomic<nanoseconds>, highest_first.size()> paused_until_{};
  latch live_threads_{0};
  std::mutex mutex_;  // for adding workers, and for `last_retired_`
  std::optional<platform::thread_handle> last_retired_;
  listed_pool listing_{*this, id_};  // last: other threads may use the pool as soon as it is listed
};

}  // namespace filch::detail

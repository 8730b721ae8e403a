// Who is running, who is searching and who is parked. docs/internals/scheduler.md has the proofs.
//
// A thread that is awake in the pool holds a slot. One word counts the slots taken and the threads
// that are searching, beside a flag that says there may be work.
//
// Invariant: if there is work and a free slot, then a thread is searching, or one is on its way
// through `wake_if_needed`. So that call follows each step that could break this: setting the flag,
// ending a search, and giving up a slot. All three change the one word, so the last sees the
// others.
//
// A parked thread is in one of the sets below. Whoever erases it from there has claimed it, and has
// taken a slot for it first.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "common/tuning.hpp"
#include "sleep/work_board.hpp"

namespace filch::detail {

enum class wake_result {
  woken,
  settled,  // no thread was needed, or one is coming, or every waiter has been told that none can
  deferred  // none may be had now, and one that is awake will ask again
};

class coordinator {
 public:
  coordinator(membership& members, std::size_t size, std::size_t cpus, bool is_bounded) noexcept;

  // For a member that is about to be registered, and for one of the pool's threads once it is.
  void reserve(std::size_t key);
  void note_vacant(const member& thread) noexcept { vacant_.insert(thread.key); }

  // ---- Slots.

  [[nodiscard]] std::size_t size() const noexcept { return size_.load(seq_cst); }
  void resize(std::size_t size) noexcept;

  // It never waits, so the pool may be overfull for a while. Relaxed: a thread that misses this
  // sees a free slot, and only does more than it need.
  void take_slot() noexcept {
    if (is_full(state_.fetch_add(new_slot, relaxed))) note_surplus();
  }
  void release_slot(member* me) noexcept {
    if (wants_thread(state_.fetch_sub(one_slot, seq_cst) - one_slot)) wake(me, 1, key_of(me));
  }
  [[nodiscard]] std::size_t slots_taken() const noexcept { return slots_in(state_.load(relaxed)); }
  [[nodiscard]] bool has_free_slot() const noexcept { return !is_full(state_.load(relaxed)); }
  // Until the pool has been overfull, this reads no word that is often written.
  [[nodiscard]] FILCH_INLINE bool has_surplus() noexcept {
    return may_have_surplus_.load(relaxed) && confirm_surplus();
  }

  // ---- Work.

  // For a member that has pushed work of this priority and found its alarm raised.
  void announce(member& me, priority level) noexcept;
  [[nodiscard]] bool may_have_work() const noexcept {
    return (state_.load(relaxed) & work_flag) != 0;
  }
  wake_result wake_if_needed(member* me) noexcept {
    return wants_thread(state_.load(seq_cst)) ? wake(me, 1, key_of(me)) : wake_result::settled;
  }
  // Clears stale listings off the board, unless that was done recently.
  void sweep_if_due(member& me, nanoseconds now) noexcept;
  // For a member that has looked in vain for work above its own priority.
  void tidy(member& me, priority own_level, nanoseconds now) noexcept;

  // ---- Searching.

  // False if enough threads are searching already.
  [[nodiscard]] bool start_searching() noexcept;
  // Whether a thread may be woken because one that searches is not counted. With more threads than
  // cores even a brief search can last a time slice, and outlast the searches that are counted.
  [[nodiscard]] bool would_wake_for_nothing() const noexcept {
    const std::uint64_t state = state_.load(relaxed);
    return !is_full(state) && (searchers_in(state) == 0 || slots_in(state) > cpus_);
  }
  // Wakes up to `helpers` more threads, who look at `lead` first.
  void stop_searching(member& me, std::size_t helpers, std::size_t lead) noexcept;
  [[nodiscard]] std::size_t searchers() const noexcept {
    return searchers_in(state_.load(relaxed));
  }
  // How many threads can be awake and running at once.
  [[nodiscard]] std::size_t width() const noexcept { return std::min(size(), cpus_); }

  // ---- The pool's threads, when they have nothing to do.

  // Gives up the slot, and the search if `is_searching`. False if an offer came first.
  [[nodiscard]] bool go_idle(member& me, bool is_searching) noexcept;
  // Wakes or starts this very thread, with an offer if one is given, even in a full pool.
  enum class summons { answered, not_parked, refused };
  summons summon(member* me, member& thread, offer* work) noexcept;
  // An idle thread that wants to end claims itself, and then either stays or goes on to retire.
  [[nodiscard]] bool claim_self(member& me) noexcept;
  [[nodiscard]] bool is_any_thread_idle() const noexcept { return idle_.any(); }
  void stay(member& me) noexcept;
  void note_retired(member& me) noexcept;
  // Threads that have started and have not decided to end.
  [[nodiscard]] std::size_t threads() const noexcept { return threads_.load(seq_cst); }
  [[nodiscard]] bool is_idle(const member& thread) const noexcept {
    return idle_.contains(thread.key);
  }
  [[nodiscard]] bool is_vacant(const member& thread) const noexcept {
    return vacant_.contains(thread.key);
  }
  [[nodiscard]] bool was_just_refused() const noexcept {
    return platform::now() < no_start_before_.load(relaxed);
  }
  // Its key, which is `none` at the limit on threads or if memory has run out.
  [[nodiscard]] std::size_t first_vacant() noexcept;

  // Takes a vacant member out of the pool's hands until `note_retired`, and takes a slot for it.
  [[nodiscard]] bool claim_vacant(member& thread) noexcept;

  // For a caller in a bounded pool, who holds a slot: keeps a parked or vacant thread from running.
  [[nodiscard]] member* borrow_thread() noexcept;
  void return_thread(member& thread) noexcept;

  // ---- Threads that park inside their work. Each enters its set before it gives up its slot.

  // A waiter is woken for work that it needs; a paused thread, when nothing above it has work.
  void begin_waiting(member& me, const void* key, needs wanted) noexcept;
  void begin_pause(member& me, const void* key, priority level) noexcept;
  [[nodiscard]] index_set& waiting() noexcept { return waiting_; }
  [[nodiscard]] index_set& paused(priority level) noexcept {
    return paused_[static_cast<std::size_t>(level)];
  }
  // After a waiter has parked or a slot has been lent: has running threads announce their next
  // pushes, which a parked waiter may need.
  void watch_for_work(member* me) noexcept;
  // For one that has its own slot again. True if it was claimed: it is then searching.
  [[nodiscard]] bool leave(index_set& parked, member& me) noexcept;

  // Before a waiter lends its slot, and after it has that again: see slot_loan.hpp.
  void begin_loan(member& me) noexcept;
  void end_loan(member& me) noexcept;

  // A thread inside `blocking` does not count against the limit on spares.
  void begin_blocking() noexcept { blocked_.fetch_add(1, relaxed); }
  void end_blocking() noexcept { blocked_.fetch_sub(1, relaxed); }
  // From here on, what parked threads have made runs before other work of their priority.
  [[nodiscard]] bool is_crowded() const noexcept { return threads() >= 2 * size(); }
  [[nodiscard]] bool is_at_spare_limit() const noexcept {
    return threads() >= 2 * size() + blocked_.load(relaxed);
  }
  // Whether a thread would take over a slot that was given up now.
  [[nodiscard]] bool can_replace_thread() noexcept;

  // The wakes that no member made, such as those of a thread in `wait_idle`.
  [[nodiscard]] std::uint64_t other_wakes() const noexcept { return other_wakes_.load(relaxed); }

  // Advances each time that the pool is found stranded.
  [[nodiscard]] std::uint32_t times_stranded() const noexcept { return stranded_.load(seq_cst); }
  // A bounded pool whose indices are all held is stranded too, but has been refused nothing.
  [[nodiscard]] bool may_lack_threads() const noexcept { return !is_bounded_ || vacant_.any(); }

  work_board board;

 private:
  // The word `state_`, from the lowest bit: the flag, a sweep in progress, searchers, slots, and a
  // count of slots ever taken, which shows if one thread has come and another gone.
  static constexpr std::uint64_t work_flag = 1;
  static constexpr std::uint64_t sweeping = 2;
  static constexpr std::uint64_t one_searcher = 4;
  static constexpr std::uint64_t one_slot = one_searcher << 16;
  static constexpr std::uint64_t one_taking = one_slot << 22;
  static constexpr std::uint64_t new_slot = one_slot + one_taking;

  static constexpr std::size_t searchers_in(std::uint64_t state) noexcept {
    return static_cast<std::size_t>(state % one_slot / one_searcher);
  }
  static constexpr std::size_t slots_in(std::uint64_t state) noexcept {
    return static_cast<std::size_t>(state % one_taking / one_slot);
  }
  static std::size_t key_of(const member* me) noexcept { return me != nullptr ? me->key : 0; }

  [[nodiscard]] bool is_full(std::uint64_t state) const noexcept {
    return slots_in(state) >= size();
  }
  [[nodiscard]] bool wants_thread(std::uint64_t state, std::size_t searchers = 1) const noexcept {
    return (state & work_flag) != 0 && searchers_in(state) < searchers && !is_full(state);
  }
  [[nodiscard]] std::size_t most_searchers() const noexcept;
  [[nodiscard]] std::size_t searchers_worth_waking() const noexcept;

  // A parked thread to wake: `key` in `from`, for the work of `lead`.
  struct choice {
    index_set* from = nullptr;
    std::size_t key = index_set::none;
    std::size_t lead = index_set::none;
  };

  wake_result wake(member* me, std::size_t searchers, std::size_t lead) noexcept;
  [[nodiscard]] bool take_slot_for_searcher(std::size_t searchers) noexcept;
  [[nodiscard]] bool take_slot_if_unchanged(std::uint64_t seen, std::size_t searchers) noexcept;
  [[nodiscard]] std::size_t claim(const choice& chosen) noexcept;
  [[nodiscard]] bool rouse(member* me, const choice& chosen) noexcept;
  [[nodiscard]] choice choose(std::size_t lead, bool may_start) noexcept;
  [[nodiscard]] std::size_t waiter_for(member& owner, const scope* origin) noexcept;
  [[nodiscard]] bool is_any_paused() const noexcept { return paused_[0].any() || paused_[1].any(); }
  [[nodiscard]] bool may_start(std::uint64_t state) const noexcept;
  [[nodiscard]] bool rely_on_lender() noexcept;
  [[nodiscard]] bool start(member& thread) noexcept;
  void unpark(member* me, member& thread, bool to_search, offer* work) noexcept;
  void count_wake(member* me) noexcept;
  void set_work_flag() noexcept;
  [[nodiscard]] bool try_sweep(const member* me) noexcept;
  void strand(const member* me) noexcept;
  void note_surplus() noexcept;
  [[nodiscard]] bool confirm_surplus() noexcept;

  membership& members_;
  const std::size_t cpus_;
  const bool is_bounded_;
  atomic<std::size_t> size_;

  alignas(line_pair) atomic<std::uint64_t> state_{0};
  alignas(line_pair) atomic<bool> may_have_surplus_{false};

  alignas(line_pair) atomic<std::size_t> threads_{0};
  atomic<std::size_t> blocked_{0};
  atomic<std::uint32_t> stranded_{0};
  atomic<bool> lacks_threads_{false};  // it was stranded, and has started no thread since
  atomic<std::uint64_t> other_wakes_{0};
  atomic<nanoseconds> no_start_before_{0};
  atomic<nanoseconds> no_sweep_before_{0};

  index_set idle_;
  index_set vacant_;
  index_set waiting_;
  index_set lenders_;  // waiters that have lent a slot of this pool, whatever they wait for
  std::array<index_set, 2> paused_;  // low and normal
};

}  // namespace filch::detail

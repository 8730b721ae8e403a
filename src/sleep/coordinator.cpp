#include "sleep/coordinator.hpp"

#include <algorithm>
#include <utility>

namespace filch::detail {

coordinator::coordinator(membership& members, std::size_t size, std::size_t cpus,
                         bool is_bounded) noexcept
    : board(members), members_(members), cpus_(cpus), is_bounded_(is_bounded), size_(size) {}

void coordinator::reserve(std::size_t key) {
  board.reserve(key);
  for (index_set* each : {&idle_, &vacant_, &waiting_, &lenders_, &paused_[0], &paused_[1]})
    each->reserve(key);
}

// ---- Slots.

void coordinator::resize(std::size_t size) noexcept {
  size_.store(size, seq_cst);
  note_surplus();
  wake_if_needed(nullptr);
}

// `note_surplus` follows a change of the count, and `confirm_surplus` clears the hint. Each fences
// and then reads the other's word, so the hint does not stay false while the pool is overfull.
FILCH_NOINLINE void coordinator::note_surplus() noexcept {
  full_fence();
  if (!may_have_surplus_.load(relaxed)) may_have_surplus_.store(true, relaxed);
}

FILCH_NOINLINE bool coordinator::confirm_surplus() noexcept {
  if (slots_taken() > size()) return true;
  may_have_surplus_.store(false, relaxed);
  full_fence();
  if (slots_taken() <= size()) return false;
  may_have_surplus_.store(true, relaxed);
  return true;
}

// ---- Work. While any alarm is lowered, the flag is set or a sweep is about to raise that alarm.

FILCH_NOINLINE void coordinator::announce(member& me, priority level) noexcept {
  const std::uint64_t seen = state_.load(relaxed);
  if ((seen & work_flag) == 0) me.announcements = 0;
  if (board.fence.works() && (++me.announcements >= tuning::announcements || is_full(seen))) {
    me.announcements = 0;
    me.forks.lower(fork_stack::alarm);
  }
  full_fence();  // the work and the alarm before the board and the flag; partner: `sweep`
  board.list(me, only(level));
  me.listed_at = board.levels_listed(me);
  set_work_flag();
  const std::size_t backlog = me.tasks.size() + me.forks.backlog();
  const std::size_t searchers = std::clamp<std::size_t>(backlog, 1, tuning::fan_out);
  if (!wants_thread(state_.load(seq_cst), searchers)) return;
  const wake_result result = wake(&me, std::min(searchers, searchers_worth_waking()), me.key);
  if (result != wake_result::deferred || !waiting_.any()) return;
  // Only a parked waiter can fill the free slot. None needs this work, but one may need the next
  // task, or the first fork of the next scope. So those are announced too.
  me.listed_at = 0;
  if (me.forks.backlog() == 0) me.forks.raise(fork_stack::alarm);
}

void coordinator::set_work_flag() noexcept {
  if ((state_.load(seq_cst) & work_flag) == 0) state_.fetch_or(work_flag, seq_cst);
}

// False if another thread is sweeping. Whoever sweeps must then call `wake_if_needed`.
bool coordinator::try_sweep(const member* me) noexcept {
  std::uint64_t seen = state_.load(relaxed);
  do {
    if ((seen & sweeping) != 0) return false;
  } while (!state_.compare_exchange_weak(seen, (seen | sweeping) & ~work_flag, seq_cst, relaxed));
  full_fence();  // partner: the fence in `announce`
  if (board.sweep(me) || is_any_paused()) set_work_flag();
  state_.fetch_sub(sweeping, seq_cst);
  return true;
}

void coordinator::sweep_if_due(member& me, nanoseconds now) noexcept {
  nanoseconds due = no_sweep_before_.load(relaxed);
  if (now < due ||
      !no_sweep_before_.compare_exchange_strong(due, now + tuning::sweep_period, relaxed)) {
    return;
  }
  // With the flag clear, any forks on the board were listed so as to wake nobody.
  if (may_have_work() && try_sweep(&me)) wake_if_needed(&me);
}

void coordinator::tidy(member& me, priority own_level, nanoseconds now) noexcept {
  if (board.levels_listed(me) >= 2 * only(own_level)) board.withdraw(me);
  sweep_if_due(me, now);
}

// ---- Searching.

std::size_t coordinator::most_searchers() const noexcept {
  return std::max<std::size_t>(width() / 2, 2);
}

// Threads beyond the cores only take turns with the others, so they come one by one.
std::size_t coordinator::searchers_worth_waking() const noexcept {
  return slots_taken() < cpus_ ? most_searchers() : 1;
}

bool coordinator::start_searching() noexcept {
  const std::size_t most = most_searchers();
  if (searchers_in(state_.load(relaxed)) >= most) return false;
  state_.fetch_add(one_searcher, relaxed);  // racing threads may pass the cap by a few
  return true;
}

FILCH_NOINLINE void coordinator::stop_searching(member& me, std::size_t helpers,
                                                std::size_t lead) noexcept {
  state_.fetch_sub(one_searcher, seq_cst);
  for (; helpers != 0 && wake(&me, searchers_worth_waking(), lead) == wake_result::woken;
       --helpers) {
  }
  wake_if_needed(&me);
}

// ---- Waking.

// Wakes one thread if there is work, a free slot, and fewer than this many searchers.
FILCH_NOINLINE wake_result coordinator::wake(member* me, std::size_t searchers,
                                             std::size_t lead) noexcept {
  for (bool was_refused = false, found_no_vacancy = false;;) {
    std::uint64_t seen = state_.load(seq_cst);
    if (!wants_thread(seen, searchers)) return wake_result::settled;

    const bool can_start = !was_refused && (!found_no_vacancy || vacant_.any());
    choice chosen = choose(lead, can_start && may_start(seen));
    if (chosen.lead == index_set::none) {
      if (searchers_in(seen) != 0 || !try_sweep(me)) return wake_result::settled;
      continue;
    }
    if (chosen.from == nullptr) {
      // If the word has changed, another waker may have claimed the missing thread: look again.
      if (state_.load(seq_cst) != seen) continue;
      if (slots_in(seen) != 0) return wake_result::deferred;
      strand(me);
      if (state_.load(seq_cst) == seen) return wake_result::settled;
      continue;
    }
    const bool is_new = chosen.from == &vacant_;
    if (is_new && is_at_spare_limit() && rely_on_lender()) return wake_result::deferred;
    if (!(is_new ? take_slot_if_unchanged(seen, searchers) : take_slot_for_searcher(searchers))) {
      continue;
    }
    chosen.key = claim(chosen);
    if (chosen.key != index_set::none && rouse(me, chosen)) return wake_result::woken;
    if (is_new) (chosen.key != index_set::none ? was_refused : found_no_vacancy) = true;
    state_.fetch_sub(one_slot + one_searcher, seq_cst);
  }
}

// An addition and not a CAS, since many wakers may come at once. False if none is wanted after all.
bool coordinator::take_slot_for_searcher(std::size_t searchers) noexcept {
  if (wants_thread(state_.fetch_add(new_slot + one_searcher, seq_cst), searchers)) return true;
  state_.fetch_sub(one_slot + one_searcher, seq_cst);
  return false;
}

// The same for a thread that must be started. If a slot has been taken or released since `seen`,
// one may have parked and can be woken instead. A failure writes nothing, or two wakers could make
// each other fail for ever.
bool coordinator::take_slot_if_unchanged(std::uint64_t seen, std::size_t searchers) noexcept {
  for (std::uint64_t now = seen;
       now / one_slot == seen / one_slot && wants_thread(now, searchers);) {
    if (state_.compare_exchange_weak(now, now + new_slot + one_searcher, seq_cst, relaxed))
      return true;
  }
  return false;
}

// A waiter was chosen for what it needs. In the other sets any thread will do, so wakers that chose
// the same one each take the lowest that is left.
std::size_t coordinator::claim(const choice& chosen) noexcept {
  if (chosen.from == &waiting_) return waiting_.erase(chosen.key) ? chosen.key : index_set::none;
  for (;;) {
    const std::size_t key = chosen.from->take_least();
    if (key != index_set::none || chosen.from != &vacant_ || !members_.add_thread()) return key;
  }
}

void coordinator::count_wake(member* me) noexcept {
  if (me != nullptr) return me->wakes.add();
  other_wakes_.fetch_add(1, relaxed);
}

// For a thread that has been claimed. False if it had to be started and the system refused.
bool coordinator::rouse(member* me, const choice& chosen) noexcept {
  member& claimed = members_.at(chosen.key);
  claimed.lead.store(chosen.lead, relaxed);
  if (chosen.from == &vacant_ && !start(claimed)) return false;
  count_wake(me);
  if (chosen.from == &vacant_ || chosen.from == &idle_) {
    unpark(me, claimed, true, nullptr);
  } else {
    wake_waiters(claimed.parked_on.load(relaxed));
  }
  return true;
}

// For the most urgent work that some thread may run. A thread that exists comes before a new one.
// `lead` is set if there is any work, and `from` if there is a thread for it.
coordinator::choice coordinator::choose(std::size_t lead, bool may_start) noexcept {
  full_fence();  // a pusher may have left its work to this thread; partner: the fence in `announce`
  choice chosen;
  const auto pick = [&](index_set& from, std::size_t key) {
    if (key != index_set::none) chosen.from = &from, chosen.key = key;
    return key != index_set::none;
  };
  for (const priority level : highest_first) {
    if (level != priority::high && pick(paused(level), paused(level).next(0))) {
      chosen.lead = chosen.key;
      break;
    }
    const auto has_taker = [&](std::size_t key) {
      member& owner = members_.at(key);
      const scope* const origin = owner.next_fork(owner.forks.look(), board.fence.works());
      const level_set levels = board.levels_with_work(owner);
      board.list(owner, levels);
      if ((levels & only(level)) == 0) return false;
      const std::size_t before = std::exchange(chosen.lead, key);
      // The lowest rank, so that loops find their usual threads awake and spares are left to
      // retire.
      if (pick(idle_, idle_.next(0)) || pick(waiting_, waiter_for(owner, origin))) return true;
      // If the fork has changed, the waiters were asked about the wrong one.
      if (!owner.tasks.has(level) &&
          (origin == nullptr ||
           owner.next_fork(owner.forks.look(), board.fence.works()) != origin)) {
        chosen.lead = before;
        return false;
      }
      if (may_start) chosen.from = &vacant_;
      return may_start;
    };
    if (board[level].any_of(lead, has_taker)) break;
  }
  return chosen;
}

// A parked waiter that needs what a thief would get from `owner`.
std::size_t coordinator::waiter_for(member& owner, const scope* origin) noexcept {
  for (std::size_t key = waiting_.next(0); key != index_set::none; key = waiting_.next(key + 1)) {
    const member& waiter = members_.at(key);
    const needs wanted{waiter.needs_forks_of.load(relaxed), waiter.needs_tasks_of.load(relaxed)};
    const auto starts_with_needed = [&](const task_deque& tasks) {
      const queued_task oldest = tasks.peek(0).value_or(queued_task{});
      return wanted.includes(oldest) || wanted.includes(members_.origin_of(oldest.goal));
    };
    if (wanted.includes(origin) || std::ranges::any_of(owner.tasks.deques(), starts_with_needed)) {
      return key;
    }
  }
  return index_set::none;
}

// At the limit on spares, or just after a refusal, a thread is started only if no slot is taken.
// Whoever holds one will ask again when it gives that up.
bool coordinator::may_start(std::uint64_t state) const noexcept {
  if (!may_lack_threads()) return false;
  return slots_in(state) == 0 || (!is_at_spare_limit() && !was_just_refused());
}

// Not once the pool has been stranded: that wakes every lender, and each would rely on the next.
bool coordinator::rely_on_lender() noexcept {
  return !lacks_threads_.load(relaxed) &&
         lenders_.any_of(0, [&](std::size_t key) { return members_.at(key).loan.rely_if_awake(); });
}

bool coordinator::can_replace_thread() noexcept {
  if (is_bounded_) return false;
  return has_surplus() || idle_.any() ||
         (!was_just_refused() && (slots_taken() <= 1 || !is_at_spare_limit()));
}

// Every waiter must now look for its own tasks, and look again after each further push.
void coordinator::strand(const member* me) noexcept {
  while (!try_sweep(me)) platform::yield();
  lacks_threads_.store(true, relaxed);
  stranded_.fetch_add(1, seq_cst);
  if (may_lack_threads()) return wake_every_waiter();
  waiting_.for_each(
      [&](std::size_t key) { wake_waiters(members_.at(key).parked_on.load(relaxed)); });
}

// ---- The pool's threads.

std::size_t coordinator::first_vacant() noexcept {
  std::size_t key = vacant_.next(0);
  while (key == index_set::none && members_.add_thread()) key = vacant_.next(0);
  return key;
}

bool coordinator::start(member& thread) noexcept {
  if (members_.start_thread(thread)) {
    threads_.fetch_add(1, seq_cst);
    lacks_threads_.store(false, relaxed);
    return true;
  }
  no_start_before_.store(platform::now() + tuning::refusal_pause, relaxed);
  vacant_.insert(thread.key);
  return false;
}

void coordinator::unpark(member* me, member& thread, bool to_search, offer* work) noexcept {
  thread.woken_to_search = to_search;
  // A waker that is giving up its slot leaves its core free.
  thread.waker_cpu = me != nullptr && me->holds_slot ? platform::current_cpu() : -1;
  static_cast<void>(work != nullptr
                        ? thread.mail.post(mailbox::state::closed, *work)
                        : thread.mail.change(mailbox::state::closed, mailbox::state::open));
  thread.parker.notify();
}

coordinator::summons coordinator::summon(member* me, member& thread, offer* work) noexcept {
  if (!is_idle(thread) && !is_vacant(thread)) return summons::not_parked;
  take_slot();
  if (!idle_.erase(thread.key)) {
    const bool is_claimed = vacant_.erase(thread.key);
    if (!is_claimed || !start(thread)) {
      release_slot(me);
      return is_claimed ? summons::refused : summons::not_parked;
    }
  }
  count_wake(me);
  unpark(me, thread, false, work);
  return summons::answered;
}

bool coordinator::go_idle(member& me, bool is_searching) noexcept {
  if (!me.mail.change(mailbox::state::open, mailbox::state::closed)) return false;
  board.withdraw(me);
  me.holds_slot = false;
  idle_.insert(me.key);
  state_.fetch_sub(one_slot + (is_searching ? one_searcher : 0), seq_cst);
  // This may well claim this very thread. A paused one gets the slot however many are searching.
  wake(&me, is_any_paused() ? SIZE_MAX : 1, me.key);
  return true;
}

bool coordinator::claim_self(member& me) noexcept {
  take_slot();
  const bool is_claimed = idle_.erase(me.key);
  is_claimed ? static_cast<void>(threads_.fetch_sub(1, seq_cst)) : release_slot(&me);
  return is_claimed;
}

void coordinator::stay(member& me) noexcept {
  threads_.fetch_add(1, seq_cst);
  idle_.insert(me.key);
  release_slot(&me);
}

void coordinator::note_retired(member& me) noexcept {
  board.withdraw(me);
  me.mail.set(mailbox::state::closed);
  take_slot();  // so that a waker who has missed this member finds the word changed
  vacant_.insert(me.key);
  release_slot(nullptr);  // at the limit on threads, this member is the only one to be had
}

bool coordinator::claim_vacant(member& thread) noexcept {
  if (!is_vacant(thread)) return false;
  take_slot();
  if (vacant_.erase(thread.key)) return true;
  release_slot(nullptr);
  return false;
}

// Its mailbox says `busy` meanwhile, so that loops pass it by.
member* coordinator::borrow_thread() noexcept {
  for (index_set* from : {&vacant_, &idle_}) {
    const std::size_t key = from->take_least();
    if (key == index_set::none) continue;
    member& thread = members_.at(key);
    thread.was_vacant = from == &vacant_;
    thread.mail.set(mailbox::state::busy);
    return &thread;
  }
  return nullptr;
}

void coordinator::return_thread(member& thread) noexcept {
  thread.mail.set(mailbox::state::closed);
  (thread.was_vacant ? vacant_ : idle_).insert(thread.key);
}

// ---- Threads that park inside their work. Entering the set releases what is stored before.

void coordinator::begin_waiting(member& me, const void* key, needs wanted) noexcept {
  me.parked_on.store(key, relaxed);
  me.needs_forks_of.store(wanted.forks_of, relaxed);
  me.needs_tasks_of.store(wanted.tasks_of, relaxed);
  waiting_.insert(me.key);
}

void coordinator::begin_pause(member& me, const void* key, priority level) noexcept {
  me.parked_on.store(key, relaxed);
  paused(level).insert(me.key);
  set_work_flag();
}

void coordinator::begin_loan(member& me) noexcept {
  me.loan.begin();
  lenders_.insert(me.key);
}

void coordinator::end_loan(member& me) noexcept {
  me.loan.end();
  lenders_.erase(me.key);
}

// If no thread could be had for other work, the flag stays set and running threads push in silence.
void coordinator::watch_for_work(member* me) noexcept {
  if (wake_if_needed(me) == wake_result::deferred && waiting_.any() && try_sweep(me)) {
    wake_if_needed(me);
  }
}

bool coordinator::leave(index_set& parked, member& me) noexcept {
  if (parked.erase(me.key)) return false;
  // The slot that the waker took for it. No wake is needed: it still counts as a searcher.
  state_.fetch_sub(one_slot, relaxed);
  return true;
}

}  // namespace filch::detail

#include "scheduler/idleness.hpp"

namespace filch::detail {

// Exact only under the lock. Without it, whoever folds meanwhile will look again.
FILCH_NOINLINE bool idleness::sums_are_equal() const noexcept {
  std::uint64_t balance = folded_balance_.load(relaxed);
  tracked_.for_each([&](std::size_t key) { balance -= workers_.find(key)->retired.get(); });
  tracked_.for_each([&](std::size_t key) { balance += workers_.find(key)->queued.get(); });
  return balance == 0;
}

// Takes over the counts of a worker that no thread is using, so that the sums need not visit it.
void idleness::fold(worker& departed) noexcept {
  const std::uint64_t balance = departed.queued.take() - departed.retired.take();
  folded_balance_.store(folded_balance_.load(relaxed) + balance, relaxed);
  departed.is_tracked = false;
  tracked_.erase(departed.key);
}

// Under the lock: releases the watchers if the pool is idle.
bool idleness::settle() noexcept {
  full_fence();  // partner: the fence in `notice`
  if (!sums_are_equal()) return false;
  for (watcher* each = watchers_.exchange(nullptr, relaxed); each != nullptr;) {
    std::exchange(each, each->next)->idle.count_down();
  }
  return true;
}

void idleness::untrack(worker& me) noexcept {
  const std::lock_guard lock(mutex_);
  fold(me);
  settle();
}

void idleness::watch(watcher& waiter) noexcept {
  const std::lock_guard lock(mutex_);
  const auto fold_if_departed = [&](std::size_t key) {
    worker& caller = *workers_.find(key);
    if (caller.mail.change(mailbox::state::closed, mailbox::state::between)) {
      fold(caller);
      caller.mail.set(mailbox::state::closed);
    }
    return false;
  };
  tracked_.any_of(0, fold_if_departed, index_set::odd);
  tracked_.compact();
  waiter.next = watchers_.exchange(&waiter, relaxed);
  settle();
}

FILCH_NOINLINE bool idleness::is_idle() noexcept {
  const std::lock_guard lock(mutex_);
  return settle();
}

}  // namespace filch::detail

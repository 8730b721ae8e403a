#include "scheduler/hosted.hpp"

#include "scheduler/search.hpp"

namespace filch::detail {

constinit pool_source default_pool_of_host = nullptr;

void spawn_in_order(worker& me, queued_task entry) noexcept {
  if (me.tasks.empty()) me.forks_below_tasks.store(me.forks.depth(), relaxed);
  if (me.forks.backlog() != 0) me.forks.publish();
  spawn(me, entry);
}

// The index is with a thread that is running, that is idle, or that is parked in a wait. The first
// will look in its inbox before it becomes either of the others.
void send_task(worker& me, std::size_t rank, queued_task entry) {
  me.queued.add();
  me.pool.hosted->inboxes[rank].push(entry);
  wake_for_inbox(*me.pool.workers.threads()[rank]);
  wake_every_waiter();
}

// A sender and a thread that becomes idle both pass this fence, so the later one sees the other.
void wake_for_inbox(worker& thread) noexcept {
  const inbox* const sent = inbox_of(thread);
  if (sent == nullptr) return;
  full_fence();
  if (!sent->empty()) static_cast<void>(thread.pool.sleep.summon(nullptr, thread, nullptr));
}

bool run_any_work(worker& me, look where) noexcept {
  const latch nothing{1};
  search anything(me, nothing);
  found_work found = anything.newest_task_or_fork();
  if (inbox& sent = *inbox_of(me); !found && !sent.empty()) found.task = sent.pop();
  if (!found && where == look::anywhere) found = anything.steal(platform::now());
  if (!found) return false;
  const helping working(me);
  found.run(me, runner::waiter);
  finish_tasks(me);
  return true;
}

group_latch::group_latch(scheduler& pool, const worker* maker) noexcept
    : latches_(pool.hosted->latches) {
  if (maker == nullptr) return;
  const scope* const origin =
      &maker->pool == &pool ? maker->forks.current : &pool.hosted->calls_from_other_pools;
  if (origin != nullptr) scoped_ = latches_.take(*origin, maker->rank);
}

group_latch::~group_latch() {
  if (scoped_ != nullptr) latches_.give_back(*scoped_);
}

}  // namespace filch::detail

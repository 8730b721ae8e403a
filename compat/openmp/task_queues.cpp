#include "task_queues.hpp"

#include <mutex>

namespace filch::openmp {
namespace {

constexpr std::int64_t credit_batch = 32;

// ---- Waking. A member counts itself among the idlers and then looks once more. Whoever gives it
// something to see then reads that count. Both fence in between, so one sees the other.

void fence() noexcept { std::atomic_thread_fence(seq_cst); }

bool has_idlers(const region& all) noexcept { return fence(), all.idlers.load(relaxed) != 0; }

// All members that wait inside tasks sleep on keys of their own, so that others' tasks, which they
// may not run, do not wake them.
const void* key_of(task_id waiter) noexcept {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a key is never read
  return reinterpret_cast<const void*>(static_cast<std::uintptr_t>(waiter));
}

// The last access to the group and, for a thread outside the team, to the region.
void take_off(const region& all, taskgroup& group, std::int64_t count) noexcept {
  const task_id owner = group.owner;
  const void* const barrier_key = group.holds_barriers ? all.meeting->key() : nullptr;
  if (group.unfinished.fetch_sub(count, release) != count) return;
  if (owner != task_id::none) notify_all(key_of(owner));
  if (barrier_key != nullptr) notify_all(barrier_key);
}

void settle(member& me) noexcept {
  const auto [group, count] = std::exchange(me.credit, {});
  if (count != 0) take_off(me.home, *group, count);
}

// ---- Searching.

struct found_task {
  task* work = nullptr;
  task_id anchor = task_id::none;
};

class search {
 public:
  // With no `waiter`, any task will do.
  search(member& me, const task_frame* waiter, const taskgroup* group, condition is_over) noexcept
      : me_(me), all_(me.home), waiter_(waiter), group_(group), is_over_(is_over) {}

  void run() noexcept {
    while (!is_over()) {
      found_task found = take_shared();
      if (found.work == nullptr) found = take_own();
      if (found.work == nullptr) found = idle();
      if (found.work == nullptr) break;
      if (me_.credit.group != &found.work->group) settle(me_);
      execute(me_, *found.work, found.anchor);
    }
    if (me_.credit.group != me_.current->group) settle(me_);
  }

 private:
  [[nodiscard]] bool is_over() const noexcept {
    bool result = false;
    return is_over_(result), result;
  }

  // What was pushed since the waiter began descends from it.
  found_task take_own() noexcept {
    const auto newest = me_.queue.peek_newest();
    if (!newest || (waiter_ != nullptr && newest->number < waiter_->since)) return {};
    return me_.queue.pop() ? found_task{newest->work, newest->anchor} : found_task{};
  }

  // Once a barrier has passed, what is queued belongs to the code after it.
  [[nodiscard]] bool may_take(const queued_task& entry) const noexcept {
    if (waiter_ == nullptr) return !is_over();
    return entry.group == group_ || entry.anchor == id_;
  }

  found_task take_shared() noexcept {
    if (all_.shared_count.load(relaxed) == 0) return {};
    const std::lock_guard guard(all_.shared_lock);
    const auto first = std::ranges::find_if(all_.shared, [&](const auto& each) {
      return may_take(each.second) || each.second.work->siblings.id == id_;
    });
    if (first == all_.shared.end()) return {};
    task* const work = first->second.work;
    all_.shared.erase(first);
    all_.shared_count.store(all_.shared.size(), relaxed);
    return {work, work->siblings.id};
  }

  // The parent of a stolen task may steal back what that task makes.
  found_task steal() noexcept {
    const std::size_t size = all_.plan.size;
    for (std::size_t left = size; left != 0; --left, ++me_.victim) {
      if (me_.victim >= size) me_.victim = 0;
      if (me_.victim == me_.index) continue;
      auto& queue = all_.members[me_.victim]->queue;
      if (locks_held != 0 && waiter_ != nullptr) share_all(queue);
      const auto entry =
          queue.steal_if([&](const queued_task& oldest) { return may_take(oldest); });
      if (entry) return {entry->work, entry->work->siblings.id};
    }
    return take_shared();
  }

  // A task that this waiter needs may lie under others, in the queue of a member that waits for
  // this waiter's lock. In the shared queue, any task can be reached.
  static void share_all(work_stealing_deque<queued_task>& queue) noexcept {
    while (const auto entry = queue.steal()) enqueue(nullptr, *entry->work, entry->anchor);
  }

  // Returns a task, or nothing when the wait is over.
  found_task idle() noexcept {
    if (me_.credit.group == group_) settle(me_);
    if (is_over()) return {};
    found_task found = steal();
    if (found.work != nullptr) return found;
    settle(me_);
    all_.idlers.fetch_add(1, relaxed);
    fence();
    wait_until(waiter_ != nullptr ? key_of(id_) : all_.meeting->key(),
               [&] { return is_over() || (found = steal()).work != nullptr; });
    all_.idlers.fetch_sub(1, relaxed);
    return found;
  }

  member& me_;
  region& all_;
  const task_frame* const waiter_;
  const taskgroup* const group_;
  const condition is_over_;
  const task_id id_ = waiter_ != nullptr ? waiter_->id : task_id::none;
};

}  // namespace

void enqueue(member* me, task& work, task_id anchor) noexcept {
  // The task may be gone as soon as it is queued. Its group may then end too.
  region& all = work.home;
  const task_id parent = work.siblings.id, owner = work.group.owner;
  if (me != nullptr && work.priority == 0) {
    me->queue.push({&work, &work.group, anchor, me->pushes++});
  } else {
    const std::lock_guard guard(all.shared_lock);
    all.shared.emplace(work.priority, queued_task{&work, &work.group, anchor, 0});
    all.shared_count.store(all.shared.size(), relaxed);
  }
  if (!has_idlers(all)) return;
  notify_all(all.meeting->key());
  for (const task_id waiter : {anchor, parent, owner}) notify_all(key_of(waiter));
}

void notify_parent(const region& all, task_id parent) noexcept {
  if (has_idlers(all)) notify_all(key_of(parent));
}

void count_in(member& me, taskgroup& group) noexcept {
  if (me.credit.group != &group) settle(me);
  if (me.credit.count == 0) {
    group.unfinished.fetch_add(credit_batch, relaxed);
    me.credit = {&group, credit_batch};
  }
  --me.credit.count;
}

void count_off(member* me, region& all, taskgroup& group) noexcept {
  if (me == nullptr) return take_off(all, group, 1);
  if (me->credit.group != &group) settle(*me);
  me->credit = {&group, me->credit.count + 1};
}

void run_descendants(member& me, const taskgroup* group, condition is_over) noexcept {
  const trace::waiting traced;
  search(me, me.current, group, is_over).run();
}

void run_any_tasks(member& me, condition is_over) noexcept {
  search(me, nullptr, &me.tasks, is_over).run();
}

}  // namespace filch::openmp

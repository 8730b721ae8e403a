#include "tasks.hpp"

#include <cstring>
#include <thread>

#include "filch/detail/task.hpp"
#include "filch/pool.hpp"
#include "phases.hpp"
#include "task_queues.hpp"

namespace filch::openmp {
namespace {

// ---- When to defer.
//
// A task that is run at once costs little more than a call. So a member queues one only while its
// queue is short. In a recursion, two for each member keep all of them fed, since the oldest are
// the largest. A task that makes many in a row gives no such promise, and may queue far more.

constexpr std::size_t short_queue = 2, long_queue = 64;  // for each member
constexpr std::uint32_t many_children = 16;
constexpr std::uint32_t deep_stack = 64;  // a recursion that never waits must not overflow it

// A task made under a lock may want that lock, which programs get away with on libgomp.
bool has_room(const member& me) noexcept {
  const task_frame& parent = *me.current;
  const bool is_recursion = parent.depth != 0 && parent.depth < deep_stack &&
                            parent.made < many_children && locks_held == 0;
  return me.queue.size() < me.home.plan.size * (is_recursion ? short_queue : long_queue);
}

// No barrier ends a thread's initial region, so nothing would be sure to run a queued task.
bool may_queue(const member& me) noexcept {
  return me.home.plan.parent != nullptr && !me.current->is_final;
}

// Children that wait for each other, or for their priority, are in no member's queue. With twice
// this many unfinished, their parent runs some before it makes more.
std::size_t few_children(const region& all) noexcept {
  return std::max<std::size_t>(all.plan.size * long_queue, 1024);
}

// ---- Recording. A task that is run at once is recorded as though it had been deferred, if it
// might have been.

task_id id_of_current(member& me) noexcept {
  task_id& id = me.current->id;
  if (id == task_id::none) id = task_id{++me.ids * max_pool_size + me.index};
  return id;
}

trace::key children_of(const region& all, task_id parent) noexcept {
  return {&all, static_cast<std::uint64_t>(parent)};
}

bool is_recorded(const member& me, bool may_defer) noexcept {
  return me.phase != nullptr && may_defer && !me.current->is_final;
}

void note_spawn(const void* key, outlined code) noexcept {
  trace::spawn(key, {trace::kind::task, {}, at_address(code)});
}

// A task with no id has had no children.
void note_children_awaited(const member& me) noexcept {
  if (me.phase != nullptr && me.current->id != task_id::none) {
    trace::follow(children_of(me.home, me.current->id));
  }
}

void note_end(const member& me, const task& work) noexcept {
  if (me.phase == nullptr) return;
  trace::note_if_on(trace::step::end_piece, children_of(me.home, work.siblings.id));
}

// ---- Running.

FILCH_INLINE void run_in_frame(member& me, task_frame& frame, outlined code, void* data) noexcept {
  task_frame* const outer = std::exchange(me.current, &frame);
  frame.since = me.pushes;
  frame.depth = outer->depth + 1;
  code(data);
  me.current = outer;
  if (frame.children != nullptr) release_children(frame);
}

FILCH_INLINE void run_at_once(member& me, outlined code, void* data, bool is_final) noexcept {
  const task_frame& parent = *me.current;
  task_frame frame{.icv = parent.icv,
                   .group = parent.group,
                   .anchor = parent.anchor,
                   .is_final = is_final || parent.is_final};
  run_in_frame(me, frame, code, data);
}

void set_head(void* data, std::span<const std::byte> head) noexcept {
  std::ranges::copy(head, static_cast<std::byte*>(data));
}

void run_undeferred(member& me, const task_request& request) noexcept {
  void* data = request.data;
  if (request.copy != nullptr) {
    request.copy(data = detail::allocate(request.bytes + 1, request.alignment), request.data);
  }
  set_head(data, request.head);
  if (is_recorded(me, request.may_defer)) {
    note_spawn(&request, request.code);
    const trace::piece traced(&request, children_of(me.home, id_of_current(me)));
    run_at_once(me, request.code, data, request.is_final);
  } else {
    run_at_once(me, request.code, data, request.is_final);
  }
  if (request.copy != nullptr) detail::deallocate(data, request.bytes + 1, request.alignment);
}

// `me` is null for the thread that fulfils an event, which may be any.
void complete(member* me, task& work, task_id anchor) noexcept {
  region& all = work.home;
  family& siblings = work.siblings;
  taskgroup& group = work.group;
  const task_id parent = siblings.id;
  bool wakes_parent = false;
  if (work.clauses) {
    const auto ready = siblings.order->release(*work.clauses);
    for (task* each : ready.tasks) {
      trace::precede(each);
      enqueue(me, *each, anchor);
    }
    wakes_parent = ready.ends_wait;
  }
  if (me != nullptr && !work.is_detached) note_end(*me, work);
  if (work.is_detached) all.open_events.fetch_sub(1, relaxed);
  const std::size_t bytes = work.bytes, alignment = work.alignment;
  work.~task();
  detail::deallocate(&work, bytes, alignment);

  const std::size_t holders = siblings.holders.fetch_sub(1, acq_rel) - 1;
  if (holders == 0) detail::destroy(siblings);
  if (wakes_parent || holders == 1 || holders == few_children(all)) notify_parent(all, parent);
  count_off(me, all, group);
}

// ---- Making.

// Members that have finished their part have left. They come back only for a region with tasks.
FILCH_COLD void note_first_task(region& all) noexcept {
  if (all.has_tasks.exchange(true, relaxed) || all.plan.threads == nullptr) return;
  all.unfinished_members.store(all.plan.size, relaxed);
  all.plan.threads->follow_with(all.sequel);
  notify_all(all.meeting->key());
}

task& make_task(member& me, const task_request& request) noexcept {
  task_frame& parent = *me.current;
  if (!me.home.has_tasks.load(relaxed)) note_first_task(me.home);
  if (parent.children == nullptr) parent.children = &detail::create<family>(id_of_current(me));
  parent.children->holders.fetch_add(1, relaxed);
  parent.made = std::min(parent.made + 1, many_children);
  count_in(me, *parent.group);

  const std::size_t alignment = std::max(request.alignment, alignof(task));
  const std::size_t offset = round_up(sizeof(task), alignment);
  auto* const block = static_cast<std::byte*>(detail::allocate(offset + request.bytes, alignment));
  task& work = *::new (block) task{.code = request.code,
                                   .data = block + offset,
                                   .home = me.home,
                                   .siblings = *parent.children,
                                   .group = *parent.group,
                                   .icv = parent.icv,
                                   .bytes = offset + request.bytes,
                                   .alignment = alignment,
                                   .priority = request.priority,
                                   .is_final = request.is_final || parent.is_final,
                                   .must_run = request.copy != nullptr || request.event != nullptr,
                                   .is_detached = request.event != nullptr};
  // The task's own copy of the handle is the first of its variables.
  if (work.is_detached) {
    me.home.open_events.fetch_add(1, relaxed);
    *request.event = &work;
    if (request.data != nullptr) *static_cast<void**>(request.data) = &work;
  }
  if (request.copy != nullptr) {
    request.copy(work.data, request.data);
  } else if (request.bytes != 0) {
    std::memcpy(work.data, request.data, request.bytes);
  }
  set_head(work.data, request.head);
  if (me.phase != nullptr) note_spawn(&work, request.code);
  return work;
}

// True if it follows no unfinished sibling.
bool put_in_order(task& work, void** clauses) {
  if (!work.siblings.order) work.siblings.order = std::make_unique<dependence_table>();
  work.clauses = std::make_unique<dependent>(clauses, &work);
  return work.siblings.order->request(*work.clauses);
}

// Not while an event is open: it may be for this very task to fulfil.
void limit_children(member& me) noexcept {
  const family& children = *me.current->children;
  const std::size_t few = few_children(me.home);
  if (children.unfinished() < 2 * few || me.home.open_events.load(relaxed) != 0) return;
  run_descendants(me, nullptr, [&](bool& is_over) { is_over = children.unfinished() < few; });
}

// The group that `cancel taskgroup` means, or null. It passes by one that only holds reductions.
template <class Group>
Group* cancellable(Group& innermost) noexcept {
  Group* const outer = innermost.outer;
  if (innermost.shared_reductions && outer->outer != nullptr) return outer;
  return outer != nullptr ? &innermost : nullptr;
}

}  // namespace

void execute(member& me, task& work, task_id anchor) noexcept {
  if (me.phase != nullptr) trace::note_if_on(trace::step::begin_piece, &work);
  if (work.must_run || !is_cancelled(me.home, work.group)) {
    task_frame frame{
        .icv = work.icv, .group = &work.group, .anchor = anchor, .is_final = work.is_final};
    run_in_frame(me, frame, work.code, work.data);
  }
  if (work.is_detached) note_end(me, work);
  if (!work.is_detached || work.awaited.fetch_sub(1, acq_rel) == 1) complete(&me, work, anchor);
}

void spawn(member& me, const task_request& request) noexcept {
  if (request.event == nullptr && is_cancelled(me.home, *me.current->group)) return;
  const bool is_plain = request.clauses == nullptr && request.event == nullptr;
  bool is_deferred = request.may_defer && may_queue(me) && (!is_plain || has_room(me));
  if (request.clauses != nullptr) {
    is_deferred = is_deferred && !dependent::names_all_memory(request.clauses);
    if (!is_deferred) wait_for_dependences(me, request.clauses);
  }
  if (!is_deferred && request.event == nullptr) return run_undeferred(me, request);

  task& work = make_task(me, request);
  const bool is_ready = request.clauses == nullptr || put_in_order(work, request.clauses);
  if (!is_deferred) return execute(me, work, me.current->anchor);
  if (is_ready) enqueue(&me, work, me.current->anchor);
  limit_children(me);
}

void wait_for_dependences(member& me, void** clauses) noexcept {
  const family* const children = me.current->children;
  if (children == nullptr || !children->order || children->order->empty()) return;
  dependence_table& order = *children->order;
  if (dependent::names_all_memory(clauses)) {
    return run_descendants(me, nullptr, [&](bool& is_over) { is_over = order.empty(); });
  }
  dependent waiting(clauses, nullptr);
  if (!order.request(waiting)) {
    run_descendants(me, nullptr, [&](bool& is_over) { is_over = waiting.is_ready(); });
  }
  static_cast<void>(order.release(waiting));  // no later sibling exists yet
}

taskgroup& begin_taskgroup(member& me) noexcept {
  auto& fresh = detail::create<taskgroup>();
  fresh.outer = std::exchange(me.current->group, &fresh);
  fresh.owner = id_of_current(me);
  fresh.holds_barriers = me.current == &me.implicit;
  return fresh;
}

void end_taskgroup(member& me) noexcept {
  taskgroup& group = *me.current->group;
  me.current->group = group.outer;
  run_descendants(me, &group,
                  [&](bool& is_over) { is_over = group.unfinished.load(acquire) == 0; });
  detail::destroy(group);
  note_children_awaited(me);
}

void cancel(taskgroup& innermost) noexcept {
  if (taskgroup* const group = cancellable(innermost)) group->is_cancelled.store(true, relaxed);
}

bool is_cancelled(const region& all, const taskgroup& innermost) noexcept {
  if (!all.process.may_cancel) return false;
  const taskgroup* const group = cancellable(innermost);
  return all.is_cancelled.load(acquire) || (group != nullptr && group->is_cancelled.load(relaxed));
}

void wait_for_own_tasks(member& me) noexcept {
  const taskgroup* group = me.implicit.group;
  run_any_tasks(me, [&](bool& is_over) {
    while (group != nullptr && group->unfinished.load(acquire) == 0) group = group->outer;
    is_over = group == nullptr;
  });
}

void finish_tasks(member& me) noexcept {
  wait_for_own_tasks(me);
  release_children(me.implicit);
  region& all = me.home;
  if (all.plan.threads == nullptr) return;
  if (all.unfinished_members.fetch_sub(1, relaxed) == 1) notify_all(all.meeting->key());
  run_any_tasks(me, [&](bool& is_over) { is_over = all.unfinished_members.load(relaxed) == 0; });
}

void release_children(task_frame& parent) noexcept {
  family* const children = std::exchange(parent.children, nullptr);
  if (children != nullptr && children->holders.fetch_sub(1, acq_rel) == 1) {
    detail::destroy(*children);
  }
}

// ---- Entry points.

// Older compilers pass fewer arguments, and do not set the flags for those that they leave out.
FILCH_ENTRY void GOMP_task(outlined code, void* data, void (*copy)(void*, void*), long bytes,
                           long alignment, bool may_defer, unsigned flags, void** clauses,
                           int priority, void** event) noexcept {
  member& me = self();
  const auto has = [flags](unsigned flag) { return (flags & flag) != 0; };
  if (!has(task_flag::depend | task_flag::detach) && copy == nullptr && me.phase == nullptr &&
      !me.home.process.may_cancel && !(may_defer && may_queue(me) && has_room(me))) {
    return run_at_once(me, code, data, has(task_flag::final));
  }
  spawn(me, {.code = code,
             .data = data,
             .copy = copy,
             .bytes = static_cast<std::size_t>(bytes),
             .alignment = static_cast<std::size_t>(alignment),
             .may_defer = may_defer,
             .is_final = has(task_flag::final),
             .priority = has(task_flag::priority) ? allowed_priority(me, priority) : 0,
             .clauses = has(task_flag::depend) ? clauses : nullptr,
             .event = has(task_flag::detach) ? event : nullptr});
}

FILCH_ENTRY void GOMP_taskwait() noexcept {
  member& me = self();
  me.current->made = 0;
  if (const family* const children = me.current->children) {
    run_descendants(me, nullptr, [&](bool& is_over) { is_over = children->unfinished() == 0; });
  }
  note_children_awaited(me);
}

FILCH_ENTRY void GOMP_taskwait_depend(void** clauses) noexcept {
  wait_for_dependences(self(), clauses);
}

FILCH_ENTRY void GOMP_taskwait_depend_nowait(void** clauses) noexcept {
  spawn(self(), {.code = [](void*) {}, .data = nullptr, .clauses = clauses});
}

// Programs poll with it, for what another member is doing.
FILCH_ENTRY void GOMP_taskyield() noexcept {
  if (self().home.plan.size > 1) std::this_thread::yield();
}

FILCH_ENTRY void GOMP_taskgroup_start() noexcept { begin_taskgroup(self()); }
FILCH_ENTRY void GOMP_taskgroup_end() noexcept { end_taskgroup(self()); }

FILCH_ENTRY void omp_fulfill_event(void* event) noexcept {
  task& work = *static_cast<task*>(event);
  if (work.awaited.fetch_sub(1, acq_rel) == 1) complete(nullptr, work, work.siblings.id);
}
FILCH_ENTRY void omp_fulfill_event_(void* event) noexcept { omp_fulfill_event(event); }

}  // namespace filch::openmp

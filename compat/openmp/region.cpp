#include "region.hpp"

#include <pthread.h>

#include <mutex>

#include "affinity_format.hpp"
#include "filch/pool.hpp"
#include "phases.hpp"
#include "reductions.hpp"
#include "task_queues.hpp"
#include "tasks.hpp"
#include "workshare.hpp"

namespace filch::openmp {

[[gnu::tls_model("initial-exec")]] constinit thread_local member* this_member = nullptr;

namespace {

// Objects that are used in last-in, first-out order, and are kept for the next time.
template <class T>
class reusable_stack {
 public:
  template <class Make>
  T& push(const Make& make) {
    if (used_ == all_.size()) all_.push_back(make());
    return *all_[used_++];
  }
  void pop() noexcept { --used_; }
  void drop_unused() noexcept { all_.resize(used_); }

 private:
  std::vector<std::unique_ptr<T>> all_;
  std::size_t used_ = 0;
};

// What a thread keeps for the regions that it leads. Its outermost active region always gets the
// same team, and so the same `threadprivate` variables.
struct leader {
  reusable_stack<region> regions;
  reusable_stack<team> teams;
  std::vector<member*> interrupted;  // what `this_member` was before each region
  bool is_announced = false;         // to the recorder, in this process
};

[[gnu::tls_model("initial-exec")]] constinit thread_local leader* this_leader = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local std::size_t bound_to = SIZE_MAX;

// The child has only the thread that forked, so the regions round it can never meet again.
void enter_forked_child() {
  if (this_leader != nullptr) this_leader->is_announced = false;
  for (member* me = this_member; me != nullptr; me = me->home.plan.parent) {
    me->home.is_orphaned = true;
  }
}

// A key's destructor, unlike a thread-local's, runs after those that may still use OpenMP, and does
// not run under `exit`, when the teams may be at work.
FILCH_COLD leader& become_leader() {
  static constinit pthread_key_t key{};
  static constinit std::once_flag once;
  std::call_once(once, [] {
    pthread_atfork(nullptr, nullptr, &enter_forked_child);
    const int error = pthread_key_create(&key, [](void* own) {
      member* const me = this_member;
      if (me != nullptr && me->home.has_tasks.load(relaxed)) finish_tasks(*me);  // detached ones
      this_member = nullptr;
      this_leader = nullptr;
      delete static_cast<leader*>(own);
    });
    if (error != 0) stop("OpenMP needs a thread-specific key, and the process has none left");
  });
  pthread_setspecific(key, this_leader = new leader);
  return *this_leader;
}

leader& as_leader() { return this_leader != nullptr ? *this_leader : become_leader(); }

// ---- A member's life.

void take_position(member& me) noexcept {
  const region_plan& plan = me.home.plan;
  me.where = position_of(me.index, plan.size, plan.policy, plan.leader);
  if (std::exchange(bound_to, me.where.place) != me.where.place) {
    bind_this_thread(me.home.process.places[me.where.place]);
  }
}

void begin_member(member& me) noexcept {
  const region_plan& plan = me.home.plan;
  me.implicit = {.icv = plan.icv, .group = &me.tasks};
  me.tasks.reductions = plan.reductions;
  me.share = nullptr;
  me.singles = me.barriers = 0;
  if (plan.policy != binding::none) take_position(me);
  if (me.home.process.displays_affinity && plan.size > 1) display_affinity_if_changed(me);
  me.phase = plan.is_recorded ? me.home.phases.data() : nullptr;
  if (me.phase != nullptr) resume_part(me);
  if (plan.loop) begin_loop(me, *plan.loop);
}

void run_member(member& me) noexcept {
  begin_member(me);
  me.home.plan.code(me.home.plan.data);
  if (me.phase != nullptr) leave_last_phase(me);
}

// ---- A region's life.

// Members keep their copies of the plan's cache lines for as long as it stays the same.
region& open_region(leader& own, region_plan& plan) {
  region& fresh = own.regions.push([] { return std::make_unique<region>(); });
  if (plan.initial == nullptr) plan.initial = &fresh;
  if (fresh.plan != plan) fresh.plan = plan;
  while (fresh.members.size() < plan.size) {
    fresh.members.push_back(std::make_unique<member>(fresh, fresh.members.size()));
  }
  if (!fresh.meeting || fresh.meeting->size() != plan.size) fresh.meeting.emplace(plan.size);
  own.interrupted.push_back(std::exchange(this_member, fresh.members.front().get()));
  return fresh;
}

template <class T>
void clear(std::atomic<T>& word) noexcept {
  if (word.load(relaxed) != T{}) word.store(T{}, relaxed);
}

void reset(region& ended) noexcept {
  free_workshares(ended);
  if (ended.is_cancelled.load(relaxed)) ended.meeting.reset();  // some members had arrived
  if (ended.is_orphaned) ended.is_orphaned = false;
  clear(ended.is_cancelled);
  clear(ended.loop_cancelled_before);
  clear(ended.has_tasks);
  clear(ended.singles);
}

std::size_t threads_wanted(const member& me, unsigned clause) noexcept {
  const controls& icv = me.current->icv;
  if (me.home.plan.active_level >= icv.max_active_levels) return 1;
  std::size_t wanted = clause != 0 ? clause : static_cast<std::size_t>(icv.threads);
  if (icv.is_dynamic) {
    std::size_t share = default_pool().size();
    for (const member* each = &me; each != nullptr; each = each->home.plan.parent) {
      share /= each->home.plan.size;
    }
    wanted = std::min(wanted, share);
  }
  return std::clamp<std::size_t>(wanted, 1, max_pool_size);
}

// How many of `others` more threads the limit allows. They are counted as busy.
int count_in(region& initial, int limit, int others) noexcept {
  int busy = initial.busy_threads.load(relaxed);
  for (;;) {
    const int allowed = std::clamp(limit - busy, 0, others);
    if (initial.busy_threads.compare_exchange_weak(busy, busy + allowed, relaxed)) return allowed;
  }
}

void check_not_orphaned(const region& all) noexcept {
  if (all.is_orphaned)
    stop("a child forked inside an OpenMP region waited for its parent's threads");
}

// The phases tell a recording all that the barrier would.
barrier::phase arrive_at(barrier& meeting, const member& me) {
  std::optional<trace::muted> unheard;
  if (trace::is_on()) unheard.emplace();
  return meeting.arrive(me.index);
}

std::unique_ptr<team> make_team() {
  return default_pool().run(
      [] { return std::make_unique<team>(team_options{.stack_size = environment().stack_size}); });
}

}  // namespace

region::region() : body{*this, &run_member}, sequel{*this, &finish_tasks} {}

region::~region() {
  free_workshares(*this);
  if (!members.empty()) release_children(members.front()->implicit);
}

void region::part::operator()(std::size_t index, std::size_t) const noexcept {
  member* const outer = std::exchange(this_member, whole.members[index].get());
  run(*this_member);
  this_member = outer;
}

FILCH_COLD member& become_initial_thread() noexcept {
  begin_initial_region(environment().initial);
  return *this_member;
}

void begin_initial_region(const controls& icv, int team_number, int teams) noexcept {
  region_plan plan{.icv = icv, .team_number = team_number, .teams = teams};
  if (const std::size_t places = environment().places.size(); places != 0) {
    plan.policy = binding::primary;
    plan.inner_policy = environment().binding_by_level.front();
    plan.leader = {bound_to != SIZE_MAX ? bound_to : 0, 0, places};
  }
  open_region(as_leader(), plan);
  begin_member(*this_member);
}

std::size_t begin_parallel(const parallel_request& request) noexcept {
  member& me = self();
  leader& own = as_leader();
  const region_plan& outer = me.home.plan;
  const settings& process = me.home.process;
  const auto level = static_cast<std::size_t>(outer.level);
  region_plan plan{.code = request.code,
                   .data = request.data,
                   .icv = me.current->icv,
                   .size = threads_wanted(me, request.threads),
                   .parent = &me,
                   .initial = outer.initial,
                   .reductions = request.reductions,
                   .level = outer.level + 1,
                   .team_number = outer.team_number,
                   .teams = outer.teams,
                   .policy = outer.inner_policy,
                   .leader = me.where,
                   .loop = request.loop};
  if (level + 1 < process.threads_by_level.size()) {
    plan.icv.threads = process.threads_by_level[level + 1];
  }
  if (const binding clause{request.flags & 7};
      plan.policy != binding::none && clause != binding::none) {
    plan.policy = clause;
  }
  plan.inner_policy = level + 1 < process.binding_by_level.size()
                          ? process.binding_by_level[level + 1]
                          : plan.policy;

  if (plan.icv.thread_limit != INT_MAX) {
    plan.counted = count_in(*plan.initial, plan.icv.thread_limit, static_cast<int>(plan.size) - 1);
    plan.size = static_cast<std::size_t>(plan.counted) + 1;
  }
  if (plan.size > 1) {
    plan.threads = &own.teams.push(make_team);
    plan.size = plan.threads->reserve(plan.size);
  }
  plan.active_level = outer.active_level + (plan.size > 1 ? 1 : 0);
  if (plan.reductions != nullptr) allocate_reductions(plan.reductions, plan.size);
  if (!std::exchange(own.is_announced, true)) trace::note_pool();
  // A nested region with one member would have one on any number of cores.
  plan.is_recorded = trace::is_on() && (outer.level == 0 || plan.size > 1);

  region& fresh = open_region(own, plan);
  if (plan.is_recorded) {
    const auto by_default = static_cast<unsigned>(me.current->icv.threads);
    begin_first_phase(fresh, request.threads != 0 && request.threads != by_default ? plan.size : 0);
  }
  if (plan.threads != nullptr) plan.threads->start(plan.size, fresh.body, at_address(plan.code));
  begin_member(*this_member);
  return plan.size;
}

void end_region() noexcept {
  member& me = *this_member;
  region& ended = me.home;
  leader& own = *this_leader;
  if (me.phase != nullptr) leave_last_phase(me);
  if (ended.plan.threads != nullptr) {
    check_not_orphaned(ended);
    ended.plan.threads->finish();
    own.teams.pop();
  } else if (ended.has_tasks.load(relaxed)) {
    finish_tasks(me);
  }
  if (me.phase != nullptr) trace::note_if_on(trace::step::end_loop, {});
  if (ended.plan.counted != 0)
    ended.plan.initial->busy_threads.fetch_sub(ended.plan.counted, relaxed);
  reset(ended);
  own.regions.pop();
  this_member = own.interrupted.back();
  own.interrupted.pop_back();
}

// A member arrives only when every task that descends from its implicit task has finished. So when
// the last has arrived, no task is left.
bool meet(member& me, const void* caller) noexcept {
  region& all = me.home;
  const auto is_cancelled = [&] { return all.is_cancelled.load(acquire); };
  if (me.phase != nullptr && !is_cancelled()) leave_phase(me, caller);
  if (all.has_tasks.load(relaxed)) wait_for_own_tasks(me);
  ++me.barriers;
  if (is_cancelled()) return false;
  if (all.plan.size > 1) {
    check_not_orphaned(all);
    barrier& meeting = *all.meeting;
    const barrier::phase joined = arrive_at(meeting, me);
    const auto is_over = [&] { return is_cancelled() || meeting.has_passed(joined); };
    wait_until(meeting.key(), [&] { return is_over() || all.has_tasks.load(relaxed); });
    if (!is_over()) run_any_tasks(me, [&](bool& result) { result = is_over(); });
    if (!meeting.has_passed(joined)) return false;
  }
  if (me.phase != nullptr) enter_next_phase(me);
  return true;
}

void release_teams() noexcept { as_leader().teams.drop_unused(); }

}  // namespace filch::openmp

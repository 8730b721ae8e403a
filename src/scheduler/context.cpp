// A thread's presence in a pool, as guards that nest on its stack.
#include "common/fail.hpp"
#include "scheduler/dispatch.hpp"

namespace filch::detail {

// ---- Pools.

scheduler& default_scheduler() { return scheduler::of(default_pool()); }

scheduler& current_scheduler() {
  worker* const me = context::current();
  return me != nullptr ? me->pool : scheduler::of(default_pool());
}

pool_id id_of(const scheduler& pool) noexcept { return pool.id; }
bool is_inherited(const scheduler& pool) noexcept { return pool.is_inherited(); }
scheduler& successor_of(const scheduler& pool) { return pool.successor(); }
std::uint32_t process_generation() noexcept { return process->forks_so_far; }
std::uint64_t unique_number() noexcept { return process->numbers_given.fetch_add(1, relaxed) + 1; }

bool is_bounded(const scheduler& pool) noexcept { return pool.options.bounded; }

scheduler& pool_of(const worker& me) noexcept { return me.pool; }
std::size_t pool_size(const worker& me) noexcept { return me.pool.sleep.size(); }
std::size_t pool_cpus(const worker& me) noexcept { return me.pool.where.cpus(); }
bool pool_is_placed(const worker& me) noexcept { return me.pool.where.is_placed(); }
std::size_t rank_of(const worker& me) noexcept { return me.rank; }
bool is_caller(const worker& me) noexcept { return me.is_caller(); }

std::size_t others_awake(const worker& me) noexcept {
  return me.pool.sleep.slots_taken() - (me.holds_slot ? 1 : 0);
}

std::optional<std::string> thread_name(const worker& me) {
  if (me.is_caller()) return std::nullopt;
  return me.pool.options.name + '-' + std::to_string(me.id);
}

void check_pool_alive(const worker& me) noexcept {
  if (me.has_outlived_pool) [[unlikely]] {
    fatal("a pool was destroyed from inside its own work");
  }
}

// ---- Contexts.

context::context(worker* known, scheduler& pool)
    : me(known != nullptr ? *known : pool.admit_caller()), is_visit_(known == nullptr) {}

context::~context() {
  thread_.innermost = outer_;
  joins_.resume(thread_);
  if (!is_visit_) return;
  check_pool_alive(me);
  me.mail.set(mailbox::state::closed);
}

void context::forget_all() noexcept {
  thread_state& thread = this_thread_state();
  thread.stop_nesting_joins();
  for (context*& link = thread.innermost; link != nullptr;) {
    link->joins_.forget();
    link = std::exchange(link->outer_, nullptr);
  }
}

worker* context::find(const scheduler& pool) noexcept {
  for (context* link = this_thread_state().innermost; link != nullptr; link = link->outer_) {
    if (&link->me.pool == &pool) return &link->me;
  }
  return nullptr;
}

// In a bounded pool, a caller that only waits takes no index from the threads. One that holds an
// index may be the only thread that can run the task.
help context::help_allowed() const noexcept {
  if (!platform::has_stack_to_spare()) return help::nothing;
  if (!me.is_caller()) return help::forks_and_tasks;
  const bool is_bounded = me.pool.options.bounded;
  const bool has_index = me.rank != no_rank;
  if (me.pool.has_special_threads() || (is_visit_ && outer_ != nullptr)) {
    return has_index ? help::when_stranded : help::nothing;
  }
  if (is_bounded && !has_index) return help::when_stranded;
  // Its pinned work would run on top of a task that it had started, and might wait for that.
  return thread_.pinned != nullptr ? help::forks : help::forks_and_tasks;
}

weak_context::weak_context(scheduler& pool, const latch& goal) {
  std::optional<pool_pin> pin;
  if (context::find(pool) == nullptr) pin.emplace();
  if (goal.is_open()) return;
  if (pool.is_inherited()) raise_misuse(waited_across_fork);
  context_.emplace(pool);
}

bool is_left_behind(const scheduler& pool, const latch& goal) noexcept {
  const pool_pin pin;
  return !goal.is_open() && pool.is_inherited();
}

void enter_by_id(pool_id id, function_ref<worker&> body) {
  if (worker* const me = context::current(); me != nullptr && me->pool.id == id) return body(*me);
  const auto has_id = [id](scheduler& each) { return each.id == id; };
  if (const pool_pin pin; scheduler* const found = listed_pool::find(pin, has_id)) {
    return body(context(*found).me);
  }
  body(context().me);  // with no pin held: making the default pool may destroy a duplicate
}

// ---- Slots.

slot::slot(worker& me) noexcept : me_(me), is_taken_(!std::exchange(me.holds_slot, true)) {
  if (is_taken_) me.pool.sleep.take_slot();
}

slot::~slot() {
  if (!is_taken_) return;
  me_.holds_slot = false;
  if (!me_.pool.is_inherited()) me_.pool.sleep.release_slot(&me_);
}

namespace {

// A thread that parks most likely waits for one of the tasks that it has just made. The deque of
// hand-offs has one priority, so what is left there of another goes back to where it was.
void hand_off(worker& me) noexcept {
  task_queue& tasks = me.tasks;
  std::size_t left_over =
      tasks.handoff_level() != thread_priority() ? tasks.handed_off().size() : 0;
  const level_set children = me.pool.sleep.is_crowded() ? all_levels : only(thread_priority());
  if (tasks.hand_off_children(children, thread_priority())) {
    for (; left_over != 0; --left_over) {
      if (const queued_task entry = steal_to_requeue(me, tasks.handed_off())) requeue(me, entry);
    }
    static_cast<void>(tasks.begin_children());
    after_push(me, thread_priority());
  }
  if (tasks.handed_off().empty()) return;
  me.handed_off_at.store(platform::now(), relaxed);
  me.pool.sleep.board.handoffs.insert(me.key);
}

}  // namespace

lent_slots::lent_slots(reason why, const void* key) noexcept : why_(why), key_(key) {
  for (context* link = this_thread_state().innermost; link != nullptr; link = link->outer_) {
    worker& me = link->me;
    if (!std::exchange(me.holds_slot, false)) continue;
    link->lender_ = this;
    coordinator& sleep = me.pool.sleep;
    // The tasks of a caller and of a hosted pool keep their order.
    if (why != reason::pause && !me.is_caller() && !me.pool.hosted) hand_off(me);
    // With its forks public and its alarm raised, no thread needs a heavy fence on its account.
    if (me.forks.backlog() != 0) share_forks(me, me.forks.raised_signals());
    sleep.board.withdraw(me);
    if (why == reason::block) sleep.begin_blocking();
    if (key != nullptr) sleep.begin_loan(me);
    sleep.release_slot(&me);
    // One that waits in this pool does this itself, slot or no slot.
    if (sleep.waiting().any() && !sleep.waiting().contains(me.key)) sleep.watch_for_work(&me);
  }
}

void lent_slots::note_ticket(std::uint32_t ticket) const noexcept {
  for (context* link = this_thread_state().innermost; link != nullptr; link = link->outer_) {
    if (link->lender_ == this && link->me.loan.note_ticket(key_, ticket)) wake_if_needed(link->me);
  }
}

lent_slots::~lent_slots() {
  for (context* link = this_thread_state().innermost; link != nullptr; link = link->outer_) {
    if (link->lender_ != this) continue;
    link->lender_ = nullptr;
    worker& me = link->me;
    coordinator& sleep = me.pool.sleep;
    me.holds_slot = true;
    sleep.take_slot();
    if (why_ == reason::block) sleep.end_blocking();
    if (key_ != nullptr) sleep.end_loan(me);
    sleep.board.handoffs.erase(me.key);
  }
}

}  // namespace filch::detail

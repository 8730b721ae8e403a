// What the runtime knows about a region, each of its members, and the task that a member is
// running. docs/internals/openmp.md explains how they fit together.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "common.hpp"
#include "filch/barrier.hpp"
#include "filch/team.hpp"
#include "filch/work_stealing_deque.hpp"
#include "loop.hpp"
#include "settings.hpp"

namespace filch::openmp {

class reduction_storage;
struct family;
struct member;
struct region;
struct task;
struct workshare;

// Names a task that may have to wait for others. It is never reused, unlike an address.
enum class task_id : std::uint64_t { none };

// The deferred tasks of a `taskgroup`. Each implicit task has one too, for those outside any.
struct taskgroup {
  alignas(line_pair) std::atomic<std::int64_t> unfinished{0};  // or more: see `group_credit`
  alignas(line_pair) taskgroup* outer = nullptr;
  task_id owner = task_id::none;  // the task that opened it, unless it is an implicit task's own
  bool holds_barriers = true;     // that task is implicit, and may meet one before the group ends
  std::uintptr_t* reductions = nullptr;
  // Those of a worksharing construct. A `scope` outlasts its workshare, so the groups share them.
  std::shared_ptr<const reduction_storage> shared_reductions;
  std::atomic<bool> is_cancelled{false};
};

// A task while it runs. It lives on the stack of its thread.
struct task_frame {
  controls icv;
  taskgroup* group = nullptr;
  family* children = nullptr;      // made when it first defers one
  task_id id = task_id::none;      // given when it first needs one
  task_id anchor = task_id::none;  // the nearest ancestor that has lost a child to another member
  std::uint64_t since = 0;         // its member's pushes before it began
  std::uint32_t depth = 0;         // explicit tasks on this stack, this one included
  std::uint32_t made = 0;          // deferred children since its last `taskwait`
  bool is_final = false;
};

// A task in a queue, with all that a waiter needs to choose it without following the pointer.
struct queued_task {
  task* work;
  const taskgroup* group;
  task_id anchor;
  std::uint64_t number;  // among its member's pushes
};

// Counts that a member has taken on a group, and no task stands for. It keeps them only while it
// runs tasks of that group, which cannot end anyway. So not every task writes the group's word.
struct group_credit {
  taskgroup* group = nullptr;
  std::int64_t count = 0;
};

// One thread's part in a region. Others touch only `queue` and `tasks`.
struct alignas(line_pair) member {
  member(region& own_region, std::size_t own_index) : home(own_region), index(own_index) {}

  region& home;
  const std::size_t index;
  task_frame* current = &implicit;
  std::uint64_t pushes = 0;
  std::uint64_t ids = 0;
  group_credit credit;
  std::size_t victim = 0;

  loop_cursor loop;
  workshare* share = nullptr;  // of its latest worksharing construct
  std::uint64_t singles = 0, barriers = 0;
  position where;
  const trace::loop_call* phase = nullptr;  // unless the region is recorded

  task_frame implicit;
  taskgroup tasks;
  work_stealing_deque<queued_task> queue;
};

// What is fixed when a region starts.
struct region_plan {
  bool operator==(const region_plan&) const = default;

  outlined code = nullptr;
  void* data = nullptr;
  controls icv{};
  std::size_t size = 1;
  team* threads = nullptr;   // null if one thread was asked for
  int counted = 0;           // of those, in `initial->busy_threads`
  member* parent = nullptr;  // null for the region round a thread's, a target's or a team's start
  region* initial = nullptr;
  std::uintptr_t* reductions = nullptr;
  int level = 0, active_level = 0;
  int team_number = 0, teams = 1;
  bool is_recorded = false;
  binding policy = binding::none;
  binding inner_policy = binding::none;  // for a region inside it that has no `proc_bind` clause
  position leader{};
  std::optional<loop_spec> loop{};  // of a combined `parallel for`
};

// A thread keeps one for each depth of nesting, and uses it again and again.
struct alignas(line_pair) region {
  // What the team's threads call.
  struct part {
    void operator()(std::size_t index, std::size_t size) const noexcept;
    region& whole;
    void (*run)(member&) noexcept;
  };

  region();
  ~region();

  // ---- Rarely written.
  const part body, sequel;
  std::atomic<bool> has_tasks{false};
  std::atomic<bool> is_cancelled{false};
  std::atomic<std::uint64_t> loop_cancelled_before{0};  // this barrier, counting from 1
  const settings& process = environment();
  bool is_orphaned = false;  // by a fork inside it
  std::vector<std::unique_ptr<member>> members;
  region_plan plan;

  std::optional<barrier> meeting;
  std::array<trace::loop_call, 2> phases;

  // ---- Worksharing.
  alignas(line_pair) std::atomic<workshare*> oldest_share{nullptr};
  std::atomic<std::uint64_t> singles{0};
  void* copied = nullptr;  // by `copyprivate`
  std::atomic<int> busy_threads{1};

  // ---- Tasks.
  alignas(line_pair) std::atomic<std::size_t> idlers{0};  // members that look for a task in vain
  alignas(line_pair) std::atomic<std::size_t> unfinished_members{0};
  std::atomic<std::size_t> open_events{0};
  // Tasks with a priority, and those that a thread outside the team has made ready.
  alignas(line_pair) std::atomic<std::size_t> shared_count{0};
  word_lock shared_lock;
  std::multimap<int, queued_task, std::greater<>> shared;
};

// Null until the thread first uses OpenMP, and while a team's thread is between regions.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local member* this_member;

// The program's locks and `critical` sections that this thread is inside.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local int locks_held;

// Gives this thread a region of its own, with one member.
member& become_initial_thread() noexcept;

[[nodiscard]] inline member& self() noexcept {
  member* const known = this_member;
  return known != nullptr ? *known : become_initial_thread();
}

}  // namespace filch::openmp

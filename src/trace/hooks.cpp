#include "scheduler/hooks.hpp"

#include <optional>
#include <utility>

#include "scheduler/interface.hpp"
#include "trace/session.hpp"
#include "trace/tracy.hpp"

namespace filch::detail::trace {
namespace {

constinit thread_local std::optional<source_line> next_fork;

}  // namespace

void note(step what, key subject, const label* name) noexcept {
  with_recorder([&](recorder& own) { own.note(what, subject, name); });
}

void note_site(const label& name, std::uint64_t limit) noexcept {
  with_recorder([&](recorder& own) { own.note_site(name, limit); });
}

void note_worker() noexcept {
  if constexpr (to_tracy::is_built_in)
    to_tracy::name_this_thread(*thread_name(*context::current()));
  if (is_on()) with_recorder([](recorder&) {});  // its track starts here
}

// ---- Joins.

void name_next_fork(source_line where) noexcept { next_fork = where; }

void note_forking(fork_stack& forks) noexcept {
  with_recorder([&](recorder& own) {
    own.note_forking();
    forks.untimed = 0;
    forks.raise(fork_stack::tracing);
  });
}

void note_fork(fork_stack& forks, const char* branch) noexcept {
  forks.untimed = 0;
  if (!is_on()) return forks.lower(fork_stack::tracing);
  const auto* const run = reinterpret_cast<const void*>(forks.pushed_at(forks.depth() - 1).run);
  const label name = next_fork ? label{kind::fork, {}, *std::exchange(next_fork, std::nullopt)}
                               : label{kind::fork, branch, at_address(run, api::cpp)};
  with_recorder([&](recorder& own) { own.note_fork(forks, name); });
}

bool note_pop(fork_stack& forks, const job& forked, second_branch fate) noexcept {
  bool is_timed = false;
  with_recorder([&](recorder& own) { is_timed = own.note_pop(forks, forked, fate); });
  return is_timed;
}

void note_joined(const job& forked) noexcept {
  if (is_on()) with_recorder([&](recorder& own) { own.note_joined(forked); });
}

// ---- Loops.

void plan_loop(loop_call& call) noexcept {
  with_recorder([&](recorder& own) { own.plan_loop(call); });
}

void note_loop(const loop_call& call) noexcept {
  with_recorder([&](recorder& own) { own.note_loop(call); });
}

void note_part(const loop_call& region, loop_kind part, source_line where, std::uint64_t first,
               std::uint64_t items) noexcept {
  if (untimed_chunks& passing = passing_chunks;
      passing.left != 0 && passing.call == region.key && passing.part == part) {
    --passing.left;
    passing.items += items;
  } else if (is_on()) {
    const label name{kind::loop, region.name.name, where};
    with_recorder([&](recorder& own) { own.note_chunk(region, part, name, first, items); });
  }
}

void note_chunk(const loop_call& call, std::uint64_t first, std::uint64_t items) noexcept {
  note_part(call, call.schedule, call.name.where, first, items);
}

void rename_region(source_line where) noexcept {
  with_recorder([&](recorder& own) { own.rename_region(where); });
}

// ---- Locks.

void want_lock(const void* lock, lock_kind kind, const label& name) noexcept {
  with_recorder([&](recorder& own) { own.want_lock(lock, kind, name); });
}

void note_lock(lock_step what, const void* lock) noexcept {
  if (const access locked(access::if_enrolled); locked.get() != nullptr) {
    locked.get()->note_lock(what, lock);
  }
}

}  // namespace filch::detail::trace

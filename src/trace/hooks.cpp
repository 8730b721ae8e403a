#include "scheduler/hooks.hpp"

#include "scheduler/interface.hpp"
#include "trace/session.hpp"
#include "trace/tracy.hpp"

namespace filch::detail::trace {

void note(step what, key subject, const label* name) noexcept {
  with_recorder([&](recorder& own) { own.note(what, subject, name); });
}

void note_worker() noexcept {
  if constexpr (to_tracy::is_built_in)
    to_tracy::name_this_thread(*thread_name(*context::current()));
  if (is_on()) with_recorder([](recorder&) {});  // its track starts here
}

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
  with_recorder([&](recorder& own) { own.note_fork(forks, branch); });
}

bool note_pop(fork_stack& forks, const job& forked, second_branch fate) noexcept {
  bool is_timed = false;
  with_recorder([&](recorder& own) { is_timed = own.note_pop(forks, forked, fate); });
  return is_timed;
}

void note_joined(const job& forked) noexcept {
  if (is_on()) with_recorder([&](recorder& own) { own.note_joined(forked); });
}

void note_loop(key loop, const loop_shape& shape, const label& name) noexcept {
  with_recorder([&](recorder& own) { own.note_loop(loop, shape, name); });
}

void note_chunk(key loop, std::uint64_t first, std::uint64_t items) noexcept {
  if (untimed_chunks& passing = passing_chunks; passing.left != 0 && passing.loop == loop.bits) {
    --passing.left;
    passing.items += items;
    return;
  }
  with_recorder([&](recorder& own) { own.note_chunk(loop, first, items); });
}

}  // namespace filch::detail::trace

// work_board: whatever sweeps and withdrawals a push meets, its member ends up listed.
#include "bare_pool.hpp"

namespace model {
namespace {

using detail::member;
using filch::priority;
using state = bare_pool::state;

// The pool is full, so nobody is woken, and each announcement lowers the alarm.
class fixture {
 public:
  fixture() {
    pool.sleep.take_slot();
    bare_pool::enter(owner);
  }

  void sweep() {
    for (int left = 1 + choose(2); left != 0; --left) {
      pool.sleep.sweep_if_due(sweeper_, now_ += detail::tuning::sweep_period);
    }
  }

  void require_work_is_known() const {
    const detail::work_board& board = pool.sleep.board;
    const detail::level_set levels = board.levels_with_work(owner);
    require((levels & ~board.levels_listed(owner)) == 0, "a member with work is not listed");
    const bool is_silent = !owner.forks.is_raised(detail::fork_stack::alarm);
    if (is_silent) {
      require((owner.listed_at & ~board.levels_listed(owner)) == 0,
              "a silent member is not listed");
    }
    if (levels == 0 && !is_silent) return;
    require(board.any() && pool.sleep.may_have_work(), "the pool seems to have no work");
  }

  bare_pool pool{1};
  member& owner = pool.caller();

 private:
  member& sweeper_ = pool.caller();
  detail::nanoseconds now_ = 0;
};

MODEL(work_board, sweep_against_pushes, brief) {
  system::settings().has_heavy_fence = choose(4) != 0;
  fixture board;
  if (maybe()) board.pool.push_and_pop(board.owner);
  const auto push = [&] {
    for (int left = choose(3); left != 0; --left) board.pool.push_and_pop(board.owner);
    if (choose(4) != 0) board.pool.push(board.owner, maybe() ? priority::normal : any_priority());
  };
  concurrently(push, [&] { board.sweep(); });
  board.require_work_is_known();
}

// The sweep runs no heavy fence for a member that it finds at rest.
MODEL(work_board, sweep_against_a_member_that_resumes, brief) {
  fixture board;
  member& owner = board.owner;
  board.pool.push_and_pop(owner);
  const auto rest_and_push = [&] {
    const state rest = maybe() ? state::open : state::closed;
    if (maybe()) board.pool.push(owner);
    owner.mail.set(rest);
    if (maybe()) return;
    bare_pool::enter(owner, rest);
    board.pool.push(owner);
  };
  concurrently(rest_and_push, [&] { board.sweep(); });
  board.require_work_is_known();
}

MODEL(work_board, withdraw_against_a_sweep, brief) {
  fixture board;
  const auto any_steps = [&] {
    for (int left = 4; left != 0; --left) {
      if (maybe()) board.pool.sleep.board.withdraw(board.owner);
      const priority level = maybe() ? priority::normal : priority::high;
      maybe() ? board.pool.push(board.owner, level)
              : static_cast<void>(board.owner.tasks.pop(level));
    }
  };
  concurrently(any_steps, [&] { board.sweep(); });
  board.require_work_is_known();
}

}  // namespace
}  // namespace model

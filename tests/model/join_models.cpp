// `join` in a real pool.
#include <array>

#include "filch/join.hpp"
#include "support.hpp"

namespace model {
namespace {

// The left side is a long leaf: it ends only when another thread has started the right.
void join_long_leaf() {
  awaited_work right;
  filch::join([&] { right.await_start(); }, [&] { right.run(); });
  right.check();
}

// Deep enough that the alarm is lowered, so that the innermost fork stays private.
void join_long_leaf_below(int depth) {
  if (depth == 0) return join_long_leaf();
  work right;
  filch::join([&] { join_long_leaf_below(depth - 1); }, [&] { right.run(); });
  right.check();
}

MODEL(join, long_leaf, usual) {
  any_pool pool(2);
  pool.run([] { join_long_leaf(), join_long_leaf(); });
}

MODEL(join, private_fork_behind_long_leaf, usual) {
  any_pool pool(2);
  pool.run([] { filch::join([] { join_long_leaf_below(choose(5)), join_long_leaf(); }, [] {}); });
}

// The empty join lowers the alarm just as the worker, going to sleep, clears the work flag.
MODEL(join, alarm_lowered_as_worker_sleeps, brief) {
  filch::pool pool(2);
  awaited_work first;
  const auto left = [&] {
    first.await_start();
    filch::join([] {}, [] {});
    await_quiet();
    join_long_leaf();
  };
  pool.run([&] { filch::join(left, [&] { first.run(); }); });
}

MODEL(join, three_at_once, usual) {
  any_pool pool(3);
  awaited_work second;
  awaited_work third;
  pool.run([&] {
    filch::join([&] { second.await_start(), third.await_start(); },
                [&] { second.run(), third.await_start(); }, [&] { third.run(); });
  });
  second.check(), third.check();
}

void fork_tree(std::span<work> leaves) {
  if (leaves.size() == 1) return leaves[0].run();
  const std::size_t half = leaves.size() / 2;
  filch::join([&] { fork_tree(leaves.first(half)); }, [&] { fork_tree(leaves.subspan(half)); });
}

MODEL(join, tree, usual) {
  any_pool pool(2 + choose(2));
  std::array<work, 6> leaves;
  pool.run([&] { fork_tree(leaves); });
  check_all(leaves);
}

thread_local bool is_in_join = false;

MODEL(join, waiter_runs_only_needed_work, usual) {
  any_pool pool(3);
  const auto caller = [&] {
    const thread_id own = this_thread();
    const auto leaf = [&] {
      require(!is_in_join || this_thread() == own, "a waiter ran another caller's fork");
    };
    is_in_join = true;
    pool.run([&] { filch::join(yield, [&] { filch::join(yield, leaf); }); });
  };
  concurrently(caller, caller);
}

MODEL(join, exception, usual) {
  any_pool pool(2);
  const bool left_throws = maybe();
  const auto fail_if = [](bool fails) {
    if (fails) throw 1;
  };
  const auto both = [&] { filch::join([&] { fail_if(left_throws); }, [&] { fail_if(true); }); };
  require(throws<int>([&] { pool.run(both); }), "the exception was lost");
}

}  // namespace
}  // namespace model

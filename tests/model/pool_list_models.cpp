// The list of pools, which is read with no lock while pools are made and destroyed.
#include <array>
#include <memory>

#include "internals.hpp"

namespace model {
namespace {

bool is_listed(detail::pool_id id) {
  const detail::pool_pin pin;
  const auto has_id = [id](const detail::scheduler& each) { return each.id == id; };
  return detail::listed_pool::find(pin, has_id) != nullptr;
}

// The oldest pool is last in the list, so a reader passes every entry that changes.
MODEL(pool_list, changes_while_it_is_read, usual) {
  const filch::pool oldest(1);
  const detail::pool_id id = detail::id_of(oldest);
  auto doomed = std::make_unique<filch::pool>(1);
  const auto make_two = [] {
    auto older = std::make_unique<filch::pool>(1);
    const filch::pool newer(1);
    if (maybe()) older.reset();
  };
  const auto read = [&] {
    for (int left = 3; left != 0; --left, yield()) require(is_listed(id), "a pool was missed");
  };
  concurrently(make_two, [&] { doomed.reset(); }, read, read);
}

// Entries alone: the end of a whole pool has fences that would make up for a missing ordering.
MODEL(pool_list, entries_outlive_their_readers, usual) {
  const filch::pool pool(1);
  const auto make_entry = [&core = detail::scheduler::of(pool)] {
    return std::make_unique<detail::listed_pool>(core);
  };
  const auto read = [] {
    for (int turns = choose(16); turns != 0; --turns) yield();
    require(!is_listed(detail::pool_id::none), "a pool has no id");
  };
  concurrently([&] { std::array{make_entry(), make_entry()}.back().reset(); }, read, read);
}

// Work for a pool that is being destroyed runs there or in the current pool, and is never lost.
MODEL(pool_list, entered_while_it_is_destroyed, few) {
  filch::pool current(1);
  auto doomed = std::make_unique<filch::pool>(1);
  const detail::pool_id id = detail::id_of(*doomed);
  work task;
  const auto submit = [&](detail::worker&) { filch::submit([&] { task.run(); }); };
  concurrently([&] { doomed.reset(); },
               [&] { current.run([&] { detail::enter_by_id(id, submit); }); });
  current.wait_idle();
  task.check();
}

}  // namespace
}  // namespace model

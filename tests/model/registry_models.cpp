// Finding other workers, in a pool with more of them than the checker has threads.
#include <cstddef>
#include <vector>

#include "internals.hpp"
#include "scheduler/search.hpp"

namespace model {
namespace {

// Holds workers that no thread stands behind, so that the next caller needs a new one.
class crowded_pool {
 public:
  explicit crowded_pool(std::size_t callers) {
    while (held_.size() < callers) held_.push_back(&core_.admit_caller());
  }
  ~crowded_pool() {
    for (detail::worker* each : held_) each->mail.set(detail::mailbox::state::closed);
  }
  crowded_pool(const crowded_pool&) = delete;
  crowded_pool& operator=(const crowded_pool&) = delete;

  detail::scheduler& core() { return core_; }

 private:
  filch::pool pool_{1};
  detail::scheduler& core_ = detail::scheduler::of(pool_);
  std::vector<detail::worker*> held_;
};

MODEL(registry, grows_while_it_is_read, few) {
  crowded_pool pool(8);
  concurrently([&] { const detail::context ninth(pool.core()); },
               [&] { require(pool.core().stats().workers.size() >= 8, "a worker went missing"); });
}

// The victim follows its lead to a thief that is newer than its view of the registry.
MODEL(registry, lead_to_a_newcomer, usual) {
  crowded_pool pool(detail::tuning::callers_per_look);
  const detail::context victim(pool.core());
  detail::job forked([](detail::job&) noexcept {});
  const detail::entered_scope inside(victim.me, &forked.done);
  detail::share_forks(victim.me, victim.me.forks.push(0, forked), false);
  const detail::latch other_goal{1};
  const auto look = [](detail::worker& me, const detail::latch& goal) {
    return static_cast<bool>(detail::search(me, goal, {&goal}).steal(0));
  };
  concurrently(
      [&] { require(!look(victim.me, other_goal), "a waiter took work that it does not need"); },
      [&] {
        const detail::context newcomer(pool.core());
        while (!look(newcomer.me, forked.done)) yield();
      });
}

}  // namespace
}  // namespace model

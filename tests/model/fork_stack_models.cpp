// fork_stack: each job is kept by its owner or stolen by one thief, never both or neither.
#include <forward_list>
#include <utility>

#include "filch/detail/fork_stack.hpp"
#include "queues/scope.hpp"
#include "queues/shared_fence.hpp"
#include "support.hpp"

namespace model {
namespace {

using filch::detail::fork_stack;
using filch::detail::job;
using filch::detail::latch;
using filch::detail::scope;
using filch::detail::scope_stack;

struct counted_job : job {
  counted_job() noexcept
      : job([](job& self) noexcept { static_cast<counted_job&>(self).payload.run(); }) {}

  work payload;
};

enum class publishing { never, sometimes };

// Each fork has a scope of its own, below that of the fork before it.
class fixture {
 public:
  explicit fixture(publishing policy) : policy_(policy) {}

  // Forks `depth` jobs, one inside another, and sometimes a second nest after the first.
  void fork(int depth) {
    if (depth == 0) return;
    counted_job forked;
    const fork_stack::index at = forks_.depth();
    require(at < forks_.capacity() || forks_.grow(), "the stack did not grow");
    const scope* const outer = std::exchange(forks_.current, enter_scopes());
    forks_.push(at, forked);
    if (policy_ == publishing::sometimes && maybe()) forks_.publish();

    fork(depth - 1);
    if (choose(3) == 0) fork(depth - 1);

    if (forks_.pop_private(at) || forks_.reclaim()) {
      forked.run(forked);
    } else {
      while (!forked.done.is_open()) yield();
    }
    forked.payload.check();
    scopes_.leave();
    forks_.current = outer;
  }

  void steal(bool may_force) {
    auto seen = forks_.look();
    if (may_force && !seen.has_public() && forks_.has_jobs(seen)) {
      static_cast<void>(is_needed(forks_.oldest(seen)));
      forks_.force(seen, fence_);
      seen = forks_.look();
    }
    if (!seen.has_public()) return;
    const fork_stack::fork oldest = forks_.oldest(seen);
    const bool needed = is_needed(oldest);
    if (!forks_.steal(seen)) return;
    require(needed, "a stolen job was seen with another's scope");
    oldest.work->run(*oldest.work);
    oldest.work->done.count_down();
  }

 private:
  // Some links of the chain are new, as another worker's may be, and a late thief can meet them.
  const scope* enter_scopes() {
    const auto extend = [&](const scope* parent) {
      return choose(4) != 0 ? parent : others_.emplace_front().enter(nullptr, parent, {});
    };
    require(scopes_.reserve(), "there was no room for a scope");
    const latch* const goal = forks_.current == nullptr ? &root_ : nullptr;
    return extend(scopes_.enter(goal, extend(forks_.current), {}));
  }

  [[nodiscard]] bool is_needed(fork_stack::fork candidate) const {
    return candidate.origin != nullptr && candidate.origin->is_needed_by(&root_);
  }

  publishing policy_;
  fork_stack forks_{1};
  filch::detail::shared_fence fence_;
  scope_stack scopes_;
  std::forward_list<scope_stack> others_;
  latch root_{1};
};

void race(publishing policy, bool may_force) {
  fixture stack(policy);
  const auto thief = [&] { stack.steal(may_force), stack.steal(may_force); };
  concurrently([&] { stack.fork(1 + choose(3)), stack.fork(1 + choose(2)); }, thief, thief);
}

MODEL(fork_stack, published, many) { race(publishing::sometimes, false); }
MODEL(fork_stack, forced, many) { race(publishing::never, true); }
MODEL(fork_stack, forced_and_published, many) { race(publishing::sometimes, true); }

MODEL(fork_stack, fence_refused, many) {
  system::settings().heavy_fences = choose(2);
  race(publishing::sometimes, true);
}

}  // namespace
}  // namespace model

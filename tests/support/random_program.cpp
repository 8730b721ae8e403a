// Making a random program, and its serial run.
#include "support/random_program.hpp"

#include <algorithm>

#include "support/random_steps.hpp"

namespace filch::test {
namespace {

class builder {
 public:
  builder(std::span<step> steps, std::uint64_t seed, const program_shape& shape)
      : steps_(steps), shape_(shape), random_(seed) {}

  // Gives `self` that many descendants.
  void build(step& self, std::uint32_t descendants, bool may_fail, bool is_away) {
    self.own = {random_.next() | 1, random_.next()};
    self.choices = static_cast<std::uint32_t>(random_.next());
    self.hindered = choose_hindrance();
    self.does = choose_action(descendants);
    // Work that has left a bounded pool must not need a task back in it.
    const bool may_go_home = self.does == action::other_pool || self.does == action::coroutine;
    if (shape_.is_bounded && is_away && may_go_home) self.does = action::join;
    self.children = choose_children(self.does, descendants);
    self.first_child = used_;
    self.end = used_ + descendants;
    used_ += self.children;

    // A failure that nothing catches would leave most of a large program unrun.
    may_fail = may_fail || self.does == action::recover;
    std::uint32_t left = descendants - self.children;
    for (std::uint32_t i = 0; i < self.children; ++i) {
      const std::uint32_t others = self.children - i - 1;
      const std::uint32_t share =
          others == 0 ? left : std::min(left, random_.below(2 * left / (others + 1) + 1));
      left -= share;
      build(steps_[self.first_child + i], share, may_fail,
            is_away || self.does == action::other_pool);
    }
    if (!may_fail || self.does == action::recover || !random_.one_in(shape_.failure_period)) return;
    if (self.does >= action::group && self.does < action::team) {
      self.stops_at = random_.below(self.children);
    } else {
      self.throws = true;
    }
  }

 private:
  hindrance choose_hindrance() {
    if (random_.one_in(shape_.delay_period)) {
      return random_.one_in(4) ? hindrance::sleep : hindrance::spin;
    }
    return random_.one_in(shape_.yield_period) ? hindrance::yield : hindrance::none;
  }

  action choose_action(std::uint32_t descendants) {
    if (descendants == 0) return action::leaf;
    const bool is_small = descendants < 100;
    if (is_small && shape_.failure_period != 0 && random_.one_in(6)) return action::recover;
    if (shape_.wakes_threads && random_.one_in(12)) {
      if (random_.one_in(4)) return action::prioritized;
      if (is_small && random_.one_in(3)) return action::other_pool;
      return random_.one_in(3) ? action::team : action::blocking;
    }
    constexpr std::array composed{action::chain,
                                  action::coroutine,
                                  action::graph,
                                  action::pipeline,
                                  action::for_each,
                                  action::find_if,
                                  action::transform_reduce,
                                  action::gathered};
    if (random_.one_in(4)) return composed[random_.below(shape_.wakes_threads ? 8 : 7)];
    constexpr std::array tasks{action::join, action::join, action::group, action::group_tree,
                               action::futures};
    constexpr std::array loops{action::loop, action::slices, action::tiles, action::reduce,
                               action::reduce_slices};
    return (random_.one_in(3) ? loops : tasks)[random_.below(5)];
  }

  std::uint32_t choose_children(action does, std::uint32_t descendants) {
    if (does == action::leaf || does >= action::blocking) return std::min(descendants, 1U);
    const std::uint32_t most = does == action::futures || does == action::gathered ? most_futures
                               : random_.one_in(8)                                 ? 300
                                                                                   : 6;
    return std::min(descendants, 2 + random_.below(most - 1));
  }

  std::span<step> steps_;
  const program_shape& shape_;
  random_source random_;
  std::uint32_t used_ = 1;
};

void run_serially(std::span<step> steps, step& self) {
  self.expected = self.own;
  self.must_fail = self.throws || self.stops_at != nobody;
  for (step& child : steps.subspan(self.first_child, self.children)) {
    run_serially(steps, child);
    if (!child.must_fail) {
      self.expected = self.expected * child.expected;
    } else if (self.does != action::recover) {
      self.must_fail = true;
    }
  }
}

std::uint32_t wait_depth_of(std::span<const step> steps, const step& self) {
  std::uint32_t deepest = 0;
  for (const step& child : steps.subspan(self.first_child, self.children)) {
    deepest = std::max(deepest, wait_depth_of(steps, child));
  }
  const bool may_not_help = self.does == action::coroutine || self.does == action::gathered ||
                            (self.does == action::futures && self.hindered != hindrance::none);
  return deepest + (may_not_help ? 1 : 0);
}

}  // namespace

random_program::random_program(std::uint64_t seed, const program_shape& shape)
    : steps_(shape.steps), is_bounded_(shape.is_bounded) {
  builder(steps_, seed, shape).build(steps_[0], shape.steps - 1, seed % 16 == 0, false);
  run_serially(steps_, steps_[0]);
}

random_program::~random_program() = default;

std::uint32_t random_program::wait_depth() const { return wait_depth_of(steps_, steps_[0]); }

program_report random_program::run(pool& home, pool& away, bool scarce) {
  interpreter machine(steps_, home, away, scarce, is_bounded_);
  machine.run_root();
  program_report report{.fault = machine.fault(), .most_blocked = machine.most_blocked()};
  for (step& each : steps_) {
    for (const step& child : std::span(steps_).subspan(each.first_child, each.children)) {
      if (!child.finished || each.does >= action::blocking) continue;
      ++(each.does < action::loop ? report.tasks : report.items);
    }
    each.claims.store(0, std::memory_order_relaxed);
    each.finished = false;
  }
  return report;
}

std::string check_programs(std::size_t threads, std::uint64_t first_seed, int programs, bool scarce,
                           bool is_bounded) {
  pool home{pool_options{.threads = threads, .bounded = is_bounded}};
  pool away{2};
  for (std::uint64_t seed = first_seed; programs-- > 0; ++seed) {
    const program_shape shape{.steps = 1 + random_source(seed).below(800),
                              .yield_period = seed % 3 == 0 ? 0U : 32U,
                              .is_bounded = is_bounded};
    const std::string fault = random_program(seed, shape).run(home, away, scarce).fault;
    if (!fault.empty()) return "seed " + std::to_string(seed) + ": " + fault;
  }
  return {};
}

}  // namespace filch::test

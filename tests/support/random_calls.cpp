// How a step runs its children through the primitives and the algorithms.
#include <chrono>
#include <thread>

#include "filch/filch.hpp"
#include "support/random_steps.hpp"

namespace filch::test {

value interpreter::run_child(const step& self, std::size_t child) {
  return run(self.first_child + static_cast<std::uint32_t>(child));
}

value interpreter::collected(const step& self) const {
  value total;
  for (const step& child : steps_.subspan(self.first_child, self.children)) {
    total = total * child.result;
  }
  return total;
}

// Relaxed, so that counting adds no ordering that would hide a race.
template <class Body>
value interpreter::run_blocking(const Body& body) {
  constexpr auto relaxed = std::memory_order_relaxed;
  const std::uint32_t now = blocked_.fetch_add(1, relaxed) + 1;
  for (std::uint32_t most = 0; most < now;) {
    if (most_blocked_.compare_exchange_weak(most, now, relaxed)) break;
  }
  const struct leaving {
    ~leaving() { inside.fetch_sub(1, std::memory_order_relaxed); }
    std::atomic<std::uint32_t>& inside;
  } counted{blocked_};
  return blocking(body);
}

value interpreter::run_children(const step& self) {
  switch (self.does) {
    case action::leaf:
      return {};
    case action::join:
      return run_joined(self, 0, self.children);
    case action::group:
    case action::group_tree:
      return run_group(self);
    case action::futures:
      return run_futures(self);
    case action::chain:
      return run_chain(self);
    case action::gathered:
      return run_gathered(self);
    case action::coroutine:
      return sync_wait(await_children(self, 0, self.children));
    case action::graph:
      return run_graph(self);
    case action::pipeline:
      return run_pipeline(self);
    case action::prioritized:
      return with_priority(static_cast<priority>(self.choices % 3),
                           [&] { return run_child(self, 0); });
    case action::team:
      return run_team(self);
    case action::blocking:
      return run_blocking([&] { return run_child(self, 0); });
    case action::other_pool:
      return pools_[self.choices % 4 == 0 ? 0 : 1]->run([&] { return run_child(self, 0); });
    case action::recover:
      return run_recovering(self);
    default:
      return run_loop(self);
  }
}

value interpreter::run_recovering(const step& self) {
  try {
    return run_child(self, 0);
  } catch (...) {
    if (classify(self) == ending::scarcity) throw;
    return {};
  }
}

value interpreter::run_joined(const step& self, std::uint32_t begin, std::uint32_t end) {
  if (end - begin == 1) return run_child(self, begin);
  const auto part = [&](std::uint32_t from, std::uint32_t to) {
    return [this, &self, from, to] { return run_joined(self, from, to); };
  };
  if (end - begin == 3) {
    const auto [a, b, c] =
        join(part(begin, begin + 1), part(begin + 1, end - 1), part(end - 1, end));
    return a * b * c;
  }
  const std::uint32_t middle = begin + 1 + self.choices % (end - begin - 1);
  const auto [left, right] = join(part(begin, middle), part(middle, end));
  return left * right;
}

void interpreter::spawn_child(const step& self, task_group& group, std::uint32_t child) {
  if (child >= self.children) return;
  group.spawn([this, &self, &group, child] {
    if (self.does == action::group_tree) {
      spawn_child(self, group, 2 * child + 1);
      spawn_child(self, group, 2 * child + 2);
    }
    if (child == self.stops_at) group.cancel();
    run_child(self, child);
  });
}

value interpreter::run_group(const step& self) {
  task_group group;
  const std::uint32_t roots = self.does == action::group ? self.children : 1;
  for (std::uint32_t child = 0; child < roots; ++child) spawn_child(self, group, child);
  group.wait();
  return collected(self);
}

value interpreter::run_futures(const step& self) {
  std::array<future<value>, most_futures> results;
  try {
    std::stop_source stop = source_for(self);
    stop.request_stop();
    for (std::uint32_t child = 0; child < self.children; ++child) {
      results[child] =
          submit([this, &self, child] { return run_child(self, child); },
                 {.stop = child == self.stops_at ? stop.get_token() : std::stop_token()});
    }
    const bool newest_first = self.choices % 2 == 0;
    if (newest_first) {
      for (std::uint32_t child = self.children; child-- != 0;) results[child].wait();
    }
    value total;
    for (std::uint32_t child = 0; child < self.children; ++child) {
      total = total * read(self, results[child]);
    }
    return total;
  } catch (...) {
    for (future<value>& result : results) {
      if (result.valid() && !result.cancel()) result.wait();
      ignore_result(result);
    }
    throw;
  }
}

// A std::future that no thread can be had for has no way to say so.
value interpreter::read(const step& self, future<value>& result) {
  if (self.hindered == hindrance::none) return result.get();
  if (scarce_ || is_bounded_ || self.choices % 3 != 0) {
    result.wait_for(std::chrono::microseconds(self.choices % 50));
    return result.get();
  }
  std::future<value> converted = std::move(result);
  return run_blocking([&] { return converted.get(); });
}

value interpreter::run_team(const step& self) {
  std::atomic<std::size_t> arrived{0};
  for_each_thread([&](std::size_t index, std::size_t size) {
    ++arrived;
    while (arrived < size) std::this_thread::yield();
    for (std::size_t child = index; child < self.children; child += size) run_child(self, child);
  });
  return collected(self);
}

std::stop_source interpreter::source_for(const step& self) {
  return self.stops_at != nobody ? std::stop_source() : std::stop_source(std::nostopstate);
}

value interpreter::run_loop(const step& self) {
  random_source choice(self.choices);
  std::stop_source stop = source_for(self);
  std::atomic<std::uint64_t> progress{0};
  const loop_options options{.schedule = static_cast<schedule>(choice.below(3)),
                             .grain = choice.one_in(3) ? choice.below(6) : 0,
                             .max_threads = choice.one_in(4) ? choice.below(5) : 0,
                             .stop = stop.get_token(),
                             .progress = &progress};
  const auto item = [&](std::size_t child) {
    if (child == self.stops_at) stop.request_stop();
    return run_child(self, child);
  };
  const auto slice = [&](std::size_t begin, std::size_t end) {
    value total;
    for (std::size_t child = begin; child < end; ++child) total = total * item(child);
    return total;
  };

  const std::size_t size = self.children;
  const auto children = steps_.subspan(self.first_child, size);
  const auto element = [&](const step& child) {
    return item(static_cast<std::size_t>(&child - children.data()));
  };
  value total;
  if (self.does == action::transform_reduce) {
    total = parallel_transform_reduce(children, value{}, std::multiplies<>{}, element, options);
  } else if (self.does == action::reduce) {
    total = parallel_reduce(0, size, value{}, item, std::multiplies<>{}, options);
  } else if (self.does == action::reduce_slices) {
    total = parallel_reduce_slices(0, size, value{}, slice, std::multiplies<>{}, options);
  } else {
    if (self.does == action::loop) parallel_for(0, size, item, options);
    if (self.does == action::slices) parallel_for_slices(0, size, slice, options);
    if (self.does == action::for_each) parallel_for_each(children, element, options);
    if (self.does == action::find_if) {
      const auto never = [&](const step& child) { return element(child), false; };
      if (parallel_find_if(children, never, options) != children.end())
        report(self, "found a false match");
    }
    if (self.does == action::tiles) {
      const std::size_t width = size % 2 == 0 ? 2 : 1;
      const auto cell = [&](tile at) { item(at.y0 * width + at.x0); };
      parallel_for_tiles({width, size / width}, {1, 1}, cell, options);
    }
    total = collected(self);
  }
  if (progress != size) report(self, "counted the wrong progress");
  return total;
}

}  // namespace filch::test

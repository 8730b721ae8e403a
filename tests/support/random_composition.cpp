// How a step runs its children through continuations, coroutines, graphs and pipelines.
#include <utility>
#include <vector>

#include "filch/filch.hpp"
#include "support/random_steps.hpp"

namespace filch::test {
namespace {

// A step must not end while its children run, whatever call fails.
template <class Future>
void settle(const Future& result) {
  while (result.valid() && !result.ready()) {
    try {
      result.wait();
    } catch (const std::exception&) {  // memory or a thread was refused
      result.wait_for(std::chrono::microseconds(100));
    }
  }
}

// Cancels what follows a promise if the step throws before it has kept it. A broken promise would
// need memory for its error, and where that is refused, each dropped future would say so.
template <class T>
class cancel_on_throw {
 public:
  explicit cancel_on_throw(promise<T>& start) : start_(&start) {}
  cancel_on_throw(const cancel_on_throw&) = delete;
  cancel_on_throw& operator=(const cancel_on_throw&) = delete;
  ~cancel_on_throw() {
    if (start_ != nullptr) start_->set_exception(std::make_exception_ptr(cancelled()));
  }

  promise<T>& release() { return *std::exchange(start_, nullptr); }

 private:
  promise<T>* start_;
};

}  // namespace

value interpreter::run_chain(const step& self) {
  std::stop_source stop = source_for(self);
  stop.request_stop();
  promise<value> start;
  cancel_on_throw guard(start);
  future<value> chain = start.get_future();
  shared_future<value> before_stop;  // a stopped link does not wait for those before it
  for (std::uint32_t child = 0; child < self.children; ++child) {
    const auto link = [this, &self, child](value so_far) {
      return so_far * run_child(self, child);
    };
    if (child == self.stops_at) {
      before_stop = chain.share();
      chain = before_stop.then(link, {.stop = stop.get_token()});
    } else {
      chain =
          (self.choices + child) % 4 == 0 ? chain.share().then(link) : std::move(chain).then(link);
    }
  }
  guard.release().set_value({});
  settle(before_stop);
  ignore_result(before_stop);
  settle(chain);
  return chain.get();
}

value interpreter::run_gathered(const step& self) {
  std::array<shared_future<value>, most_futures> results;
  const std::span inputs(results.data(), self.children);
  std::stop_source stop = source_for(self);
  stop.request_stop();
  promise<void> start;
  cancel_on_throw guard(start);
  const shared_future<void> started = start.get_future();
  for (std::uint32_t child = 0; child < self.children; ++child) {
    results[child] =
        started.then([this, &self, child] { return run_child(self, child); },
                     {.stop = child == self.stops_at ? stop.get_token() : std::stop_token(),
                      .priority = static_cast<priority>((self.choices + child) % 3)});
  }
  auto any = when_any(inputs);
  auto all = when_all(inputs);
  guard.release().set_value();
  if (!scarce_ && !is_bounded_ && self.choices % 2 == 0 && !inputs[any.get().index].ready()) {
    report(self, "was given an input that is not ready");
  }
  settle(all);
  value total;
  for (const value each : all.get()) total = total * each;
  return total;
}

// Where memory is scarce, half of a `when_all` might start and nothing could wait for it.
task<value> interpreter::await_children(const step& self, std::uint32_t begin, std::uint32_t end) {
  if (end - begin == 1) {
    if (begin == self.stops_at) throw cancelled();
    if (!scarce_ && (self.choices + begin) % 4 == 0) co_await resume_on(*pools_[0]);
    co_return run_child(self, begin);
  }
  const std::uint32_t middle = begin + 1 + self.choices % (end - begin - 1);
  if (scarce_ || (self.choices + end) % 3 == 0) {
    const value left = co_await await_children(self, begin, middle);
    co_return left* co_await await_children(self, middle, end);
  }
  const auto [left, right] =
      co_await when_all(await_children(self, begin, middle), await_children(self, middle, end));
  co_return left* right;
}

value interpreter::run_graph(const step& self) {
  random_source choice(self.choices);
  std::stop_source stop = source_for(self);
  graph work;
  std::vector<graph::node> nodes;
  for (std::uint32_t child = 0; child < self.children; ++child) {
    const std::uint32_t earlier = child == 0 || choice.one_in(4) ? nobody : choice.below(child);
    nodes.push_back(work.add([this, &self, &stop, child, earlier] {
      if (earlier != nobody && !steps_[self.first_child + earlier].finished) {
        report(self, "ran a node before its predecessor");
      }
      if (child == self.stops_at) stop.request_stop();
      run_child(self, child);
    }));
    if (earlier == nobody) continue;
    nodes[earlier].precede(nodes[child]);
    nodes[choice.below(child)].precede(nodes[child]);
  }
  work.run({.stop = stop.get_token()});
  return collected(self);
}

value interpreter::run_pipeline(const step& self) {
  std::stop_source stop = source_for(self);
  std::uint32_t next = 0;
  value total;
  pipeline(
      {.max_in_flight = 1 + self.choices % 8, .stop = stop.get_token()},
      [&] { return next < self.children ? std::optional(next++) : std::nullopt; },
      parallel_stage([&](std::uint32_t child) {
        if (child == self.stops_at) stop.request_stop();
        return run_child(self, child);
      }),
      ordered_stage([&](value result) { total = total * result; }));
  return total;
}

}  // namespace filch::test

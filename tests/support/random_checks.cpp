// What is checked at each step of a random program.
#include <chrono>
#include <system_error>
#include <thread>
#include <utility>

#include "support/random_steps.hpp"

namespace filch::test {
namespace {

void hinder(const step& self) {
  const std::chrono::microseconds time(self.choices % 200);
  if (self.hindered == hindrance::yield) std::this_thread::yield();
  if (self.hindered == hindrance::sleep) std::this_thread::sleep_for(time);
  if (self.hindered == hindrance::spin) {
    const auto until = std::chrono::steady_clock::now() + time / 4;
    while (std::chrono::steady_clock::now() < until) {
    }
  }
}

// The innermost step that this thread is running.
thread_local const step* enclosing = nullptr;

}  // namespace

value interpreter::run(std::uint32_t index) {
  step& self = steps_[index];
  if (self.claims.fetch_add(1, std::memory_order_relaxed) != 0) {
    report(self, "ran twice, or after the wait for it had ended");
    return {};
  }
  const step* const outer = std::exchange(enclosing, &self);
  if (outer != nullptr && (index < outer->first_child || index >= outer->end)) {
    report(self, "ran inside a wait that did not need it");
  }
  hinder(self);
  try {
    self.result = self.own * run_children(self);
    if (self.throws) throw planted_error{};
  } catch (...) {
    finish(self, classify(self), outer);
    throw;
  }
  finish(self, ending::value, outer);
  return self.result;
}

void interpreter::run_root() {
  try {
    pools_[0]->run([this] { run(0); });
  } catch (...) {
    const bool excused = scarce_ && classify(steps_[0]) == ending::scarcity;
    if (!steps_[0].finished && !excused) report(steps_[0], "never ran");
  }
}

std::string interpreter::fault() const {
  if (fault_ == nullptr) return {};
  return "step " + std::to_string(faulty_ - steps_.data()) + " (action " +
         std::to_string(static_cast<int>(faulty_->does)) + ") " + fault_.load();
}

void interpreter::report(const step& self, const char* fault) {
  const char* none = nullptr;
  if (fault_.compare_exchange_strong(none, fault)) faulty_ = &self;
}

// Names the exception being handled.
ending interpreter::classify(const step& self) {
  try {
    throw;
  } catch (const planted_error&) {
    return ending::thrown;
  } catch (const cancelled&) {
    return ending::cancelled;
  } catch (const std::bad_alloc&) {
    return ending::scarcity;
  } catch (const std::system_error&) {
    return ending::scarcity;
  } catch (...) {
    report(self, "threw something unknown");
    return ending::thrown;
  }
}

void interpreter::finish(step& self, ending ended, const step* outer) {
  bool has_cause = ended == ending::thrown      ? self.throws
                   : ended == ending::cancelled ? self.stops_at != nobody
                                                : scarce_;
  for (step& child : steps_.subspan(self.first_child, self.children)) {
    // Claiming a child that has not run exposes a late start.
    if (child.claims.fetch_add(1, std::memory_order_relaxed) == 0) {
      if (ended == ending::value) report(self, "returned without running a child");
    } else if (!child.finished) {
      report(self, "ended while a child was running");
    } else if (child.ended == ended) {
      has_cause = true;
    }
  }
  if (ended != ending::value) {
    if (!has_cause) report(self, "threw without a cause");
  } else if (self.must_fail) {
    report(self, "lost an error or a cancellation");
  } else if (self.result != self.expected) {
    report(self, "differs from the serial run");
  }
  self.ended = ended;
  self.finished = true;
  enclosing = outer;
}

}  // namespace filch::test

// The tasks of one run of a graph or a pipeline: steps that make further steps ready.
//
// A thread goes straight from a step to one that it made ready, and queues all the others before it
// calls the user's code again. So no thread holds ready work back while a step is long.
#pragma once

#include <stop_token>

#include "core/priority.hpp"
#include "core/run.hpp"
#include "filch/detail/trace.hpp"
#include "primitives/first_error.hpp"

namespace filch::detail {

// Why a flow ends early. A graph shares it with those nested in it.
struct halt {
  explicit halt(const std::stop_token& stop) noexcept : token(stop) {}

  [[nodiscard]] bool is_due() const noexcept { return error.failed() || token.stop_requested(); }

  // Once the flow has ended.
  [[nodiscard]] status report() const {
    error.rethrow();
    return token.stop_requested() ? status::cancelled : status::done;
  }

  const std::stop_token& token;
  first_error error;
};

class flow {
 public:
  explicit flow(halt& reason) noexcept : stop(reason) {}

  // Runs `first` and all that follows from it, in the current pool. If it throws, nothing has run.
  // In a recording, the caller then follows whatever precedes this object.
  void run(task& first);

  // One thread's part, from `task::execute` until it goes back to the scheduler.
  class stint {
   public:
    stint(flow& whole, worker& me, runner role) noexcept
        : flow_(whole), me_(me), role_(role), setting_(me, role, whole.pending_, whole.mode_) {}

    // The count is carried, so the latch is not counted down before `setting_` ends.
    ~stint() { me_.credit.earn(flow_.pending_); }

    stint(const stint&) = delete;
    stint& operator=(const stint&) = delete;

    // False if memory has run out, which halts the flow.
    [[nodiscard]] FILCH_INLINE bool queue(task& step) noexcept {
      bool has_room = false;
      flow_.stop.error.guard([&] {
        reserve_task(me_, flow_.mode_.level());
        has_room = true;
      });
      if (!has_room) return false;
      me_.credit.add_to(flow_.pending_);
      enqueue(me_, {&step, &flow_.pending_}, flow_.mode_);
      return true;
    }

    // The newest task in this worker's deque, if that is a step of this flow.
    [[nodiscard]] FILCH_INLINE task* take_back() noexcept {
      lane& own = me_.tasks[flow_.mode_.level()];
      if (const auto newest = own.peek_newest(); !newest || newest->goal != &flow_.pending_) {
        return nullptr;
      }
      const auto entry = own.pop();
      if (!entry) return nullptr;
      me_.credit.earn(flow_.pending_);
      me_.retired.add();
      return entry->work;
    }

    [[nodiscard]] std::size_t backlog() const noexcept {
      return me_.tasks[flow_.mode_.level()].size();
    }

    // To be called before each step but the first. False if the thread is wanted elsewhere, and has
    // queued the step.
    [[nodiscard]] FILCH_INLINE bool goes_on_to(task& step) noexcept {
      give_way(me_);
      return ++steps_ % tuning::fairness_period != 0 || !is_wanted_elsewhere() || !queue(step);
    }

   private:
    [[nodiscard]] bool is_wanted_elsewhere() noexcept;

    flow& flow_;
    worker& me_;
    const runner role_;
    std::uint64_t steps_ = 0;
    nanoseconds looked_at_ = 0;
    const running setting_;
  };

  halt& stop;

 private:
  const work_mode mode_ = current_mode();
  alignas(line_pair) latch pending_{1};  // steps in a deque, and stints
};

}  // namespace filch::detail

// The tasks of one run of a graph or a pipeline: steps that make further steps ready.
//
// A thread goes straight from a step to one that it made ready, and queues all the others before it
// calls the user's code again. So no thread holds ready work back while a step is long.
#pragma once

#include <stop_token>

#include "common/first_error.hpp"
#include "common/tuning.hpp"
#include "filch/detail/trace.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail {

// Why a flow ends early. A graph shares it with those nested in it.
struct halt {
  explicit halt(std::stop_token stop) noexcept : token(std::move(stop)) {}

  [[nodiscard]] FILCH_INLINE bool is_due() const noexcept {
    if (token.stop_possible()) [[unlikely]]
      return error.failed() || token.stop_requested();
    return error.failed();
  }

  // For a handler: keeps the exception if it is the first, and returns false.
  FILCH_COLD bool fail() noexcept {
    error.guard([] { FILCH_RETHROW; });
    return false;
  }

  // Once the flow has ended.
  [[nodiscard]] status report() const {
    error.rethrow();
    return token.stop_requested() ? status::cancelled : status::done;
  }

  const std::stop_token token;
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

    // The worker carries the counts, so the latch is not counted down before `setting_` ends.
    ~stint() {
      finish_pending(me_, flow_.pending_);
      for (; spare_counts_ != 0; --spare_counts_) uncount_task(me_, flow_.pending_);
    }

    stint(const stint&) = delete;
    stint& operator=(const stint&) = delete;

    // False if memory has run out, which halts the flow.
    [[nodiscard]] FILCH_INLINE bool queue(task& step) noexcept {
      if (spare_counts_ == 0) count_task(me_, flow_.pending_), ++spare_counts_;
      step.mode = flow_.mode_;
      FILCH_TRY { push_counted(me_, level_, {&step, &flow_.pending_}); }
      FILCH_CATCH_ALL { return flow_.stop.fail(); }
      --spare_counts_;
      return true;
    }

    // The newest task in this worker's deque, if that is a step of this flow.
    [[nodiscard]] FILCH_INLINE task* take_back() noexcept {
      task* const step = take_back_task(me_, level_, flow_.pending_);
      if (step != nullptr) ++spare_counts_;
      return step;
    }

    // Whether this worker's deque has a newest task, of any kind, and it is not `except`.
    [[nodiscard]] FILCH_INLINE bool has_task_besides(const task& except) const noexcept {
      const task* const newest = newest_task(me_, level_);
      return newest != nullptr && newest != &except;
    }

    [[nodiscard]] std::size_t backlog() const noexcept { return detail::backlog(me_, level_); }

    [[nodiscard]] std::uint64_t steps() const noexcept { return steps_ + 1; }

    // To be called before each step but the first. False if the thread is wanted elsewhere, and has
    // queued the step.
    [[nodiscard]] FILCH_INLINE bool goes_on_to(task& step) noexcept {
      give_way(me_);
      return ++steps_ % tuning::fairness_period != 0 || !should_yield() || !queue(step);
    }

   private:
    [[nodiscard]] bool should_yield() noexcept;

    flow& flow_;
    worker& me_;
    const runner role_;
    const priority level_ = flow_.mode_.level();
    std::size_t spare_counts_ = 0;  // tasks that are counted and are not queued
    std::uint64_t steps_ = 0;
    nanoseconds looked_at_ = 0;
    const running setting_;
  };

  // For a step that leaves the pool. A stint calls `hold_open`, and any thread later ends that by
  // `bring_back`, which queues the step. If that throws, the flow is still held, until `let_go`.
  void hold_open() noexcept { pending_.add(); }
  void bring_back(task& step);
  void let_go() noexcept { pending_.count_down(); }

  // What the scope of each step names.
  [[nodiscard]] const latch& goal() const noexcept { return pending_; }
  [[nodiscard]] work_mode mode() const noexcept { return mode_; }

  halt& stop;

 private:
  const work_mode mode_ = current_mode();
  scheduler* pool_ = nullptr;
  alignas(line_pair) latch pending_{1};  // steps in a deque or out of the pool, and stints
};

}  // namespace filch::detail

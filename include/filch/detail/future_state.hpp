// What a future shares with its task.
#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <utility>

#include "filch/detail/latch.hpp"
#include "filch/detail/outcome.hpp"
#include "filch/detail/task.hpp"
#include "filch/errors.hpp"

namespace filch::detail {

// It has two holders, the future and the queue. Any thread may claim the task, so the queue may
// be left holding one that is spent.
class FILCH_API future_state : public task {
 public:
  // Queues the task in `pool` or, if that is null, in the current pool. If this throws, the state
  // is gone.
  void submit(scheduler* pool);

  [[nodiscard]] bool is_ready() const noexcept { return done_.is_open(); }
  void wait();
  [[nodiscard]] bool wait_for(nanoseconds timeout);
  bool cancel();

  // For a holder that will not wait through filch: runs the task if no worker can.
  void ensure_progress();

  // The future lets go. `dispose` is called once there is a result, here or by the task's thread.
  void abandon() noexcept;

  void execute(worker& me, runner role) noexcept final;
  [[nodiscard]] bool is_spent() const noexcept final;

 protected:
  explicit future_state(std::stop_token stop) noexcept : stop_(std::move(stop)) {}
  ~future_state() = default;

  // Calls the callable, unless `skip`, and destroys it.
  virtual void produce(bool skip) noexcept = 0;
  virtual void dispose() noexcept = 0;
  virtual void free() noexcept = 0;

 private:
  [[nodiscard]] bool claim() noexcept;
  void run_claimed(worker& me, runner role) noexcept;
  void run_here(worker& me) noexcept;
  void store_result(bool skip) noexcept;

  atomic<std::uint32_t> flags_{0};
  latch done_{1};
  scheduler* pool_ = nullptr;
  std::stop_token stop_;
};

template <class T>
class result_state : public future_state {
 public:
  // Receives the result of a future that was given up for it, and then destroys itself.
  class successor {
   public:
    virtual void receive(result_state& state) noexcept = 0;

   protected:
    ~successor() = default;
  };

  T take() {
    if (!std::exchange(filled_, false)) raise_cancelled();
    return static_cast<T>(result_.take());
  }

  successor* heir = nullptr;

 protected:
  using future_state::future_state;
  ~result_state() = default;

  template <class F>
  void fill(F&& callable) noexcept {
    result_.fill(std::forward<F>(callable));
    filled_ = true;
  }

 private:
  void dispose() noexcept final {
    if (heir != nullptr) heir->receive(*this);
    if (filled_) result_.discard();
  }

  outcome<or_monostate<T>> result_;
  bool filled_ = false;
};

template <class F>
using task_result = result_of<call_once_as<std::decay_t<F>>>;

template <class F>
class future_task final : public result_state<task_result<F>> {
 public:
  template <class G>
  future_task(G&& callable, std::stop_token stop)
      : result_state<task_result<F>>(std::move(stop)),
        callable_(std::in_place, std::forward<G>(callable)) {}

 private:
  void produce(bool skip) noexcept override {
    if (!skip) this->fill(static_cast<call_once_as<F>>(*callable_));
    callable_.reset();
  }
  void free() noexcept override { detail::destroy(*this); }

  std::optional<F> callable_;
};

}  // namespace filch::detail

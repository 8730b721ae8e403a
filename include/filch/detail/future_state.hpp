// What a future shares with whatever gives it a result. docs/internals/scheduler.md has the
// protocol.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <utility>

#include "filch/detail/function_ref.hpp"
#include "filch/detail/latch.hpp"
#include "filch/detail/outcome.hpp"
#include "filch/detail/shared_thread_queue.hpp"
#include "filch/detail/task.hpp"
#include "filch/detail/trace.hpp"
#include "filch/errors.hpp"
#include "filch/submit_options.hpp"

namespace filch::detail {

class future_state;
class interruption;

// Ties a state to one of its inputs. Until that finishes, it is in the input's list.
struct link {
  future_state* input = nullptr;
  future_state* owner = nullptr;
  link* next = nullptr;
  link** back = nullptr;  // what points here
};

// When a state that is not a submitted task gets its result.
enum class trigger : std::uint8_t {
  queued_after_all,  // it is a task, queued by whoever finishes its last input
  after_all,         // at once, on that thread
  after_any,
  by_hand  // from a promise or a coroutine; a link only shows waiters what to help with
};

struct dependence {
  dependence(trigger kind, std::span<link> inputs) noexcept : links(inputs), when(kind) {}

  // For when the inputs are ready or the state is sealed, so that it cannot take long.
  void await_release();

  std::span<link> links;
  atomic<std::size_t> awaited{0};
  latch released{1};  // a task is in its pool's queue, or was cancelled
  future_state* next_to_notify = nullptr;
  shared_thread_queue thread;    // if set, a task is queued there and not in a pool
  std::uint32_t generation = 0;  // of the process that made it
  const trigger when;
  bool sealed = false;     // under the state's lock: the inputs may be gone
  bool is_walked = false;  // likewise: a waiter for it may be parked on one of its inputs
  atomic<bool> has_first{false};
};

// It is held by the future, and by the queue or whatever else will produce the result. Any thread
// may claim a task, so the queue may be left holding one that is spent.
class FILCH_API future_state : public task {
 public:
  // ---- futures/state.cpp

  // Queues the task in `pool` or, if that is null, in the current pool. If this throws, the state
  // is gone.
  void submit(scheduler* pool, submit_options&& options, source_line where);

  [[nodiscard]] bool is_ready() const noexcept { return done_.is_open(); }
  // Tells a recording that this thread has seen the result.
  void note_seen() const noexcept { trace::follow(&done_); }
  bool cancel();

  // The future lets go. `dispose` is called once there is a result, here or by the task's thread.
  void abandon() noexcept;

  // For any other holder. A hold can be made only from one that exists.
  void hold() noexcept;
  void let_go() noexcept;

  // True for the one caller who is to produce the result.
  [[nodiscard]] bool claim() noexcept;
  // For a state that is set by hand, once it is claimed and filled.
  void publish() noexcept;

  void execute(worker& me, runner role) noexcept final;
  [[nodiscard]] bool is_spent() const noexcept final;

  // ---- futures/links.cpp

  // For a state that has a dependence: what its continuations inherit.
  void set_home(pool_id home, std::optional<priority> level);
  // Settles the pool and the mode of a state that has a dependence: `home` unless that is `none`,
  // then those of its first input that has any, then the caller's. If this throws, it is gone.
  void prepare(pool_id home, submit_options&& options, source_line where);
  // Before `attach`: the task is to run on the thread of this queue, unless that is null.
  void pin_to(const shared_thread_queue& thread) noexcept {
    if (thread) inputs()->thread = thread;
  }
  // Ties it to its inputs. It may finish before this returns.
  void attach() noexcept;
  // For a state that is set by hand: what a waiter should help with from now on.
  void point_at(future_state* input) noexcept;

  // ---- futures/waiting.cpp

  void wait();
  [[nodiscard]] bool wait_for(nanoseconds timeout);

  // For a holder that will not wait through filch: runs the task if no worker can.
  void ensure_progress();

 protected:
  future_state() = default;
  ~future_state() = default;

  // Calls the callable, unless `skip`, and destroys it.
  virtual void produce(bool skip) noexcept = 0;
  virtual void dispose() noexcept = 0;
  virtual void free() noexcept = 0;
  [[nodiscard]] virtual dependence* inputs() noexcept { return nullptr; }

 private:
  class locked;
  struct stop_watch;

  void run_claimed(worker& me, runner role) noexcept;
  void run_here(worker& me) noexcept;
  void watch_stop() noexcept;
  void note_inputs() noexcept;
  [[nodiscard]] bool store_result(bool skip) noexcept;
  [[nodiscard]] bool mark_followed() noexcept;
  [[nodiscard]] bool cancel_unreleased(dependence& needs) noexcept;

  void notify() noexcept;
  [[nodiscard]] bool listen(link& listener) noexcept;
  [[nodiscard]] bool unlisten(link& listener) noexcept;
  [[nodiscard]] bool count_input() noexcept;
  [[nodiscard]] bool seal() noexcept;
  [[nodiscard]] bool release_from_inputs() noexcept;
  [[nodiscard]] bool queue_at_home() noexcept;
  [[nodiscard]] bool queue_on(thread_queue_state& thread) noexcept;

  [[nodiscard]] future_state* hold_unfinished_input(std::size_t& from) noexcept;
  [[nodiscard]] bool is_queued(bool may_wait);
  void walk(function_ref<future_state&> step);
  void wait_alone(const interruption* as_input);
  void ensure_progress_alone();

  // Five flags, then the number of holders.
  static constexpr std::uint64_t one_holder = 32;

  atomic<bool> locked_{false};  // guards `listeners_`, and the links of its own dependence
  atomic<std::uint64_t> flags_{2 * one_holder};
  latch done_{1};
  scheduler* pool_ = nullptr;      // where it is queued, which lives until `done_` opens
  worker* queued_with_ = nullptr;  // in that pool
  pool_id home_ = pool_id::none;
  link* listeners_ = nullptr;
  std::stop_token stop_;
  stop_watch* stop_watch_ = nullptr;
};

struct abandon_state {
  void operator()(future_state* state) const noexcept { state->abandon(); }
};
struct let_go_of_state {
  void operator()(future_state* state) const noexcept { state->let_go(); }
};

// Prints an error that nobody has read, unless it only says that work was called off.
FILCH_API void report_unread(const std::exception_ptr& error) noexcept;

// A state that is never filled was cancelled.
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

  decltype(auto) peek() const {
    if (!filled_) raise_cancelled();
    static_cast<void>(read_error());
    return result_.peek();
  }

  // The error, if that is the result. The caller now answers for it, so it will not be printed.
  [[nodiscard]] const std::exception_ptr* read_error() const noexcept {
    const std::exception_ptr* const error = filled_ ? result_.failure() : nullptr;
    if (error != nullptr) is_error_read_.store(true, relaxed);
    return error;
  }

  template <class F>
  void fill(F&& callable) noexcept {
    result_.fill(std::forward<F>(callable));
    filled_ = true;
  }

  void fail(std::exception_ptr error) noexcept {
    result_.fail(std::move(error));
    filled_ = true;
  }

  // If this state has no value, gives `other` the same fate without the cost of a throw.
  template <class U>
  [[nodiscard]] bool passes_failure_to(result_state<U>& other) const noexcept {
    const std::exception_ptr* const error = read_error();
    if (error != nullptr) other.fail(*error);
    return error != nullptr || !filled_;
  }

  successor* heir = nullptr;

 protected:
  result_state() = default;
  ~result_state() = default;

 private:
  void dispose() noexcept final {
    if (heir != nullptr) heir->receive(*this);
    if (!filled_) return;
    if (result_.failure() != nullptr && !is_error_read_.load(relaxed))
      report_unread(*result_.failure());
    result_.discard();
  }

  outcome<or_monostate<T>> result_;
  bool filled_ = false;
  // Relaxed: each reader holds a future, and letting go of that orders it before `dispose`.
  mutable atomic<bool> is_error_read_{false};
};

template <class F>
using task_result = result_of<call_once_as<std::decay_t<F>>>;

template <class F>
class future_task final : public result_state<task_result<F>> {
 public:
  template <class G>
  future_task(std::in_place_t, G&& callable)
      : callable_(std::in_place, std::forward<G>(callable)) {}

 private:
  void produce(bool skip) noexcept override {
    if (!skip) this->fill(static_cast<call_once_as<F>>(*callable_));
    callable_.reset();
  }
  void free() noexcept override { detail::destroy(*this); }

  std::optional<F> callable_;
};

// `Recipe` owns the inputs and fills the state when it is called with it. `Links` has a link for
// each. A recipe that has `is_never_skipped` is called even if the task is cancelled.
template <class T, class Recipe, class Links>
class dependent_state final : public result_state<T> {
 public:
  template <class... Parts>
  dependent_state(trigger when, Links links, Parts&&... parts)
      : links_(std::move(links)),
        inputs_(when, links_),
        recipe_(std::in_place, std::forward<Parts>(parts)...) {}

 private:
  void produce(bool skip) noexcept override {
    if (!skip || requires { Recipe::is_never_skipped; }) (*recipe_)(*this);
    recipe_.reset();
  }
  void free() noexcept override { detail::destroy(*this); }
  dependence* inputs() noexcept override { return &inputs_; }

  Links links_;
  dependence inputs_;
  std::optional<Recipe> recipe_;
};

// For a promise or a coroutine.
template <class T>
class manual_state final : public result_state<T> {
 public:
  manual_state() { this->set_home(pool_id::none, std::nullopt); }

 private:
  void produce(bool) noexcept override {}
  void free() noexcept override { detail::destroy(*this); }
  dependence* inputs() noexcept override { return &inputs_; }

  link helped_;
  dependence inputs_{trigger::by_hand, {&helped_, 1}};
};

}  // namespace filch::detail

// A call goes down a tree of seats, each on a cache line of its own, and the members come back up
// a tree of arrivals. Only the caller waits for that, so a member sleeps at most once for a call.
#include "filch/team.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "common/fail.hpp"
#include "common/first_error.hpp"
#include "filch/detail/arrivals.hpp"
#include "filch/pool.hpp"
#include "filch/wait_until.hpp"
#include "platform/exit.hpp"
#include "scheduler/hooks.hpp"
#include "scheduler/interface.hpp"

namespace filch {
namespace detail {

class team_state {
  using body_ref = filch::team::body_ref;

 public:
  team_state(scheduler& pool, std::size_t stack_size) : pool_(pool), stack_size_(stack_size) {
    if (is_bounded(pool)) raise_misuse("a bounded pool has no threads to spare for a team");
    seats_.push_back(nullptr);  // the caller needs none
  }

  // The pool may be gone, and the members with it.
  ~team_state() {
    for (std::size_t index = 1; index < seats_.size(); ++index) {
      seats_[index]->size = 0;
      send(*seats_[index], round_ + 1);
    }
    static_cast<void>(wait_passively(threads_));
  }

  [[nodiscard]] bool is_in_call() const noexcept { return call_.has_value(); }
  [[nodiscard]] bool is_inherited() const noexcept { return generation_ != process_generation(); }
  [[nodiscard]] team_state* successor() const {
    return new team_state(successor_of(pool_), stack_size_);
  }

  std::size_t reserve(std::size_t size) {
    if (call_) raise_misuse("a team takes one call at a time");
    if (size > seats_.size()) grow(size);
    return std::min(size, seats_.size());
  }

  // `size` has been reserved.
  void start(std::size_t size, body_ref body, source_line where) {
    call_.emplace(*this, size, body, where);
    pass_on(0, ++round_, size, body);
    begin_traced_part(0);
  }

  void run_own_part() noexcept {
    const no_thread_cancellation whole;  // the other members may wait for this one
    error_.guard([&] { call_->body(0, call_->size); });
  }

  void follow_with(body_ref sequel) noexcept {
    if (call_->has_sequel.exchange(true, relaxed)) return;
    call_->sequel = sequel;
    for (std::size_t index = 1; index < call_->size; ++index) {
      seats_[index]->sequel_to.store(round_, release);
      notify_all(seats_[index]->key);
    }
    call_->is_sequel_set.store(true, release);
    notify_all(&returned_);
  }

  void finish() {
    if (!call_) raise_misuse("a team has no call to finish");
    if (!call_->here.is_innermost()) raise_misuse("a team's call must finish where it started");
    const std::size_t size = call_->size;
    end_traced_part();
    const auto first = returned_.arrive(0, size);
    // Whoever asks for a sequel does so before it arrives.
    const auto has_sequel = [&] { return call_->is_sequel_set.load(acquire); };
    wait_until(&returned_, [&] { return returned_.has_passed(first) || has_sequel(); });
    if (has_sequel()) {
      run_part(*call_->sequel, 0, size);
      const auto second = returned_again_.arrive(0, size);
      wait_until(&returned_again_, [&] { return returned_again_.has_passed(second); });
    }
    call_.reset();
    error_.rethrow_and_reset();
  }

 private:
  static constexpr std::size_t fan_out = 4;
  static constexpr std::uint64_t no_round = UINT64_MAX;

  struct alignas(line_pair) seat {
    team_state& owner;
    const std::size_t index;
    const void* key = nullptr;       // that wakes its member
    atomic<std::uint64_t> round{0};  // releases the next two
    std::size_t size = 0;            // 0 tells the member to end
    std::optional<body_ref> body{};
    atomic<std::uint64_t> sequel_to{no_round};
  };

  // What lasts from `start` to `finish`.
  struct call {
    call(team_state& owner, std::size_t members, body_ref work, source_line where)
        : here(owner.pool_), size(members), body(work) {
      // OpenMP records its regions itself, from each barrier to the next.
      if (!trace::is_on() || trace::api_of(where) == trace::api::openmp) return;
      traced.emplace([&] {
        return trace::loop_call{{trace::kind::loop, {}, where}, trace::loop_kind::threads, members};
      });
    }

    const context here;
    const slot working{here.me};
    std::optional<trace::looping> traced;
    const std::size_t size;
    const body_ref body;
    std::optional<body_ref> sequel;
    atomic<bool> has_sequel{false}, is_sequel_set{false};
  };

  FILCH_NOINLINE void grow(std::size_t size) {
    seats_.reserve(size);
    returned_.reserve(size);
    returned_again_.reserve(size);
    const auto entry = [](void* own) noexcept {
      auto& mine = *static_cast<seat*>(own);
      mine.owner.serve(mine);
    };
    while (seats_.size() < size) {
      std::unique_ptr<seat> next(new seat{*this, seats_.size()});
      threads_.add();
      next->key = dedicate_thread(pool_, {entry, next.get()}, stack_size_);
      if (next->key == nullptr) return threads_.count_down();
      seats_.push_back(std::move(next));
    }
  }

  static void send(seat& to, std::uint64_t round) noexcept {
    to.round.store(round, release);
    notify_all(to.key);
  }

  void pass_on(std::size_t from, std::uint64_t round, std::size_t size, body_ref body) noexcept {
    const std::size_t first = from * fan_out + 1;
    for (std::size_t index = first; index < std::min(first + fan_out, size); ++index) {
      seat& next = *seats_[index];
      next.size = size;
      next.body = body;
      send(next, round);
    }
  }

  // With no recording, the members keep off the caller's cache lines.
  [[nodiscard]] const trace::loop_call* traced_call() const noexcept {
    return trace::is_on() && call_->traced ? call_->traced->call() : nullptr;
  }

  void begin_traced_part(std::size_t index) const noexcept {
    if (const trace::loop_call* const whole = traced_call()) trace::note_chunk(*whole, index, 1);
  }

  void end_traced_part() const noexcept {
    if (traced_call() != nullptr) trace::end_chunk();
  }

  void run_part(body_ref body, std::size_t index, std::size_t size) noexcept {
    begin_traced_part(index);
    error_.guard([&] { body(index, size); });
    end_traced_part();
  }

  void serve(seat& mine) noexcept {
    for (std::uint64_t round = 0;;) {
      bool is_sequel = false;
      const bool is_called = rest_until([&](bool& result) {
        is_sequel = mine.sequel_to.load(acquire) == round;
        result = is_sequel || mine.round.load(acquire) != round;
      });
      const std::size_t size = is_called ? mine.size : 0;
      if (size == 0) return threads_.count_down();
      if (is_sequel) {
        mine.sequel_to.store(no_round, relaxed);
      } else {
        pass_on(mine.index, round = mine.round.load(relaxed), size, *mine.body);
      }
      {
        std::optional<trace::piece> share;
        if (traced_call() != nullptr) share.emplace(&mine, &mine.round), trace::begin_share();
        run_part(is_sequel ? *call_->sequel : *mine.body, mine.index, size);
      }
      if (is_inherited()) fatal(waited_across_fork);
      (is_sequel ? returned_again_ : returned_).arrive(mine.index, size);
    }
  }

  // ---- Read by the members in each call.
  scheduler& pool_;
  const std::size_t stack_size_;
  const std::uint32_t generation_ = process_generation();
  std::vector<std::unique_ptr<seat>> seats_;
  first_error error_;
  arrivals returned_, returned_again_;

  // ---- Written by the caller in each call.
  alignas(line_pair) std::uint64_t round_ = 0;
  std::optional<call> call_;
  latch threads_{0};
};

namespace {

// In a forked child the members are gone, and what they were using can be neither used nor freed.
team_state& usable(team_state*& state) {
  if (state->is_inherited()) [[unlikely]] {
    state = state->successor();
  }
  return *state;
}

}  // namespace
}  // namespace detail

team::team(team_options options) {
  if (options.stack_size.negative()) detail::raise_invalid_argument("the stack size is negative");
  state_ = new detail::team_state(detail::current_scheduler(),
                                  static_cast<std::size_t>(options.stack_size.value()));
}

team::team(team&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}

// A call is in progress if a body has called `exit`. Its caller still reads `state_`, so that is
// not written.
team::~team() {
  if (state_ == nullptr || state_->is_inherited() || state_->is_in_call()) return;
  if (!detail::platform::threads_were_killed()) delete state_;
}

std::size_t team::reserve(count size) {
  if (size.negative() || size == 0 || size.value() > max_pool_size) {
    detail::raise_invalid_argument("a team has from 1 to 4096 members");
  }
  return detail::usable(state_).reserve(static_cast<std::size_t>(size.value()));
}

std::size_t team::start(count size, body_ref body, detail::source_line where) {
  const std::size_t members = reserve(size);
  state_->start(members, body, where);
  return members;
}

void team::run_own_part() noexcept { state_->run_own_part(); }

void team::finish() {
  if (state_->is_inherited()) detail::raise_misuse(detail::waited_across_fork);
  state_->finish();
}

void team::follow_with(body_ref sequel) noexcept { state_->follow_with(sequel); }

}  // namespace filch

// A coordinator with members but no scheduler. The model's threads take the members' steps one at
// a time, so executions are short, and no later step makes up for one that went wrong.
#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "sleep/coordinator.hpp"
#include "support.hpp"

namespace model {

namespace detail = filch::detail;

class bare_pool final : detail::membership {
 public:
  using member = detail::member;
  using state = detail::mailbox::state;

  explicit bare_pool(int size) : sleep(*this, static_cast<std::size_t>(size), 2, false) {}

  // ---- Before the race. Each adds a member.

  member& caller() { return add(detail::key_of_caller(callers_++)); }

  member& vacant_thread() {
    member& thread = add(detail::key_of_thread(threads_++));
    sleep.note_vacant(thread);
    return thread;
  }

  member& running_thread() {
    member& thread = vacant_thread();
    require(sleep.summon(nullptr, thread, nullptr) == detail::coordinator::summons::answered,
            "a vacant thread did not start");
    thread.holds_slot = true;
    return thread;
  }

  member& idle_thread() {
    member& thread = running_thread();
    require(sleep.go_idle(thread, false), "a thread could not go idle");
    return thread;
  }

  // ---- The steps of a member.

  static void enter(member& me, state from = state::closed) {
    require(me.take_mailbox(from, state::busy), "a mailbox changed hands");
  }

  // The task is never run. Now and then it is the last that its member announces.
  void push(member& me, filch::priority level = filch::priority::normal,
            const detail::latch* goal = nullptr) {
    if (maybe()) me.announcements = detail::tuning::announcements;
    me.tasks.push(level, {&task_, goal});
    const bool is_alarmed = (me.forks.raised_signals() & detail::fork_stack::alarm) != 0;
    if (is_alarmed || (me.listed_at & detail::only(level)) == 0) sleep.announce(me, level);
  }

  // A push that is popped at once, and so leaves a stale listing.
  void push_and_pop(member& me) {
    push(me);
    static_cast<void>(me.tasks.pop(filch::priority::normal));
  }

  // ---- After the race.

  // The threads that were woken or started to search.
  [[nodiscard]] std::size_t woken() const {
    std::size_t count = 0;
    for (const auto& each : members_) count += each != nullptr && each->woken_to_search ? 1U : 0U;
    return count;
  }

  detail::coordinator sleep;
  bool refuses_threads = false;

 private:
  struct inert_task final : detail::task {
    void execute(detail::worker&, detail::runner) noexcept override {}
  };

  member& add(std::size_t key) { return *(members_.at(key) = std::make_unique<member>(key)); }

  [[nodiscard]] member& at(std::size_t key) const noexcept override { return *members_[key]; }
  [[nodiscard]] bool add_thread() noexcept override { return false; }
  [[nodiscard]] bool start_thread(member&) noexcept override { return !refuses_threads; }

  std::array<std::unique_ptr<member>, 12> members_;
  std::size_t threads_ = 0;
  std::size_t callers_ = 0;
  inert_task task_;
};

}  // namespace model

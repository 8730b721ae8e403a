// The part of a worker that the other threads of its pool see.
#pragma once

#include <cstddef>
#include <cstdint>

#include "filch/detail/fork_stack.hpp"
#include "queues/index_set.hpp"
#include "queues/mailbox.hpp"
#include "queues/scope.hpp"
#include "queues/task_queue.hpp"
#include "sleep/event_count.hpp"
#include "sleep/slot_loan.hpp"

namespace filch::detail {

// Written by one thread and read by any.
class counter {
 public:
  // Releases what was counted to `get`: see scheduler/idleness.hpp.
  void add() noexcept { value_.store(value_.load(relaxed) + 1, release); }
  [[nodiscard]] std::uint64_t get() const noexcept { return value_.load(acquire); }
  [[nodiscard]] std::uint64_t take() noexcept { return value_.exchange(0, relaxed); }

 private:
  atomic<std::uint64_t> value_{0};
};

// A member's index in every `index_set`: even for the pool's threads, odd for callers from outside.
constexpr std::size_t key_of_thread(std::size_t rank) noexcept { return 2 * rank; }
constexpr std::size_t key_of_caller(std::size_t number) noexcept { return 2 * number + 1; }

// What a waiter may run: the forks that `forks_of` needs, and the tasks of `tasks_of`.
struct needs {
  [[nodiscard]] bool includes(const scope* origin) const noexcept {
    return forks_of != nullptr && origin != nullptr && origin->is_needed_by(forks_of);
  }
  [[nodiscard]] bool includes(queued_task entry) const noexcept {
    return tasks_of != nullptr && entry.goal == tasks_of;
  }

  const void* forks_of = nullptr;
  const latch* tasks_of = nullptr;
};

struct member {
  explicit member(std::size_t own_key) : key(own_key) {}

  [[nodiscard]] bool is_caller() const noexcept { return key % 2 != 0; }

  // The scope of the fork that a thief would get, or null if it can get none.
  [[nodiscard]] const scope* next_fork(fork_stack::view seen, bool can_force) const noexcept {
    const bool has_any = seen.has_public() || (can_force && forks.has_jobs(seen));
    return has_any ? forks.oldest(seen).origin : nullptr;
  }

  // For its thread, before it runs anything. A sweep spares the heavy fence for a member whose
  // mailbox is `closed` or `open`, so one that leaves those states must read its alarm afresh.
  [[nodiscard]] bool take_mailbox(mailbox::state from, mailbox::state to) noexcept {
    return mail.change(from, to) && refresh_alarm();
  }
  [[nodiscard]] bool take_offer(offer* work) noexcept {
    return mail.claim(work) && refresh_alarm();
  }

  fork_stack forks{64};
  task_queue tasks;

  // ---- Written by whoever wakes it or offers it work.
  alignas(line_pair) mailbox mail;
  event_count parker;
  bool woken_to_search = false;  // passes through the mailbox
  int waker_cpu = -1;            // likewise
  bool was_vacant = false;       // for a caller that has borrowed it

  // ---- Read by any thread, and rarely written.
  alignas(line_pair) const std::size_t key;
  atomic<std::size_t> lead{index_set::none};  // where its waker saw work
  // While it is parked in a wait: the key to wake it by, and its `needs`.
  atomic<const void*> parked_on{nullptr};
  atomic<const void*> needs_forks_of{nullptr};
  atomic<const latch*> needs_tasks_of{nullptr};
  slot_loan loan;

  // ---- Its thread's alone.
  alignas(line_pair) bool holds_slot = false;
  level_set listed_at = 0;  // holds while the alarm is lowered
  unsigned announcements = 0;
  counter wakes;

 private:
  [[nodiscard]] bool refresh_alarm() const noexcept {
    static_cast<void>(forks.is_raised(fork_stack::alarm));
    return true;
  }
};

// What this layer needs from the pool.
class membership {
 public:
  [[nodiscard]] virtual member& at(std::size_t key) const noexcept = 0;
  // Registers one more of the pool's threads, as vacant. False if memory has run out.
  [[nodiscard]] virtual bool add_thread() noexcept = 0;
  // Creates the thread, which begins by parking. False if the system refuses.
  [[nodiscard]] virtual bool start_thread(member& vacant) noexcept = 0;
  // The scope that needs the tasks of this latch, if the pool knows of one.
  [[nodiscard]] virtual const scope* origin_of(const latch* /*goal*/) const noexcept {
    return nullptr;
  }

 protected:
  ~membership() = default;
};

}  // namespace filch::detail

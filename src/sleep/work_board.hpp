// Which members may have work, at which priority. Thieves and wakers look only at those.
//
// Invariant: a member that has work, or whose alarm is lowered, is listed or is about to list
// itself.
//
// A push reads the alarm with no fence. While that is lowered the push tells nobody, so another
// thread may take a member off the board only after raising its alarm and running a heavy fence.
// Then either the push is visible to that thread, or the pusher has seen the alarm.
#pragma once

#include <algorithm>
#include <array>

#include "queues/shared_fence.hpp"
#include "sleep/member.hpp"

namespace filch::detail {

class work_board {
 public:
  explicit work_board(const membership& members) noexcept : members_(members) {}

  void reserve(std::size_t key);

  [[nodiscard]] const index_set& operator[](priority level) const noexcept {
    return listed_[static_cast<std::size_t>(level)];
  }
  [[nodiscard]] bool any() const noexcept { return any_above(priority::low) || listed_[0].any(); }
  [[nodiscard]] FILCH_INLINE bool any_above(priority level) const noexcept {
    return (level < priority::high && (*this)[priority::high].any()) ||
           (level < priority::normal && (*this)[priority::normal].any());
  }

  // Shows `accepts` each listed member, once for each of its priorities, until it returns true.
  template <class Accepts>
  bool any_member(const Accepts& accepts) const {
    const auto visit = [&](std::size_t key) { return accepts(members_.at(key)); };
    return std::ranges::any_of(listed_,
                               [&](const index_set& keys) { return keys.any_of(0, visit); });
  }

  // The priorities at which a thief could get work from it now.
  [[nodiscard]] level_set levels_with_work(const member& owner) const noexcept;

  // Any thread may list any member.
  void list(const member& owner, level_set levels) noexcept;
  [[nodiscard]] level_set levels_listed(const member& owner) const noexcept;

  // For the member's own thread, which needs no fence: raises its alarm and drops stale listings.
  void withdraw(member& me) noexcept;

  // For one thread at a time: raises every alarm and drops every stale listing. True if any is
  // left.
  [[nodiscard]] bool sweep(const member* me) noexcept;

  shared_fence fence;
  // A hint: members that have handed tasks off and are still parked. They are listed as well.
  index_set handoffs;

 private:
  const membership& members_;
  std::array<index_set, highest_first.size()> listed_;
};

}  // namespace filch::detail

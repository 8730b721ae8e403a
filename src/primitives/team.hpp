// Which of the pool's threads a loop turns to.
#pragma once

#include "core/run.hpp"

namespace filch::detail {

// The caller is member 0 of its team. The others are the pool's threads in order of rank, so each
// call gives a member's share to the same thread.
constexpr std::size_t rank_of_member(std::size_t member, std::size_t caller_rank) noexcept {
  return member - 1 < caller_rank ? member - 1 : member;
}

// Hands a job to `target`, which it wakes or starts if need be, even in a full pool. False if that
// thread is running user code or cannot be started.
[[nodiscard]] inline bool summon(worker& me, worker& target, offer& work) noexcept {
  while (!post_offer(me, target, work, true)) {
    const mailbox::state now = target.mail.get();
    if (now >= mailbox::state::busy ||
        (now == mailbox::state::vacant && !me.pool.start(&me, target)))
      return false;
    if (now == mailbox::state::between || now == mailbox::state::starting) platform::yield();
  }
  return true;
}

}  // namespace filch::detail

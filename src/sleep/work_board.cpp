#include "sleep/work_board.hpp"

namespace filch::detail {

void work_board::reserve(std::size_t key) {
  for (index_set& keys : listed_) keys.reserve(key);
  handoffs.reserve(key);
}

level_set work_board::levels_with_work(const member& owner) const noexcept {
  const scope* const origin = owner.next_fork(owner.forks.look(), fence.works());
  level_set levels = origin != nullptr ? only(origin->mode().level()) : 0;
  for (const priority level : highest_first) levels |= owner.tasks.has(level) ? only(level) : 0;
  return levels;
}

void work_board::list(const member& owner, level_set levels) noexcept {
  for (std::size_t level = 0; level < listed_.size(); ++level) {
    if ((levels >> level & 1) != 0) listed_[level].insert(owner.key);
  }
}

level_set work_board::levels_listed(const member& owner) const noexcept {
  level_set levels = 0;
  for (const priority level : highest_first) {
    if ((*this)[level].contains(owner.key)) levels |= only(level);
  }
  return levels;
}

// A member with forks stays as it is: each steal may uncover one of another priority.
void work_board::withdraw(member& me) noexcept {
  me.forks.raise(fork_stack::alarm);
  me.announcements = 0;
  if (me.forks.backlog() != 0) return;
  for (const priority level : highest_first) {
    if (!me.tasks.has(level)) listed_[static_cast<std::size_t>(level)].erase(me.key);
  }
}

bool work_board::sweep(const member* me) noexcept {
  for (index_set& keys : listed_) keys.compact();
  handoffs.compact();

  // A member that is not running has released its pushes through its mailbox.
  bool pushes_may_hide = false;
  any_member([&](member& each) {
    if (each.forks.raise(fork_stack::alarm) && &each != me) {
      pushes_may_hide |= each.mail.get() > mailbox::state::open;
    }
    return false;
  });
  if (pushes_may_hide) static_cast<void>(fence.run());

  bool any_left = false;
  for (std::size_t level = 0; level < listed_.size(); ++level) {
    listed_[level].for_each([&](std::size_t key) {
      const member& each = members_.at(key);
      const auto due = [&] {
        const bool is_silent = !each.forks.is_raised(fork_stack::alarm);
        return levels_with_work(each) | (is_silent ? 1U << level : 0);
      };
      level_set levels = due();
      if ((levels >> level & 1) == 0) {
        listed_[level].erase(key);
        full_fence();  // the erasure before the second look; partner: the fence in `announce`
        levels = due();
        list(each, levels);
      }
      any_left |= levels != 0;
    });
  }
  return any_left;
}

}  // namespace filch::detail

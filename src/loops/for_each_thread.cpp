// A team whose members all run at once.
//
// Its size must be known before any body starts, and no word may be written by every member. So
// members recruit each other down a tree, sizes are summed up it, and indices are dealt down it.
// A recruit is never taken back: its thread was idle, and will come.
#include "filch/for_each_thread.hpp"

#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "common/fail.hpp"
#include "common/first_error.hpp"
#include "filch/pool.hpp"
#include "loops/team.hpp"
#include "scheduler/hooks.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail {
namespace {

struct gathering {
  function_ref<std::size_t, std::size_t> body;
  std::size_t caller_rank;
  const trace::loop_call* traced;
  first_error error{};
};

struct teammate : offer {
  teammate(gathering& whole, std::size_t first_post, std::size_t last_post) noexcept
      : offer(&arrive),
        first(static_cast<std::uint16_t>(first_post)),
        last(static_cast<std::uint16_t>(last_post)),
        body(whole.body),
        group(whole) {}

  static void arrive(job& self) noexcept {
    this_thread_state().stop_nesting_joins();
    trace::begin_share();
    static_cast<teammate&>(self).lead(*context::current(), false);
  }

  void lead(worker& me, bool is_caller) noexcept;

  void release(std::size_t own_index, std::size_t team_size) noexcept {
    index = static_cast<std::uint16_t>(own_index);
    size = static_cast<std::uint16_t>(team_size);
    released.count_down();
  }

  std::uint16_t first, last;  // the posts that it tries to fill
  std::uint16_t found = 1;    // members in its subtree
  std::uint16_t index = 0;
  std::uint16_t size = 0;
  latch released{1};  // `index` and `size` are set
  function_ref<std::size_t, std::size_t> body;
  gathering& group;
  latch counted{1};  // `found` is set
};

// The members that one member has recruited, each with a subtree of its own.
class recruits {
 public:
  recruits(worker& me, const teammate& parent) noexcept : me_(me), parent_(parent) {}

  // The next recruit, who will try to fill the posts from `first` to `last`.
  teammate& draft(std::size_t first, std::size_t last) noexcept {
    auto* const next = ::new (&storage_[size_ * line_pair]) teammate(parent_.group, first, last);
    return *(members_[size_] = next);
  }

  // Sends the draft to a post. False if its thread is running user code or cannot be started.
  bool send(std::size_t post) noexcept {
    teammate& next = *members_[size_];
    const std::size_t rank = rank_of_member(post, parent_.group.caller_rank);
    const mailbox::hints hints{next.body.address(), &next.counted};
    if (offer_to(me_, rank, next, reach::parked, hints) == nullptr) return false;
    ++size_;
    return true;
  }

  // One recruit for the upper half of the posts, one for the upper half of the rest, and so on.
  void fill(std::size_t first, std::size_t last, bool keep_first) noexcept {
    while (last > first + (keep_first ? 1 : 0)) {
      const std::size_t middle = first + (last - first) / 2;
      for (std::size_t post = middle; post < last; ++post) {
        draft(post + 1, last);
        if (send(post)) break;
      }
      last = middle;
    }
  }

  [[nodiscard]] std::span<teammate* const> all() const noexcept { return {members_.data(), size_}; }

 private:
  static constexpr std::size_t most = std::bit_width(max_pool_size) + 1;
  static_assert(sizeof(teammate) <= line_pair && std::is_trivially_destructible_v<teammate>);

  // Raw storage: constructing all of it would cost more than a small team's round trip.
  alignas(line_pair) std::array<std::byte, most * line_pair> storage_;
  std::array<teammate*, most> members_;
  std::size_t size_ = 0;
  worker& me_;
  const teammate& parent_;
};

void teammate::lead(worker& me, bool is_caller) noexcept {
  // The caller fills its first post last, so that this recruit needs no second message.
  const bool keeps_a_post = is_caller && first != last;
  recruits children(me, *this);
  children.fill(first, last, keeps_a_post);
  const auto waiting = children.all();
  for (teammate* child : waiting) {
    if (child->first != child->last) wait_for_job(me, child->counted);
    found += child->found;
  }

  if (is_caller) {
    if (keeps_a_post) {
      children.draft(0, 0).release(1, found + 1U);
      if (children.send(first)) ++found;
    }
    size = found;
  } else {
    if (first != last) counted.count_down();
    wait_for_job(me, released);
  }

  std::size_t next = index + found;
  for (teammate* child : waiting) child->release(next -= child->found, size);
  if (group.traced != nullptr) trace::note_chunk(*group.traced, index, 1);
  group.error.guard([&] { body(index, size); });
  trace::end_chunk();
  for (teammate* child : children.all()) wait_for_job(me, child->done);
}

}  // namespace

void run_team(function_ref<std::size_t, std::size_t> body, source_line where) {
  const context here;
  worker& me = here.me;
  if (!reserve_scope(me)) raise_out_of_memory();
  const no_thread_cancellation member;  // the other members may wait for this one
  const slot working(me);
  const entered_scope whole(me);
  const trace::looping traced([&] {
    return trace::loop_call{
        {trace::kind::loop, {}, where}, trace::loop_kind::threads, pool_size(me)};
  });
  gathering group{body, rank_of(me), traced.call()};
  teammate(group, 1, pool_size(me)).lead(me, true);
  group.error.rethrow();
}

}  // namespace filch::detail

#include "trace/lock_book.hpp"

#include <utility>

#include "platform/platform.hpp"
#include "platform/symbols.hpp"

namespace filch::detail::trace {
namespace {

// For the locks beyond the limit, which share one row for each place that takes them.
constexpr std::size_t shared_uses = 4'096;
constexpr unsigned use_index_bits = 17;
constexpr std::size_t spans_between_hooks = 2'048;

static_assert(limits::mutexes + shared_uses < std::size_t{1} << use_index_bits);

}  // namespace

void lock_book::open() {
  log_.locks.reserve(limits::mutexes + shared_uses);
  log_.lock_stacks.reserve(limits::lock_stacks);
  spans.reserve(spans_between_hooks);
  index_.assign(std::size_t{1} << use_index_bits, none);
}

void lock_book::close() {
  index_ = std::vector<row>();
  wanted_ = {};
  held_count_ = 0;
  log_.locks.shrink_to_fit();
  log_.lock_stacks.shrink_to_fit();
  spans.shrink_to_fit();
}

row lock_book::find(lock_use wanted) noexcept {
  const std::uint64_t origin = key(wanted.caller, static_cast<std::uint64_t>(wanted.site)).bits;
  const std::uint64_t hash = key(nullptr, key(wanted.address, origin).bits).bits;
  auto slot = static_cast<std::size_t>(hash >> (64 - use_index_bits));
  for (; index_[slot] != none; slot = (slot + 1) % index_.size()) {
    const lock_use& known = at(log_.locks, index_[slot]);
    if (known.address == wanted.address && known.caller == wanted.caller &&
        known.site == wanted.site && known.kind == wanted.kind) {
      return index_[slot];
    }
  }
  if (wanted.address != nullptr && log_.locks.size() >= limits::mutexes) {
    log_.dropped.note(shortage::mutexes);
    wanted.address = nullptr;
    return find(wanted);
  }
  if (log_.locks.size() == limits::mutexes + shared_uses) return none;
  // The unwinder may take a lock or allocate, so it is not called under any lock, but for
  // the mutex of a condition variable, which no allocator holds round its work.
  if (wanted.site == none && held_count_ == 0 && log_.lock_stacks.size() < limits::lock_stacks) {
    wanted.stack = append(log_.lock_stacks, {});
    platform::walk_stack(log_.lock_stacks.back());
  }
  return index_[slot] = append(log_.locks, wanted);
}

lock_book::claim* lock_book::holding(const void* lock) noexcept {
  for (std::size_t count = held_count_; count > 0; --count) {
    if (held_[count - 1].lock == lock) return &held_[count - 1];
  }
  return nullptr;
}

void lock_book::want(const lock_use& use) noexcept { wanted_ = {use.address, find(use)}; }

bool lock_book::list(const lock_span& span, nanoseconds least) noexcept {
  if (span.end - span.start < least || spans.size() == spans_between_hooks) return false;
  spans.push_back(span);
  return true;
}

void lock_book::end_wait(nanoseconds now, nanoseconds listed) noexcept {
  if (wanted_.since == 0) return;
  lock_use& use = at(log_.locks, wanted_.use);
  ++use.contended;
  use.wait += now - wanted_.since;
  waited += now - wanted_.since;
  static_cast<void>(list({wanted_.use, true, wanted_.since, now}, listed));
}

void lock_book::release(claim& held, nanoseconds listed, nanoseconds last_hook) noexcept {
  if (--held.depth != 0) return;
  const claim ended = std::exchange(held, held_[--held_count_]);
  const nanoseconds now = platform::now();
  const nanoseconds length = now - ended.since;
  lock_use& use = at(log_.locks, ended.use);
  use.hold += length;
  if (use.kind == lock_kind::read_lock) return;  // it keeps no other reader out
  if (list({ended.use, false, ended.since, now}, listed) || ended.since < last_hook) return;

  // A majority vote, weighted by time. The locks of one place vote together.
  if (brief_holds == 0) lead_ = std::min(lead_, limits::listed_chunk);
  brief_holds += length;
  const lock_use* const leader = most_held != none ? &at(log_.locks, most_held) : nullptr;
  const bool agrees = leader != nullptr && leader->caller == use.caller && leader->site == use.site;
  lead_ += agrees ? length : -length;
  if (agrees || lead_ < 0) most_held = ended.use;
  lead_ = std::max(lead_, -lead_);
}

void lock_book::note(lock_step what, const void* lock, nanoseconds listed,
                     nanoseconds last_hook) noexcept {
  if (what == lock_step::release) {
    if (claim* const held = holding(lock)) release(*held, listed, last_hook);
    return;
  }
  if (wanted_.lock != lock || wanted_.use == none) return;
  const nanoseconds now = platform::now();
  if (what == lock_step::wait) {
    wanted_.since = now;
    return;
  }
  end_wait(now, listed);
  const row use = std::exchange(wanted_, {}).use;
  lock_use& sums = at(log_.locks, use);
  if (what == lock_step::hold || sums.kind >= lock_kind::condition_variable) ++sums.acquisitions;
  if (what != lock_step::hold) return;
  if (claim* const held = holding(lock)) {
    ++held->depth;
  } else if (held_count_ < held_.size()) {
    held_[held_count_++] = {lock, use, now, 1};
  }
}

}  // namespace filch::detail::trace

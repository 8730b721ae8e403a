#include "trace/track.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "trace/limits.hpp"

namespace filch::detail::trace {

using shows = profile::shows;

track::track(profile& out, row thread, nanoseconds start, bool is_working,
             const std::vector<lock_span>& locks)
    : out_(out), thread_(thread), since_(start) {
  last_usage_.time = at(out.threads, thread).start = start;
  push({shows::track, is_working});
  std::ranges::remove_copy_if(locks, std::back_inserter(coming_holds_), &lock_span::is_wait);
  std::ranges::sort(coming_holds_, std::greater<>(), &lock_span::start);
}

void track::add_hold(row site, nanoseconds length) { pending_holds_[site] += length; }

// A hold counts in the work that took it, and not in the loops or tasks that this waited for.
void track::add_listed_holds(nanoseconds end) {
  for (; !coming_holds_.empty() && coming_holds_.back().start < end; coming_holds_.pop_back()) {
    open_holds_.push_back({coming_holds_.back(), frames_.size()});
  }
  for (const auto& [span, depth] : open_holds_) {
    if (depth != frames_.size()) continue;
    add_hold(span.site, std::min(span.end, end) - std::max(span.start, since_));
  }
  std::erase_if(open_holds_, [end](const open_hold& each) { return each.span.end <= end; });
}

void track::cut(nanoseconds time) {
  add_listed_holds(time);
  if (top().is_working) {
    if (time > since_ || pending_.forks != 0) add_strand(time);
  } else if (is_in(shows::park)) {
    at(out_.threads, thread_).parked += time - since_;
  } else if (time - since_ >= limits::listed_spin) {
    out_.slices.push_back({shows::spin, thread_, none, none, since_, time});
  }
  pending_ = {};
  pending_holds_.clear();
  since_ = time;
}

void track::add_strand(nanoseconds end) {
  frame& owner = top();
  const nanoseconds length = end - since_;
  const nanoseconds lock_wait = std::min(pending_.lock_wait, length);
  const nanoseconds busy = length - lock_wait;
  const nanoseconds work = busy - std::min(pending_.preempted, busy);
  nanoseconds span =
      std::clamp<nanoseconds>(work - pending_.saved, std::min<nanoseconds>(work, 1), work);

  const row chunk = owner.what == shows::chunk ? owner.detail : none;
  if (chunk != none) {
    const profile::chunk& part = at(out_.chunks, chunk);
    const std::uint64_t grains = (part.items - 1) / at(out_.loops, part.loop).grain + 1;
    if (span != 0)
      span = static_cast<nanoseconds>(static_cast<std::uint64_t>(span - 1) / grains) + 1;
  }
  const row added = add_strand({.site = owner.site,
                                .zone = zones_.empty() ? none : zones_.back().site,
                                .chunk = chunk,
                                .fork_site = pending_.forks != 0 ? pending_.fork_site : none,
                                .length = length,
                                .work = work,
                                .span = span,
                                .forks = pending_.forks,
                                .lock_wait = lock_wait,
                                .asleep = std::min(pending_.asleep, work)},
                               owner.after);
  if (!pending_holds_.empty()) {
    const auto [site, hold] =
        *std::ranges::max_element(pending_holds_, {}, [](const auto& each) { return each.second; });
    const auto lock = std::ranges::lower_bound(
        out_.locks, site, {}, [](const profile::lock& each) { return each.total.site; });
    at(out_.strands, added).lock = static_cast<row>(lock - out_.locks.begin());
    at(out_.strands, added).lock_hold = std::min(hold, work);
  }
  if (owner.ended_loop != none) at(out_.loops, std::exchange(owner.ended_loop, none)).next = added;
  at(out_.threads, thread_).busy += busy;
  at(out_.threads, thread_).lock_wait += lock_wait;
}

row track::add_strand(profile::strand next, strand_set& after) {
  std::ranges::sort(after);
  after.erase(std::unique(after.begin(), after.end()), after.end());
  out_.after.insert(out_.after.end(), after.begin(), after.end());
  next.thread = thread_;
  next.start = since_;
  next.after_count = static_cast<std::uint32_t>(after.size());
  after.assign(1, append(out_.strands, next));
  return after.front();
}

void track::gather(strand_set& set) {
  if (set.size() > 1) add_strand({}, set);
}

void track::push(frame next) {
  next.slice = append(out_.slices, {next.what, thread_, next.site, next.detail, since_, since_});
  next.outer_zones = zones_.size();
  frames_.push_back(std::move(next));
}

frame track::pop() {
  frame ended = std::move(top());
  frames_.pop_back();
  close_zones(ended.outer_zones);
  at(out_.slices, ended.slice).end = at(out_.threads, thread_).end = since_;
  return ended;
}

void track::turn_into_share() noexcept {
  if (!is_in(shows::piece)) return;
  top().what = at(out_.slices, top().slice).what = shows::share;
  top().is_working = false;
}

void track::open_zone(shows what, std::uint64_t key, row site) {
  const row slice = append(out_.slices, {what, thread_, site, none, since_, since_});
  zones_.push_back({key, site == none && !zones_.empty() ? zones_.back().site : site, slice});
}

// A zone in a coroutine, or on the heap, can end out of turn or on another thread. It is then
// closed with whatever it was opened in, so that slices always nest.
void track::close_zone(std::uint64_t key) {
  for (std::size_t count = zones_.size(); count > top().outer_zones; --count) {
    if (zones_[count - 1].key == key) return close_zones(count - 1);
  }
}

void track::close_zones(std::size_t kept) {
  for (; zones_.size() > kept; zones_.pop_back()) at(out_.slices, zones_.back().slice).end = since_;
}

void track::add_tally(const event& tally) noexcept {
  pending_.forks += tally.subject;
  pending_.fork_site = tally.site;
  pending_.saved += static_cast<nanoseconds>(tally.first);
  pending_.lock_wait += static_cast<nanoseconds>(tally.second);
  lock_wait_since_usage_ += static_cast<nanoseconds>(tally.second);
}

// Usage is read at the first hook after each period, so a long absence from the core lies in the
// strand under way. The kind of switch says whether the thread chose it.
void track::add_usage(const event& usage) noexcept {
  const event before = std::exchange(last_usage_, usage);
  const nanoseconds lock_wait = std::exchange(lock_wait_since_usage_, 0);
  const auto cpu = static_cast<nanoseconds>(usage.subject - before.subject);
  const nanoseconds absent = usage.time - before.time - cpu - lock_wait;
  if (cpu == 0 || absent < limits::least_absence) return;
  const bool was_forced = usage.second != before.second;
  const bool slept = usage.first != before.first && (!was_forced || lock_wait == 0);
  (slept ? pending_.asleep : pending_.preempted) += absent;
}

}  // namespace filch::detail::trace

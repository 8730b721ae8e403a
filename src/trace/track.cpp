#include "trace/track.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <tuple>
#include <utility>

#include "trace/limits.hpp"

namespace filch::detail::trace {

using shows = profile::shows;

track::track(profile& out, row thread, nanoseconds start, bool is_working,
             const std::vector<lock_span>& locks)
    : out_(out), thread_(thread), since_(start) {
  at(out.threads, thread).start = start;
  push({shows::track, is_working});
  std::ranges::remove_copy_if(locks, std::back_inserter(coming_holds_), &lock_span::is_wait);
  std::ranges::sort(coming_holds_, std::greater<>(), &lock_span::start);
}

// A hold counts in the work that took it, and not in the loops or tasks that this waited for.
void track::add_listed_holds(nanoseconds end) {
  for (; !coming_holds_.empty() && coming_holds_.back().start < end; coming_holds_.pop_back()) {
    open_holds_.push_back({coming_holds_.back(), frames_.size()});
  }
  for (const auto& [span, depth] : open_holds_) {
    if (depth != frames_.size()) continue;
    pending_holds_[span.lock] += std::min(span.end, end) - std::max(span.start, since_);
  }
  std::erase_if(open_holds_, [end](const open_hold& each) { return each.span.end <= end; });
}

void track::cut(nanoseconds time) {
  add_listed_holds(time);
  const nanoseconds length = time - since_;
  profile::thread& whole = at(out_.threads, thread_);
  if (top().is_working ? length > 0 || pending_.joins != 0 : pending_.sums != 0) {
    add_stretch(length);
  } else if (!top().is_working) {
    if (is_in(shows::park)) {
      whole.parked += length;
    } else if (length >= limits::listed_spin) {
      out_.slices.push_back({shows::spin, thread_, none, none, since_, time});
    }
    // The work that it waits for may have been summed by other threads, and needs a strand here.
    if (out_.has_sums && length >= limits::listed_join && has_work()) {
      add_sums({.start = since_, .length = length, .idle = length});
    }
  }
  pending_ = {};
  longest_grain_ = 0;
  pending_holds_.clear();
  since_ = time;
}

// A stretch with summed calls in it becomes two strands: the code between the calls, as far as it
// lies on the critical path, and then all the rest.
void track::add_stretch(nanoseconds length) {
  const tally& sums = pending_;
  const nanoseconds busy = sums.sums != 0 ? std::min(sums.busy, length) : length;
  const nanoseconds lock_wait = std::min(sums.lock_wait, busy);
  const nanoseconds work = busy - lock_wait - std::min(sums.preempted, busy - lock_wait);
  const nanoseconds span = std::max<nanoseconds>(work - sums.saved, 0);
  profile::thread& whole = at(out_.threads, thread_);
  whole.busy += busy - lock_wait;
  whole.lock_wait += lock_wait;
  whole.parked += std::min(sums.parked, length - busy);

  profile::strand rest{.fork_site = sums.joins != 0 ? sums.fork_site : sums.spawn_site,
                       .lock = sums.brief_holds != 0 ? sums.lock : none,
                       .start = since_,
                       .length = length,
                       .work = work,
                       .span = span,
                       .forks = sums.joins,
                       .lock_wait = lock_wait,
                       .asleep = std::min(sums.asleep, work),
                       .lock_hold = sums.brief_holds,
                       .idle = length - busy,
                       .calls = sums.calls};
  if (top().is_working && sums.summed == 0 && rest.idle == 0) return add_own_code(rest);
  if (top().is_working) {
    const nanoseconds own = std::clamp<nanoseconds>(work - sums.summed, 0, span);
    const nanoseconds asleep = std::clamp<nanoseconds>(sums.asleep - sums.summed_asleep, 0, own);
    add_own_code({.fork_site = sums.summed_site != none ? sums.summed_site : sums.spawn_site,
                  .start = since_,
                  .length = own,
                  .work = own,
                  .span = own,
                  .asleep = asleep,
                  .calls = sums.calls});
    rest.start += own;
    for (nanoseconds* part : {&rest.length, &rest.work, &rest.span}) *part -= own;
    rest.asleep = std::clamp<nanoseconds>(rest.asleep - asleep, 0, rest.work);
  }
  add_sums(rest);
}

// The items of a chunk are taken to cost the same.
nanoseconds track::span_in_frame(nanoseconds span) noexcept {
  if (!is_in(shows::chunk) || top().detail == none || span == 0) return span;
  const profile::chunk& part = at(out_.chunks, top().detail);
  const std::uint64_t grains = (part.items - 1) / at(out_.loops, part.loop).grain + 1;
  return static_cast<nanoseconds>(static_cast<std::uint64_t>(span - 1) / grains) + 1;
}

void track::add_own_code(profile::strand next) {
  frame& owner = top();
  next.site = owner.site;
  next.zone = zones_.empty() ? none : zones_.back().site;
  next.chunk = owner.what == shows::chunk ? owner.detail : none;
  next.span =
      std::min(std::max({span_in_frame(next.span), longest_grain_, nanoseconds{1}}), next.work);
  if (std::ranges::any_of(zones_, &zone::is_blocking)) next.role = profile::role::blocking;
  if (next.lock != none) pending_holds_[next.lock] += next.lock_hold;
  if (!pending_holds_.empty()) {
    std::tie(next.lock, next.lock_hold) =
        *std::ranges::max_element(pending_holds_, {}, [](const auto& each) { return each.second; });
  }
  const row added = add_strand(next, owner.after);
  if (owner.ended_loop != none) at(out_.loops, std::exchange(owner.ended_loop, none)).next = added;
}

bool track::has_work() const noexcept { return std::ranges::any_of(frames_, &frame::is_working); }

// What a thread sums while it has no work of its own is part of some other thread's calls.
void track::add_sums(profile::strand next) {
  frame& owner = top();
  const bool is_helping = !has_work();
  next.role = is_helping ? profile::role::helping : profile::role::summed;
  next.site = next.calls != 0 ? pending_.summed_site : none;
  next.span = std::min(std::max({span_in_frame(next.span), pending_.longest_piece, nanoseconds{1}}),
                       next.length);
  strand_set nothing;
  const row added = add_strand(next, is_helping ? nothing : owner.after);
  owner.has_sums = !is_helping;
  if (next.idle == next.length) return;
  out_.slices.push_back(
      {shows::summed, thread_, next.site, added, since_, next.start + next.length});
}

row track::add_strand(profile::strand next, strand_set& after) {
  std::ranges::sort(after);
  after.erase(std::unique(after.begin(), after.end()), after.end());
  out_.after.insert(out_.after.end(), after.begin(), after.end());
  next.thread = thread_;
  next.lock_hold = std::min(next.lock_hold, next.work);
  next.after_count = static_cast<std::uint32_t>(after.size());
  after.assign(1, append(out_.strands, next));
  return after.front();
}

void track::gather(strand_set& set) {
  if (set.size() > 1) add_strand({.start = since_}, set);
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
  // What was summed in a wait or a loop was work that it needed.
  if (ended.has_sums && !ended.is_working && !frames_.empty()) {
    top().after.insert(top().after.end(), ended.after.begin(), ended.after.end());
    top().has_sums = true;
  }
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
  zones_.push_back({key, site == none && !zones_.empty() ? zones_.back().site : site, slice,
                    what == shows::blocking});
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

}  // namespace filch::detail::trace

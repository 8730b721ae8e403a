// Plays the events of all threads in order of time, and turns keys into edges between strands.
//
// An event whose partner came before the recording is tolerated: an end with no beginning only cuts
// the strand, and a key that nothing preceded is an empty set. A piece whose spawn was summed
// follows the last spawns that were.
#include <algorithm>
#include <functional>
#include <map>
#include <queue>
#include <unordered_map>
#include <utility>

#include "trace/profile.hpp"
#include "trace/track.hpp"

namespace filch::detail::trace {

using shows = profile::shows;

namespace {

void extend(strand_set& set, const strand_set& more) {
  set.insert(set.end(), more.begin(), more.end());
}

class weaver {
 public:
  explicit weaver(profile& out) noexcept : out_(out) {}

  void play(track& thread, const thread_log& log, const event& next) {
    if (next.what == step::tally) return thread.add_tally(log.tallies[next.subject]);
    if (next.what == step::end_chunk)
      thread.set_longest_grain(static_cast<nanoseconds>(next.first));
    if (next.what == step::begin_share) return thread.turn_into_share();
    const row spawned = thread.summed_spawns();
    thread.cut(next.time);
    if (spawned != none) summed_spawns_ = {thread.top().after, {}, spawned};
    switch (next.what) {
      case step::reset:
        return static_cast<void>(keys_.erase(next.subject));
      case step::fork:
        keys_.erase(next.first);
        [[fallthrough]];
      case step::spawn:
        // A task counts as summed until its piece is found.
        if (next.what == step::spawn && out_.has_sums) ++at(out_.sites, next.site).summed_calls;
        keys_[next.subject] = {thread.top().after, thread.here(), next.site};
        return;
      case step::precede:
        return precede(thread, thread.top().after, next.subject);
      case step::follow:
        return follow(thread, next.subject);
      case step::follow_tasks:
        if (thread.is_in(shows::wait)) thread.pop();
        return follow(thread, ended_tasks_);
      case step::begin_piece:
        return begin_piece(thread, next);
      case step::end_piece:
        return end_piece(thread, next.subject);
      case step::begin_wait:
        return thread.push({.what = shows::wait, .after = thread.top().after});
      case step::end_wait:
        if (thread.is_in(shows::wait)) thread.pop();
        return follow(thread, next.subject);
      case step::begin_park:
        return thread.push({.what = shows::park, .after = thread.top().after});
      case step::end_park:
        if (thread.is_in(shows::park)) thread.pop();
        return;
      case step::begin_zone:
        return thread.open_zone(shows::zone, next.subject, next.site);
      case step::begin_blocking:
        return thread.open_zone(shows::blocking, next.subject, none);
      case step::end_zone:
      case step::end_blocking:
        return thread.close_zone(next.subject);
      case step::begin_loop:
        return begin_loop(thread, next);
      case step::end_loop:
        return end_loop(thread, next.site);
      case step::begin_chunk:
        return begin_chunk(thread, next);
      case step::end_chunk:
        return end_chunk(thread);
      default:
        return;
    }
  }

 private:
  struct key_state {
    strand_set points;
    profile::point last{};
    row site = none;
  };

  struct open_loop {
    std::uint64_t key;
    profile::point begun;
    std::uint64_t chunks = 0;
    strand_set chunk_ends{};
    std::map<row, row> member_parts{};  // of a region: each thread's one chunk
    std::map<row, row> inner_loops{};   // of a region, by site
  };

  void precede(const track& thread, const strand_set& points, std::uint64_t key) {
    if (key == 0) return;
    key_state& state = keys_[key];
    extend(state.points, points);
    state.last = thread.here();
  }

  // Gathered, so that a set which is followed many times is listed once.
  static void follow(track& thread, strand_set& points) {
    thread.gather(points);
    extend(thread.top().after, points);
  }

  void follow(track& thread, std::uint64_t key) {
    if (const auto found = keys_.find(key); found != keys_.end()) {
      follow(thread, found->second.points);
    }
  }

  void note_steal(profile::point made, profile::point begun) {
    if (made.thread != none && made.thread != begun.thread) out_.steals.push_back({made, begun});
  }

  void begin_piece(track& thread, const event& begin) {
    auto found = keys_.extract(begin.subject);
    key_state start = found ? std::move(found.mapped()) : summed_spawns_;
    if (start.site != none && at(out_.sites, start.site).kind == kind::task) {
      std::uint64_t& summed = at(out_.sites, start.site).summed_calls;
      summed -= std::min<std::uint64_t>(summed, 1);
    }
    note_steal(start.last, thread.here());
    thread.push({.what = shows::piece,
                 .is_working = true,
                 .site = begin.site != none ? begin.site : start.site,
                 .after = std::move(start.points)});
  }

  void end_piece(track& thread, std::uint64_t key) {
    end_chunk(thread);
    if (thread.is_in(shows::share)) return static_cast<void>(thread.pop());
    if (!thread.is_in(shows::piece)) {
      precede(thread, thread.top().after, key);
      if (at(out_.threads, thread.here().thread).is_worker) thread.top().is_working = false;
      return;
    }
    const frame ended = thread.pop();
    precede(thread, ended.after, key);
    if (ended.site == none || at(out_.sites, ended.site).kind == kind::task) {
      extend(ended_tasks_, ended.after);
    }
    // A barrier waits for every task of its team.
    if (ended.site != none && at(out_.sites, ended.site).api == "openmp" && !regions_.empty()) {
      extend(loops_.at(regions_.back()).chunk_ends, ended.after);
    }
  }

  void begin_loop(track& thread, const event& begin) {
    strand_set before = thread.top().after;
    thread.gather(before);
    const row loop = append(out_.loops, {begin.site, begin.schedule, begin.first, begin.second,
                                         begin.max_threads, before.empty() ? none : before[0]});
    loop_of_key_[begin.subject] = loop;
    if (begin.schedule == loop_kind::region) regions_.push_back(loop);
    loops_.insert({loop, {begin.subject, thread.here()}});
    thread.push({shows::loop, false, begin.site, loop, std::move(before)});
  }

  void end_loop(track& thread, row site) {
    end_chunk(thread);
    if (!thread.is_in(shows::loop)) return;
    const row loop = thread.pop().detail;
    const auto ended = loops_.extract(loop);
    std::erase(regions_, loop);
    at(out_.loops, loop).site = site;
    // A team learns its size only once it has begun.
    if (profile::loop& shape = at(out_.loops, loop); shape.schedule == loop_kind::threads) {
      shape.items = ended.mapped().chunks;
    }
    loop_of_key_.erase(ended.mapped().key);
    extend(thread.top().after, ended.mapped().chunk_ends);
    thread.top().ended_loop = loop;
  }

  // A member's part of a region goes on after each inner loop, which gets a row of its own.
  row chunk_for(const event& begin, row index, row thread) {
    open_loop& open = loops_.at(index);
    const profile::loop whole = at(out_.loops, index);
    if (whole.schedule != loop_kind::region) {
      return append(out_.chunks, {index, begin.first, begin.second});
    }
    if (begin.schedule == loop_kind::region) {
      const auto [part, is_new] = open.member_parts.try_emplace(thread);
      if (is_new) part->second = append(out_.chunks, {index, begin.first, begin.second});
      return part->second;
    }
    const auto [inner, is_new] = open.inner_loops.try_emplace(begin.site);
    if (is_new) {
      inner->second =
          append(out_.loops, {begin.site, begin.schedule, 0, 1, whole.max_threads, whole.before});
    }
    at(out_.loops, inner->second).items += begin.second;
    return append(out_.chunks, {inner->second, begin.first, begin.second});
  }

  void begin_chunk(track& thread, const event& begin) {
    end_chunk(thread);
    const auto found = loop_of_key_.find(begin.subject);
    if (found == loop_of_key_.end()) {  // its loop was summed
      return thread.push({shows::chunk, true, begin.site});
    }
    const row index = found->second;
    ++loops_.at(index).chunks;
    // The first chunk of a share gives it its loop.
    if (frame& share = thread.top(); share.what == shows::share && share.detail == none) {
      share.detail = index;
      note_steal(loops_.at(index).begun, thread.here());
    }
    const row before = at(out_.loops, index).before;
    thread.push({.what = shows::chunk,
                 .is_working = true,
                 .site = begin.site,
                 .detail = chunk_for(begin, index, thread.here().thread),
                 .after = before != none ? strand_set{before} : strand_set{},
                 .whole_loop = index});
  }

  void end_chunk(track& thread) {
    if (!thread.is_in(shows::chunk)) return;
    const frame ended = thread.pop();
    if (const auto loop = loops_.find(ended.whole_loop); loop != loops_.end()) {
      extend(loop->second.chunk_ends, ended.after);
    }
  }

  profile& out_;
  std::unordered_map<std::uint64_t, key_state> keys_;
  std::unordered_map<std::uint64_t, row> loop_of_key_;
  std::unordered_map<row, open_loop> loops_;
  std::vector<row> regions_;  // those that are open
  strand_set ended_tasks_;
  key_state summed_spawns_;
};

// After a barrier, a member may be at work before its leader has begun the region. Its events wait
// for their turn until then.
class turn_times {
 public:
  explicit turn_times(const std::deque<thread_log>& threads) {
    for (const thread_log& log : threads) {
      for (const event& each : log.events) {
        if (each.what == step::begin_loop && each.schedule == loop_kind::region) {
          regions_[each.subject] = each.time;
        }
      }
    }
  }

  // Twice the time, so that there is a turn just after each.
  [[nodiscard]] nanoseconds of(const event& next) const {
    const auto region =
        next.what == step::begin_chunk ? regions_.find(next.subject) : regions_.end();
    return std::max(2 * next.time, region != regions_.end() ? 2 * region->second + 1 : 0);
  }

 private:
  std::unordered_map<std::uint64_t, nanoseconds> regions_;
};

// A region has its final site only once it has ended.
void take_sites_from_loops(profile& out) {
  const auto site_of = [&](row chunk) { return at(out.loops, at(out.chunks, chunk).loop).site; };
  for (profile::strand& each : out.strands) {
    if (each.chunk != none) each.site = site_of(each.chunk);
  }
  for (profile::slice& each : out.slices) {
    if (each.what == shows::chunk && each.detail != none) each.site = site_of(each.detail);
    if (each.what == shows::loop) each.site = at(out.loops, each.detail).site;
  }
}

}  // namespace

void cut_into_strands(std::deque<thread_log>& threads, profile& out) {
  using turn = std::pair<nanoseconds, row>;
  std::priority_queue<turn, std::vector<turn>, std::greater<>> turns;
  std::vector<nanoseconds> ends;
  std::deque<track> tracks;
  const turn_times turn_time(threads);
  for (const thread_log& log : threads) {
    const auto thread = static_cast<row>(tracks.size());
    const nanoseconds first = log.events.empty() ? out.complete : log.events.front().time;
    nanoseconds last = log.events.empty() ? out.complete : log.events.back().time;
    if (!log.lock_spans.empty()) last = std::max(last, log.lock_spans.back().end);
    if (log.dropped.first != no_limit || (log.is_worker && !log.has_ended)) last = out.complete;
    ends.push_back(std::min(last, out.complete));
    tracks.emplace_back(out, thread, thread == 0 ? 0 : std::min(first, out.complete),
                        thread == 0 || !log.is_worker, log.lock_spans);
    if (!log.events.empty()) turns.emplace(turn_time.of(log.events.front()), thread);
  }

  weaver weave(out);
  while (!turns.empty() && turns.top().first <= 2 * out.complete) {
    const row thread = turns.top().second;
    turns.pop();
    std::deque<event>& events = at(threads, thread).events;
    weave.play(at(tracks, thread), at(threads, thread), events.front());
    events.pop_front();
    if (!events.empty()) turns.emplace(turn_time.of(events.front()), thread);
  }

  // What is still open lasts to the end. Of a thread's own code, nothing is known past its last
  // event: it may well be asleep.
  for (std::size_t thread = 0; thread < tracks.size(); ++thread) {
    track& each = tracks[thread];
    each.cut(each.is_in(shows::track) || threads[thread].has_ended ? ends[thread] : out.complete);
    while (each.pop().what != shows::track) {
    }
  }
  take_sites_from_loops(out);
}

}  // namespace filch::detail::trace

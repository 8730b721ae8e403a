// Puts the logs of all threads on one clock, and makes the profile of them.
#include "trace/profile.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "platform/platform.hpp"
#include "topology/sizing.hpp"

namespace filch::detail::trace {
namespace {

class true_clock {
 public:
  explicit true_clock(const logs& recorded) noexcept
      : start_(recorded.start),
        end_(std::max(recorded.start, recorded.end)),
        rate_(recorded.clock_rate) {}

  [[nodiscard]] nanoseconds time_of(nanoseconds raw) const noexcept {
    return length_of(std::clamp(raw, start_, end_) - start_);
  }

  void convert(thread_log& log) const noexcept {
    for (event& each : log.events) each.time = time_of(each.time);
    for (tally& each : log.tallies) {
      for (const auto time : totals::times()) each.*time = length_of(each.*time);
    }
    for (lock_span& each : log.lock_spans) {
      each.start = time_of(each.start);
      each.end = time_of(each.end);
    }
    for (lock_use& each : log.locks) {
      each.wait = length_of(each.wait);
      each.hold = length_of(each.hold);
    }
    for (site& each : log.sites) each.summed_work = length_of(each.summed_work);
    log.summed_elsewhere = length_of(log.summed_elsewhere);
  }

 private:
  [[nodiscard]] nanoseconds length_of(nanoseconds raw) const noexcept {
    return static_cast<nanoseconds>(static_cast<double>(raw) * rate_);
  }

  nanoseconds start_, end_;
  double rate_;
};

void add_lock_slices(const std::deque<thread_log>& threads, profile& out) {
  row thread = 0;
  for (const thread_log& log : threads) {
    for (const lock_span& each : log.lock_spans) {
      if (each.end > at(out.threads, thread).end) continue;
      out.slices.push_back({each.is_wait ? profile::shows::lock_wait : profile::shows::lock_hold,
                            thread, at(out.locks, each.lock).site, none, each.start, each.end});
    }
    ++thread;
  }
}

// An OpenMP team's size is not its pool's, and may differ between regions. This is the one that
// the program spent longest with.
std::optional<std::size_t> usual_team_size(const profile& whole) {
  std::map<std::size_t, nanoseconds> times;
  for (const profile::slice& each : whole.slices) {
    if (each.what != profile::shows::loop) continue;
    const profile::loop& loop = at(whole.loops, each.detail);
    if (loop.schedule != loop_kind::region) continue;
    times[static_cast<std::size_t>(loop.items / region_items)] += each.end - each.start;
  }
  if (times.empty()) return std::nullopt;
  return std::ranges::max_element(times, {}, [](const auto& each) { return each.second; })->first;
}

}  // namespace

profile make_profile(logs recorded) {
  profile out;
  const true_clock clock(recorded);
  out.dropped = recorded.dropped;
  for (thread_log& log : recorded.threads) {
    clock.convert(log);
    out.dropped.add(log.dropped);
    out.has_sums |= std::ranges::any_of(log.tallies, [](const tally& t) { return t.summed != 0; });
    out.summed_elsewhere += log.summed_elsewhere;
    out.workers = std::max(out.workers, log.pool_size);
    if (!log.is_worker) {
      log.name = out.threads.empty() ? "main" : "thread " + std::to_string(out.threads.size());
    }
    out.threads.push_back({log.name, log.is_worker, log.usage});
  }
  out.duration = clock.time_of(recorded.end);
  out.complete = clock.time_of(out.dropped.first);
  out.cpus = std::min(platform::count_cpus(), cpu_quota(true));
  out.has_every_lock = recorded.has_every_lock;
  out.signal = recorded.signal;

  merge_sites(recorded.threads, out);
  cut_into_strands(recorded.threads, out);
  add_lock_slices(recorded.threads, out);
  out.workers = usual_team_size(out).value_or(out.workers);
  return out;
}

}  // namespace filch::detail::trace

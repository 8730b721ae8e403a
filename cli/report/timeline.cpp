#include "report/timeline.hpp"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

namespace cli::report {
namespace {

// A trace has no bar for a search that is briefer than this.
constexpr nanoseconds undrawn_search = 2'000;

std::uint32_t add_label(trace& t, label next) {
  t.labels.push_back(std::move(next));
  t.label_sites.push_back(none);
  return static_cast<std::uint32_t>(t.labels.size() - 1);
}

/// Sorts the bars and gives each its depth. One that sticks out of its parent is cut short.
void nest(std::vector<bar>& bars, const std::vector<label>& labels) {
  // Of bars that cover the same time, own code and waits are outermost and a finding's innermost.
  std::vector<int> ranks;
  ranks.reserve(labels.size());
  for (const label& each : labels) {
    const bool is_outer = each.kind == "own code" || each.kind == "wait";
    ranks.push_back(is_outer ? 0 : each.kind == "finding" ? 2 : 1);
  }
  std::sort(bars.begin(), bars.end(), [&](const bar& a, const bar& b) {
    return std::tie(a.begin, b.end, a.doing, ranks[a.label], a.label) <
           std::tie(b.begin, a.end, b.doing, ranks[b.label], b.label);
  });
  std::vector<nanoseconds> open;
  for (bar& b : bars) {
    while (!open.empty() && open.back() <= b.begin) open.pop_back();
    if (!open.empty()) b.end = std::min(b.end, open.back());
    b.depth = static_cast<std::uint16_t>(
        std::min<std::size_t>(open.size(), std::numeric_limits<std::uint16_t>::max()));
    open.push_back(b.end);
  }
}

/// The trace has no bar for a thread's own code. One is put round all the others of that thread.
void add_own_code(trace& t) {
  const std::uint32_t own_code = add_label(t, {"the thread's own code", "", "", "own code"});
  std::vector<bar> whole(t.threads.size(), {t.complete, 0, own_code});
  for (const strand& s : t.strands) {
    if (s.site != none || s.length == 0 || s.is_sum()) continue;
    whole[s.thread].begin = std::min(whole[s.thread].begin, s.start);
    whole[s.thread].end = std::max(whole[s.thread].end, s.end());
  }
  for (row thread = 0; thread < whole.size(); ++thread) {
    bar& outer = whole[thread];
    if (outer.begin >= outer.end) continue;
    for (const bar& inner : t.threads[thread].bars) {
      outer.begin = std::min(outer.begin, inner.begin);
      outer.end = std::max(outer.end, inner.end);
    }
    t.threads[thread].bars.push_back(outer);
  }
}

}  // namespace

std::vector<worker> workers_of(const trace& t) {
  std::vector<worker> workers;
  workers.reserve(t.threads.size());
  for (const traced_thread& thread : t.threads) {
    workers.push_back({thread.name,
                       {},
                       {},
                       thread.cpu,
                       thread.steals,
                       thread.voluntary_switches,
                       thread.forced_switches});
  }
  const auto spent = [&](row thread, activity doing) -> nanoseconds& {
    return workers[thread].split[static_cast<std::size_t>(doing)];
  };
  std::vector<nanoseconds> last_end(t.threads.size());
  for (const strand& s : t.strands) {
    const nanoseconds before = std::exchange(last_end[s.thread], s.end());
    if (const nanoseconds gap = s.start - before;
        t.has_timeline && gap > 0 && gap < undrawn_search) {
      workers[s.thread].mixed.push_back({.begin = before, .length = gap, .searching = gap});
    }
    spent(s.thread, activity::working) += s.work - s.asleep;
    spent(s.thread, activity::blocked) += s.asleep;
    spent(s.thread, activity::lock_wait) += s.lock_wait;
    spent(s.thread, activity::preempted) += s.preempted();
    if (t.has_timeline && s.length != s.work - s.asleep) {
      workers[s.thread].mixed.push_back(
          {s.start, s.length, s.lock_wait, s.idle, s.asleep, s.preempted()});
    }
  }
  for (row thread = 0; thread < workers.size(); ++thread) {
    spent(thread, activity::searching) = t.threads[thread].spin;
    nanoseconds left = t.complete;
    for (nanoseconds& part : workers[thread].split) {
      part = std::min(part, left);
      left -= part;
    }
    spent(thread, activity::idle) = left;
  }
  return workers;
}

void find_bars(trace& t, diagnosis& each) {
  std::vector<std::uint32_t>& own = each.found.bars;
  for (std::uint32_t i = 0; i < t.labels.size() && each.site != none; ++i) {
    // The bar of a whole loop covers its caller's waits too. Its chunks are its work.
    if (t.label_sites[i] == each.site && t.labels[i].kind != "loop") own.push_back(i);
  }
  if (each.strands.empty() || (each.found.kind == fault::lock && !own.empty())) return;
  label mark = each.found.culprit;
  mark.kind = "finding";
  own.push_back(add_label(t, std::move(mark)));
  for (const row index : each.strands) {
    const strand& s = t.strands[index];
    t.threads[s.thread].bars.push_back({s.start, s.end(), own.back()});
  }
}

void take_timeline(trace& t, analysis& into) {
  add_own_code(t);
  for (std::size_t i = 0; i < t.threads.size(); ++i) {
    nest(t.threads[i].bars, t.labels);
    into.workers[i].bars = std::move(t.threads[i].bars);
  }
  into.labels = std::move(t.labels);
  into.steals = std::move(t.steals);
}

}  // namespace cli::report

#include "report/analyse.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "common/text.hpp"
#include "report/diagnose.hpp"
#include "report/replay.hpp"
#include "report/wording.hpp"
#include "report/work_graph.hpp"

namespace cli::report {
namespace {

constexpr unsigned most_cores = 256;

/// Sorts the bars and gives each its depth. One that sticks out of its parent is cut short.
void nest(std::vector<bar>& bars) {
  std::sort(bars.begin(), bars.end(), [](const bar& a, const bar& b) {
    return std::tie(a.begin, b.end, a.doing, b.label) < std::tie(b.begin, a.end, b.doing, a.label);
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
  const auto own_code = static_cast<std::uint32_t>(t.labels.size());
  t.labels.push_back({"the thread's own code", ""});
  std::vector<bar> whole(t.threads.size(), {t.complete, 0, own_code});
  for (const strand& s : t.strands) {
    if (s.site != none || s.length == 0) continue;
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

std::vector<worker> take_workers(trace& t) {
  std::vector<worker> workers;
  workers.reserve(t.threads.size());
  for (traced_thread& thread : t.threads) {
    nest(thread.bars);
    workers.push_back({thread.name,
                       std::move(thread.bars),
                       {},
                       thread.cpu,
                       thread.steals,
                       thread.voluntary_switches,
                       thread.forced_switches});
  }
  const auto spent = [&](row thread, activity doing) -> nanoseconds& {
    return workers[thread].split[static_cast<std::size_t>(doing)];
  };
  for (const strand& s : t.strands) {
    spent(s.thread, activity::working) += s.work - s.asleep;
    spent(s.thread, activity::blocked) += s.asleep;
    spent(s.thread, activity::lock_wait) += s.lock_wait;
    spent(s.thread, activity::preempted) += s.preempted();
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

std::vector<lock_use> locks_of(const trace& t) {
  std::vector<lock_use> locks;
  locks.reserve(t.locks.size());
  for (const traced_lock& lock : t.locks) {
    locks.push_back(
        {label_of(t, lock.site), lock.wait, lock.hold, lock.acquisitions, lock.contended});
  }
  std::sort(locks.begin(), locks.end(), [](const lock_use& a, const lock_use& b) {
    return std::tie(b.wait, b.hold, a.id.name) < std::tie(a.wait, a.hold, b.id.name);
  });
  return locks;
}

std::vector<prediction> curve_of(const work_graph& graph) {
  const auto work = static_cast<double>(graph.work());
  std::vector<prediction> curve{{1, graph.work(), 1}};
  for (unsigned cores = 2; cores <= most_cores; cores *= 2) {
    // A greedy schedule can come out a little worse on more cores, by the luck of its order.
    const nanoseconds time =
        std::min<nanoseconds>(std::llround(replay(graph, cores).time), curve.back().time);
    curve.push_back({cores, time, time > 0 ? ratio(work, time) : 1});
  }
  return curve;
}

/// The work in fixed loops whose slices were each timed as one.
double work_in_whole_slices(const work_graph& graph) {
  const trace& t = graph.recording();
  double work = 0;
  for (row i = 0; i < t.loops.size(); ++i) {
    if (t.loops[i].schedule == "fixed" && t.loops[i].items > t.workers &&
        graph.loops().chunks(i) <= t.workers) {
      work += graph.loops().total(i);
    }
  }
  return work;
}

std::vector<std::string> notes_on(const work_graph& graph, const replay_result& judged,
                                  const analysis& a) {
  const trace& t = graph.recording();
  std::vector<std::string> notes;
  if (t.dropped != 0) {
    notes.push_back("The buffers filled, and " + counted(t.dropped, "event") +
                    " did not fit. This covers the first " + time_text(t.complete) + " of " +
                    time_text(t.duration) + ".");
  }
  const auto total = [&](activity doing) {
    double sum = 0;
    for (const worker& w : a.workers) sum += static_cast<double>(w.time(doing));
    return sum;
  };
  const double preempted = total(activity::preempted);
  const bool is_own_doing = std::any_of(a.findings.begin(), a.findings.end(), [](const finding& f) {
    return f.kind == fault::oversubscription;
  });
  if (const double share = ratio(preempted, preempted + total(activity::working));
      share >= least_loss && !is_own_doing) {
    notes.push_back(
        "The machine was busy: threads spent " + percent(share) +
        " of their time waiting for a core. That is left out of the work and the span.");
  }
  if (const auto wall = static_cast<double>(a.wall);
      a.threads == judged.cores && ratio(wall - preempted - judged.time, wall) >= least_loss &&
      !is_own_doing) {
    notes.push_back("The run took " + time_text(wall) + " and its replay takes " +
                    time_text(judged.time) +
                    ". The rest went on waking threads and handing over work or locks, so the "
                    "prediction is too hopeful.");
  }
  // Sleep that was a wait for other threads is not in the work.
  if (const double share = 1 - ratio(total(activity::working), a.work);
      a.work > 0 && share >= least_loss) {
    notes.push_back("Threads were asleep for " + percent(share) +
                    " of the work, in I/O or in waits that are not filch's. The replay takes those "
                    "as lasting the same on any number of cores.");
  }
  if (ratio(work_in_whole_slices(graph), a.work) >= least_loss) {
    notes.emplace_back(
        "Slices of a fixed loop were timed whole, so the items of each are taken to cost the "
        "same.");
  }
  if (std::any_of(t.loops.begin(), t.loops.end(),
                  [](const traced_loop& l) { return l.schedule == "threads"; })) {
    notes.emplace_back("for_each_thread is replayed with the threads that it had in this run.");
  }
  notes.emplace_back(
      "The prediction leaves out memory bandwidth, shared caches, hyper-threads, clock speed and "
      "locks other than filch::mutex.");
  return notes;
}

}  // namespace

analysis analyse(trace recorded, std::optional<unsigned> cores) {
  const work_graph graph{recorded};
  analysis a;
  a.program = recorded.program;
  a.threads = recorded.workers;
  a.cores = recorded.cpus;
  a.wall = recorded.complete;
  a.work = graph.work();
  a.span = graph.span();
  add_own_code(recorded);
  a.labels = std::move(recorded.labels);
  a.steals = std::move(recorded.steals);
  a.workers = take_workers(recorded);
  a.locks = locks_of(recorded);
  a.curve = curve_of(graph);
  // One core wastes nothing, so a run on one is judged by what more would do.
  a.judged_cores =
      cores.value_or(std::max(a.threads > 1 ? std::min(a.threads, a.cores) : a.cores, 2U));
  const replay_result judged = replay(graph, a.judged_cores);
  a.findings = diagnose(graph, judged);
  a.notes = notes_on(graph, judged, a);
  return a;
}

}  // namespace cli::report

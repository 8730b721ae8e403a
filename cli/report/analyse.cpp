#include "report/analyse.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "common/text.hpp"
#include "report/caveats.hpp"
#include "report/diagnose.hpp"
#include "report/timeline.hpp"
#include "report/wording.hpp"

namespace cli::report {
namespace {

constexpr unsigned most_cores = 256;

std::vector<lock_use> locks_of(const trace& t) {
  std::vector<lock_use> locks;
  locks.reserve(t.locks.size());
  for (const traced_lock& lock : t.locks) {
    locks.push_back({label_of(t, lock.site), lock.wait, lock.hold, lock.acquisitions,
                     lock.contended, lock.kind, lock.has_holds()});
  }
  std::sort(locks.begin(), locks.end(), [](const lock_use& a, const lock_use& b) {
    return std::tie(b.wait, b.hold, a.id.name) < std::tie(a.wait, a.hold, b.id.name);
  });
  return locks;
}

std::vector<prediction> curve_of(const work_graph& graph) {
  nanoseconds work = 0;
  for (const work_graph::pile& each : graph.piles_on(1)) work += each.work;
  std::vector<prediction> curve{{1, work, 1}};
  for (unsigned cores = 2; cores <= most_cores; cores *= 2) {
    // A greedy schedule can come out a little worse on more cores, by the luck of its order.
    const nanoseconds time =
        std::min<nanoseconds>(std::llround(replay(graph, cores).time), curve.back().time);
    curve.push_back({cores, time, time > 0 ? ratio(work, time) : 1});
  }
  return curve;
}

/// Version 1 has always counted sleep as work.
nanoseconds work_of(const work_graph& graph) {
  nanoseconds work = graph.work();
  if (graph.recording().version == 1) return work;
  for (const work_graph::node& n : graph.nodes()) work -= n.asleep;
  return work;
}

double most_speedup(const work_graph& graph, const analysis& a) {
  const trace& t = graph.recording();
  if (!a.growth.empty()) return a.curve.back().speedup;
  std::vector<double> held(t.locks.size());
  auto least_time = static_cast<double>(a.span);
  for (const work_graph::node& n : graph.nodes()) {
    if (n.lock == none || t.version == 1) continue;
    const traced_lock& lock = t.locks[n.lock];
    held[n.lock] += static_cast<double>(n.work) * n.held * ratio(lock.busiest_hold, lock.hold);
    least_time = std::max(least_time, held[n.lock]);
  }
  return std::max(ratio(graph.work(), least_time), a.curve.back().speedup);
}

}  // namespace

analysis analyse(trace recorded, std::optional<trace> other, std::optional<unsigned> cores) {
  if (other && other->workers == recorded.workers) {
    throw std::runtime_error{"both traces are of runs with " + counted(recorded.workers, "thread") +
                             ": to compare, record one with a single thread and one with more"};
  }
  if (other && other->workers > recorded.workers) std::swap(*other, recorded);

  analysis a;
  a.program = recorded.program;
  a.threads = recorded.workers;
  a.cores = recorded.cpus;
  a.wall = recorded.complete;
  a.workers = workers_of(recorded);
  a.locks = locks_of(recorded);
  for (const worker& w : a.workers) a.busy_cores += ratio(w.time(activity::working), a.wall);

  const parallel_sleep sleep = infer_holds(recorded);
  work_graph graph{recorded};
  std::optional<comparison> compared;
  if (other) {
    if (other->complete < other->duration || recorded.complete < recorded.duration) {
      throw std::runtime_error{
          "a partial trace cannot be compared: record without FILCH_TRACE_EVENTS"};
    }
    compared = compare(work_graph{*other}, graph);
    a.compared_threads = other->workers;
    for (const auto& [site, few, many, law] : compared->grown) {
      graph.set_growth(site, law);
      a.growth.push_back({label_of(recorded, site), std::llround(few), std::llround(many)});
    }
  }
  a.work = work_of(graph);
  a.span = graph.span();
  a.curve = curve_of(graph);
  a.most_speedup = most_speedup(graph, a);

  // One core wastes nothing, so a run on one is judged by what more would do.
  a.judged_cores =
      cores.value_or(std::max(a.threads > 1 ? std::min(a.threads, a.cores) : a.cores, 2U));
  const replay_result judged = replay(graph, a.judged_cores);
  const evidence known{graph, judged, sleep, compared};
  for (diagnosis& each : diagnose(known)) {
    if (recorded.has_timeline) find_bars(recorded, each);
    a.findings.push_back(std::move(each.found));
  }
  weigh_up(known, a);
  take_timeline(recorded, a);
  return a;
}

}  // namespace cli::report

// While any of n threads waits for a lock, another holds it. So it was held for at least the waits'
// total over n - 1. That is the least that the evidence allows, and so keeps a prediction a bound.
#include "report/holds.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "report/diagnose.hpp"
#include "report/wording.hpp"
#include "report/work_graph.hpp"

namespace cli::report {
namespace {

/// The strands of the sites where threads waited. They are what must have held the lock.
struct suspects {
  suspects(const trace& t, const std::vector<row>& site_of, const std::set<row>& sites) {
    std::set<row> threads;
    for (row i = 0; i < t.strands.size(); ++i) {
      const strand& s = t.strands[i];
      if (s.work == 0 || (!sites.contains(site_of[i]) && s.role != role::helping)) continue;
      strands.push_back(i);
      work += static_cast<double>(s.work - s.asleep);
      threads.insert(s.thread);
    }
    others = std::max(static_cast<double>(threads.size()) - 1, 0.0);
  }

  /// Handing a lock over takes time too, in which nobody works.
  bool can_explain(double wait) const { return others > 0 && wait / others <= 2 * work; }

  void hold(trace& t, row lock) const {
    const double share = std::min(ratio(ratio(t.locks[lock].wait, others), work), 1.0);
    t.locks[lock].busiest_hold = t.locks[lock].hold = std::llround(share * work);
    for (const row i : strands) {
      strand& s = t.strands[i];
      const nanoseconds held = std::llround(share * static_cast<double>(s.work));
      if (held <= s.lock_hold) continue;
      s.lock = lock;
      s.lock_hold = held;
    }
  }

  std::vector<row> strands;
  double work = 0;
  double others = 0;
};

// A strand names one lock for all of its brief holds, which can overstate that one.
void keep_holds_within_totals(trace& t) {
  std::vector<double> claimed(t.locks.size());
  for (const strand& s : t.strands) {
    if (s.lock != none) claimed[s.lock] += static_cast<double>(s.lock_hold);
  }
  for (strand& s : t.strands) {
    if (s.lock == none) continue;
    const double share = std::min(ratio(t.locks[s.lock].hold, claimed[s.lock]), 1.0);
    s.lock_hold = std::llround(static_cast<double>(s.lock_hold) * share);
  }
}

void infer_from_waits(trace& t, const std::vector<row>& site_of) {
  const auto worst = std::ranges::max_element(
      t.locks, {}, [](const traced_lock& each) { return each.has_holds() ? 0 : each.wait; });
  if (worst == t.locks.end() || worst->has_holds()) return;
  std::set<row> sites;
  for (row i = 0; i < t.strands.size(); ++i) {
    if (ratio(t.strands[i].lock_wait, t.strands[i].length) >= least_loss) sites.insert(site_of[i]);
  }
  if (const suspects found{t, site_of, sites};
      found.can_explain(static_cast<double>(worst->wait))) {
    found.hold(t, static_cast<row>(worst - t.locks.begin()));
  }
}

void infer_from_sleep(trace& t, const std::vector<row>& site_of, parallel_sleep& sleep) {
  std::set<row> sites;
  for (const auto& [site, cost] : sleep.sites) {
    if (cost.time >= sleep.total * least_loss) sites.insert(site);
  }
  const suspects found{t, site_of, sites};
  if (ratio(sleep.total, t.complete) < least_loss * t.workers || !found.can_explain(sleep.total))
    return;
  sleep.is_taken_for_lock = true;
  for (const auto& [site, cost] : sleep.sites) {
    for (const row i : cost.strands) {
      strand& s = t.strands[i];
      s.span = std::max<nanoseconds>(
          std::llround(ratio(s.span, s.work) * static_cast<double>(s.work - s.asleep)), 1);
      s.work -= s.asleep;
      s.lock_wait += std::exchange(s.asleep, 0);
      s.lock_hold = std::min(s.lock_hold, s.work);
    }
  }
  t.locks.push_back({.wait = std::llround(sleep.total), .kind = "unseen"});
  found.hold(t, static_cast<row>(t.locks.size() - 1));
}

std::vector<row> sites_of_strands(const trace& t) {
  const work_graph graph{t};
  std::vector<row> sites;
  sites.reserve(t.strands.size());
  for (const work_graph::node& n : graph.nodes()) sites.push_back(n.site);
  return sites;
}

}  // namespace

parallel_sleep infer_holds(trace& recorded) {
  parallel_sleep sleep;
  if (recorded.version == 1) return sleep;
  keep_holds_within_totals(recorded);
  const std::vector<row> site_of = sites_of_strands(recorded);
  infer_from_waits(recorded, site_of);

  for (row i = 0; i < recorded.strands.size(); ++i) {
    const strand& s = recorded.strands[i];
    if (s.asleep == 0 || s.role == role::blocking || (site_of[i] == none && !s.is_sum())) continue;
    parallel_sleep::of_site& cost = sleep.sites[site_of[i]];
    cost.time += static_cast<double>(s.asleep);
    cost.strands.push_back(i);
    sleep.total += static_cast<double>(s.asleep);
  }
  if (!recorded.has_every_lock) infer_from_sleep(recorded, site_of, sleep);
  return sleep;
}

}  // namespace cli::report

// The five faults, each with its evidence and what to try.
#include "report/diagnose.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "common/text.hpp"
#include "report/losses.hpp"
#include "report/wording.hpp"

namespace cli::report {
namespace {

// The switch itself, and filling the caches again.
constexpr double switch_cost = 5'000;

struct facts {
  const work_graph& graph;
  const trace& recorded;
  const replay_result& judged;
  losses lost;
};

std::string capitalized(std::string phrase) {
  if (phrase.front() >= 'a' && phrase.front() <= 'z') phrase.front() -= 'a' - 'A';
  return phrase;
}

/// The entry of a table that loses most, and what all its entries lose together.
template <class Table>
struct worst_in {
  worst_in(const facts& f, const Table& table, auto loss_of) {
    for (const auto& each : table) {
      const double share = ratio(loss_of(each.second), f.lost.capacity);
      total += share;
      if (entry == nullptr || share > own) std::tie(entry, own) = std::pair{&each, share};
    }
  }

  std::string others() const {
    if (total - own < least_loss / 2) return "";
    return " That wastes " + percent(own) + ", and other places the rest.";
  }

  const typename Table::value_type* entry = nullptr;
  double own = 0;
  double total = 0;
};

using worst_site = worst_in<decltype(losses::sites)>;

std::optional<finding> serial_stretch(const facts& f) {
  const worst_in<decltype(losses::stretches)> worst{f, f.lost.stretches,
                                                    [](const auto& s) { return s.idle; }};
  if (worst.entry == nullptr || worst.total < least_loss) return std::nullopt;
  const auto& [place, cost] = *worst.entry;
  finding found{fault::serial,
                label_of(f.recorded, place.site),
                worst.total,
                "A serial stretch",
                "",
                "Run it in parallel, or beside other work as a task."};
  std::string subject = phrase_for(f.recorded, place.site);
  if (place.site == none || place.where != stretch::lies::inside) {
    const char* const side = place.where == stretch::lies::before ? "before " : "after ";
    subject = place.site == none ? "the program" : "the code " + (side + subject);
    found.culprit.name = subject;
    found.advice += " To narrow it down, name its parts with filch::zone.";
  } else if (f.recorded.sites[place.site].kind == "stage") {
    found.advice = "Move its work into a parallel_stage, or allow more items in flight.";
  }
  found.evidence = capitalized(subject) + " runs for " + time_text(cost.work) +
                   " on one thread, with little for the others to do." + worst.others();
  return found;
}

std::optional<finding> imbalance(const facts& f) {
  const worst_site worst{f, f.lost.sites, [](const auto& s) { return s.uneven_idle; }};
  if (worst.entry == nullptr || worst.total < least_loss) return std::nullopt;
  const auto& [site, cost] = *worst.entry;
  const std::string subject = phrase_for(f.recorded, site);
  finding found{
      fault::imbalance,
      label_of(f.recorded, site),
      worst.total,
      "Imbalance",
      "Cores wait for " + subject + " to finish. Its longest piece takes " +
          time_text(cost.longest_piece) + ", of " + time_text(cost.work) + " in all.",
      "Split the longest pieces, with a loop or a join inside them, or start them first."};

  if (cost.worst_loop != none) {
    const traced_loop& loop = f.recorded.loops[cost.worst_loop];
    const double cores = f.judged.cores;
    if (loop.max_threads >= 1 && loop.max_threads < cores) {
      found.evidence = capitalized(subject) + " is held to " + fixed_point(loop.max_threads, 0) +
                       " of the cores.";
      found.advice = "Raise its max_threads, or run other work beside it.";
    } else if (loop.schedule == "fixed" && loop.items / loop.grain > cores) {
      const loop_costs& costs = f.graph.loops();
      const double heaviest = costs.heaviest_slice(cost.worst_loop, cores);
      found.evidence = capitalized(subject) +
                       " gives each thread a fixed slice, and the heaviest of " +
                       std::to_string(f.judged.cores) + " holds " +
                       percent(ratio(heaviest, costs.total(cost.worst_loop))) + " of its work.";
      found.advice = "Use the default schedule, which lets idle threads steal.";
    } else if (loop.grain > 1) {
      found.advice = "Lower its grain, so that there are more pieces to share.";
    }
  }
  found.evidence += worst.others();
  return found;
}

std::optional<finding> small_tasks(const facts& f) {
  const worst_site worst{f, f.lost.sites, [](const auto& s) { return s.overhead + s.brief_idle; }};
  if (worst.entry == nullptr || worst.total < least_loss) return std::nullopt;
  const auto& [site, cost] = *worst.entry;
  const std::string kind = site == none ? "fork" : f.recorded.sites[site].kind;
  const char* advice = "Give each task more to do, or replace them with one parallel_for.";
  if (kind == "fork") advice = "Stop forking below some size, and call a plain function there.";
  if (kind == "loop") {
    advice = cost.overhead > cost.brief_idle
                 ? "Raise its grain, or use the default schedule, which sizes chunks itself."
                 : "Merge these loops, or make an outer loop the parallel one.";
  }
  return finding{fault::small_tasks,
                 label_of(f.recorded, site),
                 worst.total,
                 "Tasks too small",
                 capitalized(phrase_for(f.recorded, site)) + " runs " +
                     fixed_point(cost.pieces, 0) + " pieces of about " +
                     time_text(ratio(cost.piece_work, cost.pieces)) +
                     " each, too little to repay scheduling them." + worst.others(),
                 advice};
}

// The run shows the waits that happened, and the replay those that more cores would bring.
std::optional<finding> contended_lock(const facts& f) {
  const trace& t = f.recorded;
  std::vector<bool> waited(t.threads.size());
  for (const strand& s : t.strands) {
    if (s.lock_wait != 0) waited[s.thread] = true;
  }
  const auto waiters = static_cast<unsigned>(std::count(waited.begin(), waited.end(), true));
  const double run_capacity = static_cast<double>(t.duration) * std::max({t.workers, waiters, 2U});
  const auto loss_of = [&](row lock) {
    return std::max(ratio(t.locks[lock].wait, run_capacity),
                    ratio(f.judged.lock_wait[lock], f.lost.capacity));
  };
  double total = 0;
  row worst = 0;
  for (row lock = 0; lock < t.locks.size(); ++lock) {
    total += loss_of(lock);
    if (loss_of(lock) > loss_of(worst)) worst = lock;
  }
  if (total < least_loss) return std::nullopt;

  const traced_lock& lock = t.locks[worst];
  const std::string waits = ratio(lock.wait, run_capacity) >= loss_of(worst) / 2
                                ? "Threads waited " + time_text(lock.wait)
                                : "Threads would wait " + time_text(f.judged.lock_wait[worst]);
  return finding{fault::lock,
                 label_of(t, lock.site),
                 total,
                 "A contended lock",
                 waits + " for " + phrase_for(t, lock.site) + ", which was taken " +
                     counted(lock.acquisitions, "time") + " and held for " + time_text(lock.hold) +
                     " in all.",
                 "Do less while holding it, split it into several locks, or gather results with "
                 "parallel_reduce."};
}

struct crowding {
  unsigned peak = 0;  // threads that wanted a core at once
  double excess = 0;  // their time beyond what the cores could give
};

crowding crowding_of(const trace& t) {
  if (t.threads.size() <= t.cpus) return {};
  std::vector<std::pair<nanoseconds, bool>> changes;  // an end sorts before a start
  for (const strand& s : t.strands) {
    if (2 * (s.asleep + s.lock_wait) >= s.length) continue;
    changes.emplace_back(s.start, true);
    changes.emplace_back(s.end(), false);
  }
  std::sort(changes.begin(), changes.end());
  crowding crowd;
  unsigned wanting = 0;
  nanoseconds last = 0;
  for (const auto& [time, starts] : changes) {
    const auto passed = static_cast<double>(time - std::exchange(last, time));
    if (wanting > t.cpus) crowd.excess += passed * (wanting - t.cpus);
    wanting = starts ? wanting + 1 : wanting - 1;
    crowd.peak = std::max(crowd.peak, wanting);
  }
  return crowd;
}

// It is reported however little it wastes, since the extra threads can gain nothing. Preemption
// with no more threads than cores is the doing of other processes, and no fault of this one.
std::optional<finding> oversubscription(const facts& f) {
  const trace& t = f.recorded;
  double preempted = 0;
  double ready = 0;
  for (const strand& s : t.strands) {
    preempted += static_cast<double>(s.preempted());
    ready += static_cast<double>(s.preempted() + s.work - s.asleep);
  }
  const crowding crowd = crowding_of(t);
  if (ratio(std::min(crowd.excess, preempted), ready) < least_loss) return std::nullopt;

  std::uint64_t switches = 0;
  for (const traced_thread& thread : t.threads) switches += thread.forced_switches;
  const auto wall = static_cast<double>(t.complete);
  const double ideal = t.cpus == f.judged.cores ? f.judged.time : replay(f.graph, t.cpus).time;
  // Waiting beyond what its own threads explain is for other processes.
  const double for_others = std::max(preempted - crowd.excess, 0.0) / t.cpus;
  const double loss = std::max(
      ratio(wall - for_others - ideal, wall),
      ratio(static_cast<double>(switches) * switch_cost, static_cast<double>(t.duration) * t.cpus));
  const std::string cores = std::to_string(t.cpus);
  const bool pool_is_large = t.workers > t.cpus;
  return finding{
      fault::oversubscription,
      {pool_is_large ? "a pool of " + counted(t.workers, "thread") : "threads outside the pool",
       ""},
      loss,
      "More threads than cores",
      "Up to " + counted(crowd.peak, "thread") + " ran on " + counted(t.cpus, "core") +
          ". They spent " + percent(ratio(preempted, ready)) +
          " of their time waiting for one, and were forced off it " + counted(switches, "time") +
          ".",
      pool_is_large ? "Leave the pool at its default size, or set FILCH_THREADS=" + cores + "."
                    : "Use one pool, and run the program's own threads as its tasks."};
}

}  // namespace

std::vector<finding> diagnose(const work_graph& graph, const replay_result& judged) {
  const facts f{graph, graph.recording(), judged, find_losses(graph, judged)};
  std::vector<finding> findings;
  for (const auto check :
       {serial_stretch, imbalance, small_tasks, contended_lock, oversubscription}) {
    if (std::optional<finding> found = check(f)) {
      found->loss = std::min(found->loss, 1.0);
      findings.push_back(std::move(*found));
    }
  }
  std::sort(findings.begin(), findings.end(), [](const finding& a, const finding& b) {
    return std::tie(b.loss, a.kind) < std::tie(a.loss, b.kind);
  });
  return findings;
}

}  // namespace cli::report

// The faults, each with its evidence and what to try.
#include "report/diagnose.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/text.hpp"
#include "report/advice.hpp"
#include "report/losses.hpp"
#include "report/wording.hpp"

namespace cli::report {
namespace {

// The switch itself, and filling the caches again.
constexpr double switch_cost = 5'000;

struct facts : evidence {
  /// In the terms of that site, or of the program if the site has none of its own.
  std::string advice(remedy what, row site = none) const {
    const bool is_own = site != none && recorded.sites[site].kind != "lock";
    return advice_for(what, is_own ? recorded.sites[site].api : api);
  }

  std::vector<row> strands_where(const auto& is_wanted) const {
    std::vector<row> found;
    for (row i = 0; i < recorded.strands.size(); ++i) {
      if (recorded.strands[i].length != 0 && is_wanted(recorded.strands[i], graph.nodes()[i]))
        found.push_back(i);
    }
    return found;
  }

  /// A site's own bars, and its strands that have none: first branches, and summed joins. Summed
  /// tasks may be too small for any sample to fall in one, so the code that made them counts too.
  diagnosis at_site(finding found, row site) const {
    found.culprit = label_of(recorded, site);
    const bool is_small = found.kind == fault::small_tasks;
    return {std::move(found), site, strands_where([&](const strand& s, const work_graph::node& n) {
              const bool has_sums = s.forks != 0 || (is_small && s.calls != 0);
              return s.site != site && (n.site == site || (has_sums && s.fork_site == site));
            })};
  }

  const trace& recorded;
  losses lost;
  std::string api;
};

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

std::optional<diagnosis> serial_stretch(const facts& f) {
  const worst_in<decltype(losses::stretches)> worst{f, f.lost.stretches,
                                                    [](const auto& s) { return s.idle; }};
  if (worst.entry == nullptr || worst.total < least_loss) return std::nullopt;
  const auto& [place, cost] = *worst.entry;
  finding found{fault::serial,
                label_of(f.recorded, place.site),
                worst.total,
                "A serial stretch",
                "",
                f.advice(remedy::share_serial_code)};
  std::string subject = phrase_for(f.recorded, place.site, cost.is_single ? "omp single" : "");
  if (place.site == none || place.where != stretch::lies::inside) {
    const char* const side = place.where == stretch::lies::before ? "before " : "after ";
    subject = place.site == none ? "the program" : "the code " + (side + subject);
    found.culprit.name = subject;
    if (const std::string more = f.advice(remedy::name_serial_code); !more.empty())
      found.advice += ' ' + more;
  } else if (f.recorded.sites[place.site].kind == "stage") {
    found.advice = "Move its work into a parallel_stage, or allow more items in flight.";
  }
  found.evidence = capitalized(subject) + " runs for " + time_text(cost.work) +
                   " on one thread, with little for the others to do." + worst.others();
  return diagnosis{found, none, cost.strands};
}

/// Where a loop's own options are the cause.
void blame_loop(const facts& f, row index, const std::string& subject, finding& found) {
  const traced_loop& loop = f.recorded.loops[index];
  const double cores = f.judged.cores;
  if (loop.max_threads >= 1 && loop.max_threads < cores) {
    found.evidence =
        capitalized(subject) + " is held to " + fixed_point(loop.max_threads, 0) + " of the cores.";
    found.advice = f.advice(remedy::lift_thread_limit, loop.site);
  } else if (loop.is_static() && loop.items / loop.grain > cores) {
    const loop_costs& costs = f.graph.loops();
    const std::string heaviest =
        "the heaviest of " + std::to_string(f.judged.cores) + " holds " +
        percent(ratio(costs.heaviest_slice(index, cores), costs.total(index))) + " of its work.";
    found.evidence =
        loop.schedule == "region"
            ? "Threads wait at the barrier of " + subject + ". Each has a static share, and " +
                  heaviest
            : capitalized(subject) + " gives each thread a fixed slice, and " + heaviest;
    found.advice = f.advice(remedy::stop_fixed_slices, loop.site);
  } else if (loop.grain > 1) {
    found.advice = f.advice(remedy::lower_grain, loop.site);
  }
}

std::optional<diagnosis> imbalance(const facts& f) {
  const worst_site worst{f, f.lost.sites, [](const auto& s) { return s.uneven_idle; }};
  if (worst.entry == nullptr || worst.total < least_loss) return std::nullopt;
  const auto& [site, cost] = *worst.entry;
  const std::string subject = phrase_for(f.recorded, site);
  finding found{fault::imbalance,
                {},
                worst.total,
                "Imbalance",
                "Cores wait for " + subject + " to finish. Its longest piece takes " +
                    time_text(cost.longest_piece) + ", of " + time_text(cost.work) + " in all.",
                f.advice(remedy::split_long_pieces, site)};
  if (cost.is_capped) {
    const std::string limit = fixed_point(f.recorded.sites[site].limit, 0);
    found.title = "Too few items in flight";
    found.evidence = capitalized(subject) + " is parallel, but its pipeline has a cap of " + limit +
                     " on the items in flight, so it can use only " + limit + " of the cores.";
    found.advice = "Raise max_in_flight, the pipeline's first argument, to " +
                   std::to_string(2 * f.judged.cores) + " or so.";
  } else if (cost.worst_loop != none) {
    blame_loop(f, cost.worst_loop, subject, found);
  }
  found.evidence += worst.others();
  return f.at_site(found, site);
}

std::optional<diagnosis> small_tasks(const facts& f) {
  const worst_site worst{f, f.lost.sites, [](const auto& s) { return s.overhead + s.brief_idle; }};
  if (worst.entry == nullptr || worst.total < least_loss) return std::nullopt;
  const auto& [site, cost] = *worst.entry;
  const std::string kind = site == none ? "fork" : f.recorded.sites[site].kind;
  remedy what = kind == "fork" ? remedy::stop_forking : remedy::merge_tasks;
  if (kind == "loop")
    what = cost.overhead > cost.brief_idle ? remedy::raise_grain : remedy::merge_loops;
  const bool is_region = what == remedy::merge_loops && f.recorded.sites[site].api == "openmp";
  return f.at_site(
      {fault::small_tasks,
       {},
       worst.total,
       is_region ? "Regions too small" : "Tasks too small",
       capitalized(phrase_for(f.recorded, site)) + " runs " + fixed_point(cost.pieces, 0) +
           " pieces of about " + time_text(ratio(cost.piece_work, cost.pieces)) +
           " each, too little to repay scheduling them." + worst.others(),
       f.advice(what, site)},
      site);
}

/// The time of all the threads that could have waited.
double capacity_of_run(const trace& t) {
  std::vector<bool> waited(t.threads.size());
  for (const strand& s : t.strands) {
    if (s.lock_wait != 0) waited[s.thread] = true;
  }
  const auto waiters = static_cast<unsigned>(std::count(waited.begin(), waited.end(), true));
  return static_cast<double>(t.duration) * std::max({t.workers, waiters, 2U});
}

// The run shows the waits that happened, and the replay those that more cores would bring.
std::optional<diagnosis> contended_lock(const facts& f) {
  const trace& t = f.recorded;
  const double run_capacity = capacity_of_run(t);
  const auto loss_of = [&](row lock) {
    if (t.locks[lock].is_guessed()) return 0.0;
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
  const bool is_plain = lock.kind == "mutex" || lock.kind == "futex";
  const std::string use = lock.has_holds()
                              ? ", which was taken " + counted(lock.acquisitions, "time") +
                                    " and held for " + time_text(lock.hold) + " in all."
                              : ", in " + counted(lock.contended, "wait") + ".";
  const bool is_condition = lock.kind == "condition variable";
  return diagnosis{
      {fault::lock, label_of(t, lock.site), total,
       is_condition ? "Waits on a condition variable" : "A contended lock",
       waits + " for " + phrase_for(t, lock.site, is_plain ? "lock" : lock.kind) + use,
       is_condition ? "Start the work only once what it needs is ready, so that it need not wait."
                    : f.advice(remedy::ease_lock)},
      lock.site,
      f.strands_where([&](const strand& s, const work_graph::node&) {
        return s.lock == worst && lock.has_holds();
      })};
}

std::optional<diagnosis> sleep_in_parallel_work(const facts& f) {
  const trace& t = f.recorded;
  const double capacity = t.workers == 1 ? static_cast<double>(t.complete) : capacity_of_run(t);
  // With more threads than cores, others may use the core of one that sleeps.
  double awake = 0;
  for (const strand& s : t.strands) awake += static_cast<double>(s.work - s.asleep);
  const double unused = 1 - ratio(awake / std::min(t.workers, t.cpus), t.complete);
  const double loss = std::min(ratio(f.sleep.total, capacity), unused);
  if (loss < least_loss) return std::nullopt;
  const auto& [site, cost] = *std::ranges::max_element(
      f.sleep.sites, {}, [](const auto& each) { return each.second.time; });
  finding found{fault::sleep,
                label_of(t, site),
                loss,
                "Sleep inside parallel work",
                "Threads slept for " + time_text(cost.time) + " inside " + phrase_for(t, site),
                f.advice(remedy::move_sleep, site)};
  if (t.has_every_lock) {
    found.evidence += ", and not for any lock that could be watched.";
  } else {
    found.evidence += ", for a lock that was not recorded or for I/O.";
    found.advice = "To name the lock, record with: filch run --trace run.json -- ./program";
  }
  return diagnosis{found, none, cost.strands};
}

std::optional<diagnosis> growing_work(const facts& f) {
  if (!f.compared || f.compared->grown.empty()) return std::nullopt;
  double added = 0;
  for (const auto& [site, few, many, law] : f.compared->grown)
    added += many * law.on(f.judged.cores) - few;
  const double loss = ratio(added, f.lost.capacity);
  if (loss < least_loss) return std::nullopt;
  const auto& [site, few, many, law] = f.compared->grown.front();
  const std::size_t others = f.compared->grown.size() - 1;
  return f.at_site(
      {fault::growth,
       {},
       loss,
       "Work that grows with threads",
       capitalized(phrase_for(f.recorded, site)) + " does " + time_text(few) + " of work on " +
           counted(f.compared->few_threads, "thread") + ", and " + time_text(many) + " on " +
           std::to_string(f.recorded.workers) +
           ". Its threads slow each other down, as when memory bandwidth or a shared cache line is "
           "the limit." +
           (others != 0 ? " The work grows in " + counted(others, "other place") + " too." : ""),
       "Move less data: fuse passes, or work in blocks that fit the cache. Keep what each thread "
       "writes on cache lines of its own."},
      site);
}

struct crowding {
  unsigned peak = 0;  // threads that wanted a core at once
  double excess = 0;  // their time beyond what the cores could give
};

crowding crowding_of(const trace& t) {
  if (t.threads.size() <= t.cpus) return {};
  std::vector<std::pair<nanoseconds, bool>> changes;  // an end sorts before a start
  for (const strand& s : t.strands) {
    if (2 * (s.asleep + s.lock_wait + s.idle) >= s.length) continue;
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
std::optional<diagnosis> oversubscription(const facts& f) {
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
  const bool is_large = t.workers > t.cpus;
  const std::string whole = f.api == "openmp" ? "team" : "pool";
  return diagnosis{
      {fault::oversubscription,
       {is_large ? "a " + whole + " of " + counted(t.workers, "thread")
                 : "threads outside the " + whole,
        ""},
       loss,
       "More threads than cores",
       "Up to " + counted(crowd.peak, "thread") + " ran on " + counted(t.cpus, "core") +
           ". They spent " + percent(ratio(preempted, ready)) +
           " of their time waiting for one, and were forced off it " + counted(switches, "time") +
           ".",
       is_large ? f.advice(remedy::use_fewer_threads) + ", or set " + threads_variable(f.api) +
                      '=' + std::to_string(t.cpus) + "."
                : f.advice(remedy::use_one_pool)},
      none,
      f.strands_where([](const strand& s, const work_graph::node&) {
        return ratio(s.preempted(), s.length) >= least_loss;
      })};
}

}  // namespace

std::string main_api(const work_graph& graph) {
  const trace& t = graph.recording();
  std::vector<nanoseconds> work(t.sites.size());
  for (row i = 0; i < t.strands.size(); ++i) {
    const work_graph::node& n = graph.nodes()[i];
    if (const row site = n.site != none ? n.site : t.strands[i].fork_site; site != none)
      work[site] += n.work;
  }
  if (work.empty()) return "c++";
  return t.sites[static_cast<std::size_t>(std::ranges::max_element(work) - work.begin())].api;
}

std::vector<diagnosis> diagnose(const evidence& known) {
  const facts f{known, known.graph.recording(), find_losses(known.graph, known.judged),
                main_api(known.graph)};
  std::vector<diagnosis> all;
  for (const auto check : {serial_stretch, imbalance, small_tasks, contended_lock, oversubscription,
                           sleep_in_parallel_work, growing_work}) {
    if (std::optional<diagnosis> each = check(f)) {
      each->found.loss = std::min(each->found.loss, 1.0);
      all.push_back(std::move(*each));
    }
  }
  std::sort(all.begin(), all.end(), [](const diagnosis& a, const diagnosis& b) {
    return std::tie(b.found.loss, a.found.kind) < std::tie(a.found.loss, b.found.kind);
  });
  return all;
}

}  // namespace cli::report

#include "report/losses.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "report/wording.hpp"

namespace cli::report {
namespace {

// What filch takes to schedule one piece, from docs/performance.md. A task costs 45 ns at home and
// several times that when it moves; a grain of a dynamic loop, up to a cache line's round trip.
constexpr double join_cost = 10;
constexpr double task_cost = 100;
constexpr double grain_cost = 50;

// Less than this between two calls of the scheduler is over before another core could help.
constexpr double brief_strand = 2'000;
// A loop with less than this for each core spends much of its time starting and ending.
constexpr double brief_share = 5'000;

// How much of `work` goes on scheduling, if it is that many pieces. It nears the whole as they
// shrink, and never reaches it.
double overhead_within(double work, double pieces, double cost) {
  return work * ratio(pieces * cost, pieces * cost + work);
}

// The site of each strand. The first branch of a join goes on as the code that called it, so in a
// thread's own code it has none in the trace. Here it gets that of the second branch.
std::vector<row> sites_of_strands(const work_graph& graph) {
  const trace& t = graph.recording();
  const auto size = static_cast<row>(t.strands.size());
  std::vector<row> rejoins(size, none);  // the first strand of own code that follows each
  for (row i = size; i-- > 0;) {
    for (const row later : graph.successors(i)) {
      rejoins[i] = std::min(rejoins[i], t.strands[later].site == none ? later : rejoins[later]);
    }
  }
  std::vector<row> sites(size);
  std::vector<std::vector<row>> second_branches(t.threads.size());
  for (row i = 0; i < size; ++i) {
    sites[i] = t.strands[i].site;
    if (sites[i] != none) continue;
    std::vector<row>& open = second_branches[t.strands[i].thread];
    while (!open.empty() && rejoins[open.back()] <= i) open.pop_back();
    if (!open.empty()) sites[i] = t.strands[open.back()].site;
    for (const row later : graph.successors(i)) {
      const row site = t.strands[later].site;
      if (site != none && t.sites[site].kind == "fork") open.push_back(later);
    }
  }
  return sites;
}

class accountant {
 public:
  accountant(const work_graph& graph, const replay_result& judged)
      : graph_{graph}, trace_{graph.recording()}, judged_{judged}, sites_{sites_of_strands(graph)} {
    losses_.capacity = judged.capacity();
    survey();
    find_spawning_loops();
  }

  losses run() {
    std::vector<double> idle_in_loop = judged_.idle_in_loop;
    std::vector<row> zone_on_thread(trace_.threads.size(), none);
    for (row i = 0; i < trace_.strands.size(); ++i) {
      const strand& s = trace_.strands[i];
      const bool zone_cut_it = std::exchange(zone_on_thread[s.thread], s.zone) != s.zone;
      count_pieces(i, zone_cut_it);
      if (const row loop = trace_.loop_of(s); loop != none) {
        idle_in_loop[loop] += judged_.idle_beside[i];
      } else {
        charge_strand(i, zone_cut_it);
      }
    }
    charge_loops(idle_in_loop);
    return std::move(losses_);
  }

 private:
  void survey() {
    const auto size = static_cast<row>(trace_.strands.size());
    neighbours_.resize(size);
    std::vector<double> accompanied(trace_.sites.size());
    std::vector<double> work(trace_.sites.size());
    row seen = none;
    for (row i = 0; i < size; ++i) {
      const strand& s = trace_.strands[i];
      if (sites_[i] != none) {
        accompanied[sites_[i]] += judged_.accompanied[i];
        work[sites_[i]] += static_cast<double>(s.work);
      }
      if (const row parallel = parallel_site(i); parallel != none) seen = parallel;
      neighbours_[i] = {seen, stretch::lies::after};
    }
    seen = none;
    for (row i = size; i-- > 0;) {
      if (seen != none) neighbours_[i] = {seen, stretch::lies::before};
      if (const row parallel = parallel_site(i); parallel != none) seen = parallel;
    }
    for (row site = 0; site < work.size(); ++site) {
      has_company_.push_back(accompanied[site] > work[site] / 100);
    }
  }

  // A loop that spawns tiny tasks has a slow turn now and then, when a queue grows or a page is
  // first touched. That is a cost of the tasks, so its turns are judged by their mean.
  void find_spawning_loops() {
    const auto size = static_cast<row>(trace_.strands.size());
    std::vector<row> spawns(size, none);
    std::vector<double> surplus(trace_.sites.size());
    turn_of_.assign(size, none);
    for (row i = 0; i < size; ++i) {
      const strand& s = trace_.strands[i];
      for (const row later : graph_.successors(i)) {
        const row site = trace_.strands[later].site;
        if (site != none && site != s.site && trace_.sites[site].kind == "task") spawns[i] = site;
      }
      if (spawns[i] != none && s.after_count == 1 && spawns[trace_.after(s).front()] == spawns[i]) {
        turn_of_[i] = spawns[i];
        surplus[spawns[i]] += static_cast<double>(s.work) - brief_strand;
      }
    }
    for (row& site : turn_of_) {
      if (site != none && surplus[site] >= 0) site = none;
    }
  }

  row parallel_site(row index) const {
    return sites_[index] != none ? sites_[index] : trace_.strands[index].fork_site;
  }

  void count_pieces(row index, bool zone_cut_it) {
    const strand& s = trace_.strands[index];
    const row owner = sites_[index];
    const auto work = static_cast<double>(s.work);
    if (s.forks != 0) {
      losses::of_site& joins = losses_.sites[s.fork_site];
      joins.pieces += static_cast<double>(s.forks);
      joins.piece_work += work;
      joins.overhead += overhead_within(work, static_cast<double>(s.forks), join_cost);
    }
    if (owner == none) return;
    losses::of_site& site = losses_.sites[owner];
    site.work += work;
    site.longest_piece = std::max(site.longest_piece, static_cast<double>(s.span));
    if (s.chunk != none || s.forks != 0 || s.length == 0) return;
    const std::string& kind = trace_.sites[owner].kind;
    if (kind == "loop") return;
    site.piece_work += work;
    if (zone_cut_it) return;
    const double cost = kind == "fork" ? join_cost : task_cost;
    site.pieces += 1;
    site.overhead += cost;
    losses_.capacity += cost;  // It lies between the strands, and so in no replay.
  }

  // Work that hardly ever has anything beside it is serial, even if it was made as a task. So is
  // a stage that the rest of its pipeline waits for.
  void charge_strand(row index, bool zone_cut_it) {
    const strand& s = trace_.strands[index];
    const row owner = sites_[index];
    const double idle = judged_.idle_beside[index];
    const auto work = static_cast<double>(graph_.nodes()[index].work);
    const row nearest = owner != none ? owner : neighbours_[index].site;
    if (turn_of_[index] != none) {
      losses_.sites[turn_of_[index]].brief_idle += idle;
    } else if (work < brief_strand && !zone_cut_it && nearest != none) {
      losses_.sites[nearest].brief_idle += idle;
    } else if (owner != none && has_company_[owner] && trace_.sites[owner].kind != "stage") {
      losses_.sites[owner].uneven_idle += idle;
    } else {
      const row inside = s.zone != none ? s.zone : owner;
      losses::of_stretch& serial =
          losses_.stretches[inside != none ? stretch{inside} : neighbours_[index]];
      serial.idle += idle;
      serial.work += work;
    }
  }

  void charge_loops(const std::vector<double>& idle) {
    for (row i = 0; i < trace_.loops.size(); ++i) {
      const traced_loop& loop = trace_.loops[i];
      // for_each_thread would have had more threads on more cores, which the replay cannot show.
      if (loop.schedule == "threads" && loop.items < judged_.cores) continue;
      losses::of_site& site = losses_.sites[loop.site];
      const double work = graph_.loops().total(i);
      if (work < brief_share * judged_.cores) {
        site.pieces += 1;
        site.piece_work += work;
        site.brief_idle += idle[i];
        continue;
      }
      site.uneven_idle += idle[i];
      if (site.worst_loop == none || idle[i] > idle[site.worst_loop]) site.worst_loop = i;
      if (loop.schedule == "dynamic") {
        const double grains = std::ceil(loop.items / loop.grain);
        site.pieces += grains;
        site.piece_work += work;
        site.overhead += overhead_within(work, grains, grain_cost);
      }
    }
  }

  const work_graph& graph_;
  const trace& trace_;
  const replay_result& judged_;
  std::vector<row> sites_;           // for each strand
  std::vector<stretch> neighbours_;  // for each strand: the parallel work that comes next, or last
  std::vector<row> turn_of_;       // for each strand: the tiny tasks whose spawning it is a turn of
  std::vector<bool> has_company_;  // for each site
  losses losses_;
};

}  // namespace

losses find_losses(const work_graph& graph, const replay_result& judged) {
  return accountant{graph, judged}.run();
}

}  // namespace cli::report

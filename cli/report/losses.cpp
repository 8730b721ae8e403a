#include "report/losses.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "report/wording.hpp"

namespace cli::report {
namespace {

// What filch takes to schedule one piece, from docs/reference/performance.md. A task costs 45 ns at
// home and several times that when it moves; a grain of a dynamic loop, up to a cache line's round
// trip.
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

class accountant {
 public:
  accountant(const work_graph& graph, const replay_result& judged)
      : graph_{graph}, trace_{graph.recording()}, judged_{judged} {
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
      if (s.is_sum()) {
        charge_sums(i);
      } else if (const row loop = trace_.loop_of(s); loop != none && !is_single(s.site)) {
        idle_in_loop[loop] += judged_.idle_beside[i];
      } else {
        charge_strand(i, zone_cut_it);
      }
    }
    charge_loops(idle_in_loop);
    count_summed_pieces();
    blame_serial_stages();
    return std::move(losses_);
  }

 private:
  row site_of(row strand) const { return graph_.nodes()[strand].site; }
  bool is_single(row site) const { return site != none && is_single_[site]; }

  void survey() {
    is_single_.resize(trace_.sites.size());
    for (const traced_loop& loop : trace_.loops) {
      if (loop.schedule == "single" && loop.site != none) is_single_[loop.site] = true;
    }
    const auto size = static_cast<row>(trace_.strands.size());
    neighbours_.resize(size);
    std::vector<double> accompanied(trace_.sites.size());
    std::vector<double> work(trace_.sites.size());
    row seen = none;
    for (row i = 0; i < size; ++i) {
      const strand& s = trace_.strands[i];
      if (site_of(i) != none) {
        accompanied[site_of(i)] += judged_.accompanied[i];
        work[site_of(i)] += static_cast<double>(s.work);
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
    if (trace_.strands[index].role == role::helping) return none;  // it is written late
    return site_of(index) != none ? site_of(index) : trace_.strands[index].fork_site;
  }

  void count_pieces(row index, bool zone_cut_it) {
    const strand& s = trace_.strands[index];
    const row owner = site_of(index);
    const auto work = static_cast<double>(s.work);
    if (s.forks != 0) {
      losses::of_site& joins = losses_.sites[s.fork_site];
      joins.pieces += static_cast<double>(s.forks);
      joins.piece_work += work;
      joins.overhead += overhead_within(work, static_cast<double>(s.forks), join_cost);
    }
    if (owner == none || s.is_sum()) return;
    losses::of_site& site = losses_.sites[owner];
    site.work += work;
    site.longest_piece = std::max(site.longest_piece, static_cast<double>(s.span));
    if (s.chunk != none || s.forks != 0 || s.calls != 0 || s.length == 0) return;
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
    const row owner = site_of(index);
    const double idle = judged_.idle_beside[index];
    const auto work = static_cast<double>(graph_.nodes()[index].work);
    const row nearest = owner != none ? owner : neighbours_[index].site;
    const bool is_stage = owner != none && trace_.sites[owner].kind == "stage";
    const bool may_overlap = is_stage ? trace_.sites[owner].limit >= 1
                                      : owner != none && has_company_[owner] && !is_single(owner);
    if (turn_of_[index] != none) {
      losses_.sites[turn_of_[index]].brief_idle += idle;
    } else if (s.calls != 0 && s.fork_site != none && ratio(work, s.calls) < brief_share) {
      losses_.sites[s.fork_site].brief_idle += idle;  // the gaps between summed calls
    } else if (work < brief_strand && !zone_cut_it && nearest != none) {
      losses_.sites[nearest].brief_idle += idle;
    } else if (may_overlap) {
      losses_.sites[owner].uneven_idle += idle;
    } else {
      const row inside = s.zone != none ? s.zone : owner;
      charge_serial(index, inside != none ? stretch{inside} : neighbours_[index]);
    }
  }

  void charge_serial(row index, stretch place) {
    losses::of_stretch& serial = losses_.stretches[place];
    serial.idle += judged_.idle_beside[index];
    serial.work += static_cast<double>(graph_.nodes()[index].work);
    serial.is_single = place.where == stretch::lies::inside && is_single(place.site);
    if (trace_.strands[index].length != 0) serial.strands.push_back(index);
  }

  // The site of summed calls is that of a sample of them, so many such strands blame each fairly.
  void charge_sums(row index) {
    const row owner = site_of(index) != none ? site_of(index) : neighbours_[index].site;
    if (owner == none || is_single(owner)) return charge_serial(index, {owner});
    const site& place = trace_.sites[owner];
    const double least = brief_share * (place.kind == "loop" ? judged_.cores : 1);
    losses::of_site& cost = losses_.sites[owner];
    const bool is_brief = ratio(graph_.summed_work(owner), place.summed_calls) < least;
    // The part under a lock that others wait for is that lock's fault.
    const work_graph::node& n = graph_.nodes()[index];
    const double locked = n.lock != none && judged_.lock_wait[n.lock] > 0 ? n.held : 0;
    (is_brief ? cost.brief_idle : cost.uneven_idle) += judged_.idle_beside[index] * (1 - locked);
  }

  // A loop costs about as much as a task. Summed joins are counted in their strands.
  void count_summed_pieces() {
    for (row i = 0; i < trace_.sites.size(); ++i) {
      const site& place = trace_.sites[i];
      if (place.summed_calls == 0) continue;
      losses::of_site& cost = losses_.sites[i];
      cost.work += graph_.summed_work(i);
      if (place.kind == "fork") continue;
      cost.pieces += place.summed_calls;
      cost.piece_work += graph_.summed_work(i);
      (place.kind == "loop" ? cost.brief_idle : cost.overhead) += place.summed_calls * task_cost;
      losses_.capacity += place.summed_calls * task_cost;
    }
  }

  // A parallel stage that has fewer items than its pipeline allows is kept short by a serial one.
  void blame_serial_stages() {
    losses::of_stretch* slowest = nullptr;
    for (auto& [place, cost] : losses_.stretches) {
      if (place.site == none || trace_.sites[place.site].kind != "stage") continue;
      if (slowest == nullptr || cost.work > slowest->work) slowest = &cost;
    }
    for (auto& [site, cost] : losses_.sites) {
      if (site == none || trace_.sites[site].limit < 1) continue;
      const double at_once = judged_.cores / (1 + ratio(cost.uneven_idle, cost.work));
      const double limit = trace_.sites[site].limit;
      const bool is_starved = slowest != nullptr && slowest->work > cost.work / at_once / 2;
      cost.is_capped =
          limit < judged_.cores && at_once > 0.75 * limit && (limit == 1 || !is_starved);
      if (!cost.is_capped && is_starved) slowest->idle += std::exchange(cost.uneven_idle, 0);
    }
  }

  void charge_loops(const std::vector<double>& idle) {
    for (row i = 0; i < trace_.loops.size(); ++i) {
      const traced_loop& loop = trace_.loops[i];
      // for_each_thread would have had more threads on more cores, which the replay cannot show.
      if (loop.schedule == "threads" && loop.items < judged_.cores) continue;
      if (loop.schedule == "single") continue;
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
  std::vector<bool> is_single_;      // for each site: it is an OpenMP `single`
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

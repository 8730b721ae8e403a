#include "report/work_graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "report/wording.hpp"

namespace cli::report {

loop_costs::loop_costs(const trace& recorded) : trace_{recorded} {
  std::vector<double> costs(trace_.chunks.size());
  for (const strand& s : trace_.strands) {
    if (s.chunk != none) costs[s.chunk] += static_cast<double>(s.work);
  }
  std::vector<row> order(costs.size());
  std::iota(order.begin(), order.end(), 0);
  const auto place = [&](row c) {
    return std::tuple{trace_.chunks[c].loop, trace_.chunks[c].first, c};
  };
  std::sort(order.begin(), order.end(), [&](row a, row b) { return place(a) < place(b); });

  auto next = order.begin();
  for (row loop = 0; loop < trace_.loops.size(); ++loop) {
    starts_.push_back(points_.size());
    point sum;
    points_.push_back(sum);
    for (; next != order.end() && trace_.chunks[*next].loop == loop; ++next) {
      sum = {sum.items + trace_.chunks[*next].items, sum.cost + costs[*next]};
      points_.push_back(sum);
    }
  }
  starts_.push_back(points_.size());
}

std::span<const loop_costs::point> loop_costs::profile(row loop) const {
  return std::span{points_}.subspan(starts_[loop], starts_[loop + 1] - starts_[loop]);
}

double loop_costs::total(row loop) const { return profile(loop).back().cost; }

double loop_costs::heaviest_slice(row loop, double slices) const {
  const std::span<const point> points = profile(loop);
  const double grain = trace_.loops[loop].grain;
  const double units = std::ceil(points.back().items / grain);
  const double members = std::min(slices, units);
  const double each = std::floor(units / std::max(members, 1.0));

  double heaviest = 0;
  double cost_before = 0;
  std::size_t above = 1;
  for (unsigned member = 1; member <= members; ++member) {
    const double end_unit = each * member + std::min<double>(units - each * members, member);
    const double end = std::min(end_unit * grain, points.back().items);
    while (points[above].items < end) ++above;
    const point low = points[above - 1];
    const point high = points[above];
    const double part = high.items > low.items ? (end - low.items) / (high.items - low.items) : 1;
    const double cost = std::lerp(low.cost, high.cost, part);
    heaviest = std::max(heaviest, cost - cost_before);
    cost_before = cost;
  }
  return heaviest;
}

double loop_costs::floor(row loop, unsigned cores) const {
  const traced_loop& l = trace_.loops[loop];
  const double threads = l.max_threads >= 1 ? std::min<double>(l.max_threads, cores) : cores;
  return l.is_static() ? heaviest_slice(loop, threads) : total(loop) / threads;
}

work_graph::work_graph(const trace& recorded)
    : trace_{recorded}, loops_{recorded}, growth_(recorded.sites.size()) {
  std::vector<edge> edges;
  edges.reserve(trace_.edges.size());
  nodes_.reserve(trace_.strands.size());
  for (const strand& s : trace_.strands) {
    for (const row earlier : trace_.after(s)) edges.emplace_back(earlier, nodes_.size());
    nodes_.push_back({.work = s.work,
                      .span = s.span,
                      .site = s.site,
                      .lock = s.lock,
                      .held = ratio(s.lock_hold, s.work),
                      .asleep = s.asleep});
  }
  gather_help();
  for (const site& each : trace_.sites)
    summed_pieces_ += each.kind != "loop" ? each.summed_calls : 0;
  for (row loop = 0; loop < trace_.loops.size(); ++loop) {
    if (const row next = trace_.loops[loop].next; next != none) nodes_[next].ends_loop = loop;
  }
  add_unrecorded_waits(edges);
  add_unrecorded_starts(edges);

  std::sort(edges.begin(), edges.end());
  starts_.assign(nodes_.size() + 1, 0);
  successors_.reserve(edges.size());
  for (const auto& [from, to] : edges) {
    ++starts_[from + 1];
    ++nodes_[to].needs;
    successors_.push_back(to);
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  find_first_branches();
}

// What a thread summed while it had no work of its own belongs to calls that others summed, or
// waited for, at that time. It is shared out among those.
void work_graph::gather_help() {
  std::vector<std::vector<row>> callers(trace_.threads.size());  // each in order of time
  for (row i = 0; i < nodes_.size(); ++i) {
    if (trace_.strands[i].role == role::summed) callers[trace_.strands[i].thread].push_back(i);
  }
  std::erase_if(callers, [](const std::vector<row>& each) { return each.empty(); });

  std::vector<std::pair<row, double>> claims;
  for (row i = 0; i < nodes_.size(); ++i) {
    const strand& help = trace_.strands[i];
    if (help.role != role::helping) continue;
    claims.clear();
    double all = 0;
    for (const std::vector<row>& each : callers) {
      auto next = std::ranges::partition_point(
          each, [&](row at) { return trace_.strands[at].end() <= help.start; });
      for (; next != each.end() && trace_.strands[*next].start < help.end(); ++next) {
        const strand& s = trace_.strands[*next];
        const nanoseconds overlap = std::min(s.end(), help.end()) - std::max(s.start, help.start);
        // A thread that only waits comes a distant second to one that sums calls of its own.
        all += claims.emplace_back(*next, static_cast<double>(overlap) * (s.work > 0 ? 1 : 1e-3))
                   .second;
      }
    }
    if (all <= 0) continue;
    const node given = std::exchange(nodes_[i], {.site = help.site});
    for (const auto& [caller, claim] : claims) {
      node& to = nodes_[caller];
      if (to.lock == none) std::tie(to.lock, to.held) = std::pair{given.lock, given.held};
      if (to.site == none) to.site = given.site;
      to.work += std::llround(static_cast<double>(given.work) * claim / all);
      to.asleep += std::llround(static_cast<double>(given.asleep) * claim / all);
      to.span = std::max(to.span, given.span);
    }
  }
  for (node& n : nodes_) n.span = std::min(n.span, n.work);
}

// The first branch of a join goes on as the code that called it, so in a thread's own code it has
// no site in the trace. Here it gets that of the second branch.
void work_graph::find_first_branches() {
  const auto size = static_cast<row>(nodes_.size());
  const auto is_own_code = [&](row i) { return trace_.strands[i].site == none; };
  std::vector<row> rejoins(size, none);  // the first strand of own code that follows each
  for (row i = size; i-- > 0;) {
    for (const row later : successors(i)) {
      rejoins[i] = std::min(rejoins[i], is_own_code(later) ? later : rejoins[later]);
    }
  }
  std::vector<std::vector<row>> second_branches(trace_.threads.size());
  for (row i = 0; i < size; ++i) {
    if (!is_own_code(i) && !trace_.strands[i].is_sum()) continue;
    std::vector<row>& open = second_branches[trace_.strands[i].thread];
    while (!open.empty() && rejoins[open.back()] <= i) open.pop_back();
    if (!open.empty() && nodes_[i].site == none) nodes_[i].site = trace_.strands[open.back()].site;
    for (const row later : successors(i)) {
      const strand& s = trace_.strands[later];
      if (s.site != none && !s.is_sum() && trace_.sites[s.site].kind == "fork")
        open.push_back(later);
    }
  }
}

// For each site with summed loops: how much longer than an even division its listed ones take.
std::vector<double> work_graph::unevenness_on(unsigned cores) const {
  std::vector<double> time(trace_.sites.size());
  std::vector<double> work(trace_.sites.size());
  for (row loop = 0; loop < trace_.loops.size(); ++loop) {
    const row site = trace_.loops[loop].site;
    if (site == none || trace_.sites[site].summed_work == 0) continue;
    time[site] +=
        trace_.loops[loop].schedule == "single" ? loops_.total(loop) : loops_.floor(loop, cores);
    work[site] += loops_.total(loop);
  }
  for (std::size_t site = 0; site < time.size(); ++site)
    time[site] = ratio(time[site] * cores, work[site]);
  return time;
}

// Summed calls come one after another, so they take their span and an even share of the rest.
std::vector<work_graph::pile> work_graph::piles_on(unsigned cores) const {
  const std::vector<double> unevenness = unevenness_on(cores);
  std::vector<pile> piles;
  piles.reserve(nodes_.size());
  for (const node& n : nodes_) {
    const auto work = static_cast<double>(n.work);
    auto piece = static_cast<double>(n.span);
    if (trace_.strands[piles.size()].is_sum()) {
      piece = std::max(piece + (work - piece) / cores,
                       n.site == none ? 0 : std::min(work * unevenness[n.site] / cores, work));
    }
    const double scale = growth(n.site, cores);
    piles.push_back(
        {std::llround(work * scale), std::max<nanoseconds>(std::llround(piece * scale), 1)});
  }
  return piles;
}

// A thread that the program starts for itself follows nothing in the trace. It is taken to follow
// the last of any thread's own code that had ended by then, or two threads that ran in turn would
// be replayed at once.
void work_graph::add_unrecorded_starts(std::vector<edge>& edges) const {
  std::vector<std::pair<nanoseconds, row>> ends;
  for (row i = 0; i < nodes_.size(); ++i) {
    if (trace_.strands[i].site == none && trace_.strands[i].role != role::helping)
      ends.emplace_back(trace_.strands[i].end(), i);
  }
  std::sort(ends.begin(), ends.end());
  for (row i = 0; i < nodes_.size(); ++i) {
    if (trace_.strands[i].after_count != 0) continue;
    const auto later =
        std::upper_bound(ends.begin(), ends.end(), std::pair{trace_.strands[i].start, i});
    if (later != ends.begin() && later[-1].second < i) edges.emplace_back(later[-1].second, i);
  }
}

// A wait that is not filch's, such as std::future::get or std::thread::join, shows only as sleep in
// a thread's own code. If work that nothing follows ends meanwhile, the sleep is taken as a wait
// for that work: it is no work itself, and shrinks when the other does.
void work_graph::add_unrecorded_waits(std::vector<edge>& edges) {
  std::vector<bool> is_followed(nodes_.size());
  for (const row earlier : trace_.edges) is_followed[earlier] = true;
  std::vector<std::pair<nanoseconds, row>> loose_ends;
  for (row i = 0; i < nodes_.size(); ++i) {
    const bool is_gathered = trace_.strands[i].role == role::helping && nodes_[i].work == 0;
    if (!is_followed[i] && !is_gathered) loose_ends.emplace_back(trace_.strands[i].end(), i);
  }
  std::sort(loose_ends.begin(), loose_ends.end());

  // Each loose end is given to one sleeper, so the edges cannot outnumber the strands.
  std::vector<std::size_t> unclaimed(loose_ends.size() + 1);
  std::iota(unclaimed.begin(), unclaimed.end(), 0);
  const auto first_unclaimed = [&](std::size_t at) {
    while (unclaimed[at] != at) at = unclaimed[at] = unclaimed[unclaimed[at]];
    return at;
  };

  std::vector<row> next_on_thread(trace_.threads.size(), none);
  for (auto i = static_cast<row>(nodes_.size()); i-- > 0;) {
    const strand& s = trace_.strands[i];
    const row next = std::exchange(next_on_thread[s.thread], i);
    if (s.site != none || s.asleep == 0 || s.is_sum()) continue;
    const auto first =
        std::upper_bound(loose_ends.begin(), loose_ends.end(), std::pair{s.start, none});
    nanoseconds waited = 0;
    for (auto at = first_unclaimed(static_cast<std::size_t>(first - loose_ends.begin()));
         at < loose_ends.size() && loose_ends[at].first < s.end(); at = first_unclaimed(at)) {
      const auto [end, awaited] = loose_ends[at];
      unclaimed[at] = at + 1;
      waited = std::min(end - s.start, s.asleep);
      if (next != none && awaited < next) edges.emplace_back(awaited, next);
    }
    nodes_[i].work -= waited;
    nodes_[i].asleep -= waited;
    nodes_[i].span = std::min(nodes_[i].span, nodes_[i].work);
  }
}

std::span<const row> work_graph::successors(row from) const {
  return std::span{successors_}.subspan(starts_[from], starts_[from + 1] - starts_[from]);
}

double work_graph::summed_work(row site) const {
  const report::site& place = trace_.sites[site];
  const double share = place.kind != "loop" ? ratio(place.summed_calls, summed_pieces_) : 0;
  return place.summed_work + share * trace_.summed_elsewhere;
}

nanoseconds work_graph::work() const {
  nanoseconds sum = 0;
  for (const node& n : nodes_) sum += n.work;
  return sum;
}

nanoseconds work_graph::span() const {
  std::vector<nanoseconds> starts(nodes_.size());
  nanoseconds longest = 0;
  for (row i = 0; i < nodes_.size(); ++i) {
    const nanoseconds end = starts[i] + nodes_[i].span;
    for (const row later : successors(i)) starts[later] = std::max(starts[later], end);
    longest = std::max(longest, end);
  }
  return longest;
}

}  // namespace cli::report

#include "report/compare.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <string>
#include <tuple>

#include "report/wording.hpp"

namespace cli::report {
namespace {

// Less growth than this, or a smaller share of all the work, is within the noise of two runs.
constexpr double least_growth = 1.2;
constexpr double least_share = 0.01;

struct own_work {
  row site = none;
  double time = 0;
  double items = 0;  // 0 if they cannot be counted
};

auto by_place(const work_graph& graph) {
  const trace& t = graph.recording();
  std::vector<own_work> sites(t.sites.size());
  for (row i = 0; i < t.strands.size(); ++i) {
    const strand& s = t.strands[i];
    const row site =
        s.forks != 0 && graph.nodes()[i].site == none ? s.fork_site : graph.nodes()[i].site;
    if (site != none && !s.is_sum()) sites[site].time += static_cast<double>(s.work - s.asleep);
  }
  for (const traced_loop& loop : t.loops) {
    const bool follows_threads =
        loop.schedule == "threads" || loop.site == none || t.sites[loop.site].api == "openmp";
    if (!follows_threads && t.sites[loop.site].summed_calls == 0)
      sites[loop.site].items += loop.items;
  }
  std::map<std::tuple<std::string, std::string, std::string>, own_work> found;
  for (row i = 0; i < sites.size(); ++i) {
    const label id = label_of(t, i);
    sites[i].site = i;
    sites[i].time += graph.summed_work(i);
    if (sites[i].time > 0) found[{t.sites[i].kind, id.name, id.site}] = sites[i];
  }
  return found;
}

}  // namespace

// The growth is taken to go on in a straight line. Work that doubles on two cores then gains
// nothing from any number, as when one core can use all of the bandwidth.
comparison compare(const work_graph& few, const work_graph& many) {
  const auto cores_of = [](const trace& t) -> double { return std::min(t.workers, t.cpus); };
  const double few_cores = cores_of(few.recording());
  const double many_cores = std::max(cores_of(many.recording()), few_cores + 1);
  const auto before = by_place(few);
  const auto after = by_place(many);

  comparison found;
  found.few_threads = few.recording().workers;
  bool has_common = false;
  for (const auto& [place, now] : after) {
    const auto known = before.find(place);
    if (known == before.end()) continue;
    has_common = true;
    const own_work& was = known->second;
    if (ratio(std::abs(now.time - was.time), many.work()) < least_share) continue;
    if (was.items > 0 && now.items > 0 && std::abs(now.items / was.items - 1) > least_share) {
      found.unlike_sites.push_back(now.site);
    } else if (const double growth = now.time / was.time; growth >= least_growth) {
      const growth_law law{(growth - 1) / (many_cores - few_cores), few_cores, many_cores};
      found.grown.push_back({now.site, was.time, now.time, law});
    }
  }
  if (!has_common) {
    throw std::runtime_error{
        "the two traces have no loop, join or task in common: are they of one program?"};
  }
  std::ranges::sort(found.grown, {}, [](const auto& each) { return each.few - each.many; });
  return found;
}

}  // namespace cli::report

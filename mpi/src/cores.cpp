#include "cores.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "filch/placement.hpp"

namespace filch::mpi::detail {
namespace {

cpu_list cpus_for(const placement& where, std::size_t count_if_unknown) {
  const std::vector<cpu_info> available = available_cpus();
  cpu_list ids(available.empty() ? count_if_unknown : 0);
  std::iota(ids.begin(), ids.end(), std::size_t{0});
  for (const cpu_info& cpu : available) {
    if ((!where.node || cpu.node == where.node->value()) &&
        (where.cores == core_kind::any || cpu.kind == where.cores) &&
        (where.cpus.empty() || std::count(where.cpus.begin(), where.cpus.end(), cpu.id) != 0)) {
      ids.push_back(cpu.id);
    }
  }
  return ids;
}

std::vector<cpu_list> gather(cpu_list mine, MPI_Comm host) {
  constexpr std::size_t padding = ~std::size_t{0};
  int ranks = 0;
  MPI_Comm_size(host, &ranks);
  int longest = static_cast<int>(mine.size());
  MPI_Allreduce(MPI_IN_PLACE, &longest, 1, MPI_INT, MPI_MAX, host);
  mine.resize(static_cast<std::size_t>(longest), padding);
  cpu_list all(mine.size() * static_cast<std::size_t>(ranks));
  const int length = longest * static_cast<int>(sizeof(std::size_t));
  MPI_Allgather(mine.data(), length, MPI_BYTE, all.data(), length, MPI_BYTE, host);

  std::vector<cpu_list> lists(static_cast<std::size_t>(ranks));
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (all[at] != padding) lists[at / mine.size()].push_back(all[at]);
  }
  return lists;
}

}  // namespace

std::vector<cpu_list> deal_cpus(const std::vector<cpu_list>& allowed) {
  using rank_list = std::vector<std::size_t>;
  std::map<std::size_t, rank_list> users;
  for (std::size_t rank = 0; rank < allowed.size(); ++rank) {
    for (const std::size_t cpu : allowed[rank]) users[cpu].push_back(rank);
  }
  // CPUs with the same users form a group. Those with the fewest come first.
  std::map<std::pair<std::size_t, rank_list>, cpu_list> groups;
  for (std::size_t rank = 0; rank < allowed.size(); ++rank) {
    for (const std::size_t cpu : allowed[rank]) {
      if (const rank_list& its = users[cpu]; its.front() == rank) {
        groups[{its.size(), its}].push_back(cpu);
      }
    }
  }

  std::vector<cpu_list> dealt(allowed.size());
  std::vector<std::size_t> counts(allowed.size());
  const auto has_fewer = [&](std::size_t a, std::size_t b) { return counts[a] < counts[b]; };
  for (const auto& [key, cpus] : groups) {
    const rank_list& ranks = key.second;
    for (std::size_t left = cpus.size(); left > 0; --left) {
      ++counts[*std::min_element(ranks.begin(), ranks.end(), has_fewer)];
    }
    auto next = cpus.begin();
    for (const std::size_t rank : ranks) {
      while (dealt[rank].size() < counts[rank]) dealt[rank].push_back(*next++);
    }
  }
  return dealt;
}

pool_options with_share_of_host(pool_options options, MPI_Comm ranks) {
  const pool_sizing sizing = default_size();
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int rank = 0;
  MPI_Comm_rank(host, &rank);
  const auto me = static_cast<std::size_t>(rank);
  const std::vector<cpu_list> allowed = gather(cpus_for(options.placement, sizing.affinity), host);
  MPI_Comm_free(&host);

  cpu_list mine = deal_cpus(allowed)[me];
  // With more ranks than CPUs, some must double up.
  if (mine.empty() && !allowed[me].empty()) mine.push_back(allowed[me][me % allowed[me].size()]);
  if (options.placement.pin && !mine.empty()) options.placement.cpus = mine;

  if (options.threads == count{} && !sizing.environment) {
    std::size_t threads = mine.size();
    // The ranks of a host are taken to be under one quota, as they are in a container.
    if (sizing.quota) {
      threads = std::min(threads, (*sizing.quota + allowed.size() - 1 - me) / allowed.size());
    }
    options.threads = std::clamp<std::size_t>(threads, 1, max_pool_size);
  }
  return options;
}

}  // namespace filch::mpi::detail

#include "places.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include "common.hpp"

namespace filch::openmp {
namespace {

constexpr int most_cpus = 8192;  // the kernel is built for no more
constexpr std::size_t most_places = 65536;

using cpu_mask = std::array<cpu_set_t, most_cpus / CPU_SETSIZE>;

constinit cpu_mask mask_at_start{};

// It runs before the constructors of other libraries: see CMakeLists.txt.
[[gnu::constructor(101)]] void note_mask_at_start() noexcept {
  sched_getaffinity(0, sizeof(cpu_mask), mask_at_start.data());
}

bool has(const cpu_mask& mask, int cpu) noexcept {
  return CPU_ISSET_S(static_cast<std::size_t>(cpu), sizeof(cpu_mask), mask.data());
}

place cpus_in(const cpu_mask& mask) {
  place cpus(static_cast<std::size_t>(CPU_COUNT_S(sizeof(cpu_mask), mask.data())));
  int cpu = 0;
  for (int& found : cpus) {
    while (!has(mask, cpu)) ++cpu;
    found = cpu++;
  }
  return cpus;
}

std::optional<std::vector<place>> usable(std::vector<place> places) {
  for (place& each : places) std::erase_if(each, [](int cpu) { return !has(mask_at_start, cpu); });
  std::erase_if(places, [](const place& each) { return each.empty(); });
  return places.empty() ? std::nullopt : std::optional(std::move(places));
}

// ---- Lists such as 0,2,4-7, which the kernel and GOMP_CPU_AFFINITY use. A range may have a
// stride.

std::optional<std::vector<int>> parse_ranges(scanner& text) {
  std::vector<int> cpus;
  for (; !text.at_end() && cpus.size() <= most_places; text.take(",")) {
    const auto first = text.number(0, most_cpus - 1);
    const auto last = first && text.take("-") ? text.number(*first, most_cpus - 1) : first;
    const auto stride = text.take(":") ? text.number(1, most_cpus) : 1;
    if (!last || !stride) return std::nullopt;
    for (int cpu = *first; cpu <= *last; cpu += *stride) cpus.push_back(cpu);
  }
  return cpus;
}

// ---- Abstract names.

enum class level : std::size_t { threads, cores, ll_caches, numa_domains, sockets };
constexpr std::array<std::string_view, 5> level_names{"threads", "cores", "ll_caches",
                                                      "numa_domains", "sockets"};

std::filesystem::path sibling_list(int cpu, level shared) {
  const std::filesystem::path folder = "/sys/devices/system/cpu/cpu" + std::to_string(cpu);
  // The caches are numbered from the nearest, and a CPU is in one node.
  const auto last_with = [](const std::filesystem::path& in, std::string_view prefix) {
    std::filesystem::path last;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(in, ignored)) {
      if (entry.path().filename().string().starts_with(prefix)) last = std::max(last, entry.path());
    }
    return last;
  };
  if (shared == level::ll_caches) return last_with(folder / "cache", "index") / "shared_cpu_list";
  if (shared == level::numa_domains) return last_with(folder, "node") / "cpulist";
  return folder / (shared == level::sockets ? "topology/core_siblings_list"
                                            : "topology/thread_siblings_list");
}

// Where the kernel does not say, each CPU stands alone. The threads of a core come in a row.
std::vector<place> places_at(level shared) {
  std::vector<place> places;
  std::set<int> seen;
  for (const int cpu : cpus_at_start()) {
    if (seen.contains(cpu)) continue;
    std::string line;
    std::getline(std::ifstream(sibling_list(cpu, shared)), line);
    scanner text(line);
    place siblings = parse_ranges(text).value_or(place{});
    if (siblings.empty()) siblings = {cpu};
    seen.insert(siblings.begin(), siblings.end());
    if (shared != level::threads) {
      places.push_back(siblings);
    } else {
      for (const int each : siblings) places.push_back({each});
    }
  }
  return places;
}

// ---- Explicit lists.

struct repetition {
  int length = 1, stride = 1;
};

std::optional<repetition> parse_repetition(scanner& text) {
  if (!text.take(":")) return repetition{};
  const auto length = text.number(1, most_cpus);
  const auto stride = text.take(":") ? text.number(-most_cpus, most_cpus) : 1;
  return length && stride ? std::optional(repetition{*length, *stride}) : std::nullopt;
}

bool is_cpu(int number) noexcept { return number >= 0 && number < most_cpus; }

std::optional<place> parse_place(scanner& text) {
  if (const auto alone = text.number(0, most_cpus - 1)) return place{*alone};
  if (!text.take("{")) return std::nullopt;
  std::set<int> included, excluded;
  do {
    std::set<int>& into = text.take("!") ? excluded : included;
    const auto first = text.number(0, most_cpus - 1);
    const auto repeat = parse_repetition(text);
    if (!first || !repeat) return std::nullopt;
    for (int i = 0; i < repeat->length; ++i) into.insert(*first + i * repeat->stride);
  } while (text.take(","));
  if (!text.take("}") || !std::ranges::all_of(included, is_cpu)) return std::nullopt;
  place cpus;
  std::ranges::set_difference(included, excluded, std::back_inserter(cpus));
  return cpus;
}

std::optional<std::vector<place>> parse_list(scanner& text) {
  std::vector<place> places;
  do {
    const bool is_excluded = text.take("!");
    auto next = parse_place(text);
    const auto repeat = parse_repetition(text);
    if (!next || !repeat || places.size() > most_places) return std::nullopt;
    for (int i = 0; i < repeat->length; ++i) {
      if (!std::ranges::all_of(*next, is_cpu)) return std::nullopt;
      is_excluded ? static_cast<void>(std::erase(places, *next)) : places.push_back(*next);
      for (int& cpu : *next) cpu += repeat->stride;
    }
  } while (text.take(","));
  return places;
}

}  // namespace

std::optional<std::vector<place>> parse_places(scanner& text) {
  const auto name = text.one_of(level_names);
  auto places = usable(name ? places_at(static_cast<level>(*name))
                            : parse_list(text).value_or(std::vector<place>{}));
  if (places && name && text.take("(")) {
    const auto most = text.number<std::size_t>(1, SIZE_MAX);
    if (!most || !text.take(")")) return std::nullopt;
    places->resize(std::min(places->size(), *most));
  }
  return places;
}

std::optional<std::vector<place>> parse_cpu_affinity(scanner& text) {
  std::vector<place> places;
  for (const int cpu : parse_ranges(text).value_or(std::vector<int>{})) places.push_back({cpu});
  return usable(std::move(places));
}

position position_of(std::size_t index, std::size_t size, binding policy,
                     position leader) noexcept {
  if (policy == binding::primary) return leader;
  const std::size_t start = leader.place - leader.first;
  if (policy == binding::spread && size <= leader.count) {
    const even_split parts(leader.count, size);
    const std::size_t part = (parts.part_of(start) + index) % size;
    const std::size_t first = leader.first + parts.begin_of(part);
    return {index == 0 ? leader.place : first, first,
            parts.begin_of(part + 1) - parts.begin_of(part)};
  }
  // Where OpenMP leaves the choice, members take the places in turn, as GOMP_CPU_AFFINITY promises.
  const std::size_t steps = policy == binding::any || size <= leader.count
                                ? index
                                : even_split(size, leader.count).part_of(index);
  const std::size_t own = leader.first + (start + steps) % leader.count;
  return policy == binding::spread ? position{own, own, 1}
                                   : position{own, leader.first, leader.count};
}

place cpus_of_this_thread() {
  cpu_mask mask{};
  sched_getaffinity(0, sizeof(cpu_mask), mask.data());
  return cpus_in(mask);
}

place cpus_at_start() { return cpus_in(mask_at_start); }

// Binding is a request: if the CPUs have been taken away since, the thread runs where it may.
void bind_this_thread(const place& cpus) noexcept {
  cpu_mask mask{};
  for (const int cpu : cpus)
    CPU_SET_S(static_cast<std::size_t>(cpu), sizeof(cpu_mask), mask.data());
  sched_setaffinity(0, sizeof(cpu_mask), mask.data());
}

void undo_foreign_binding() noexcept {
  sched_setaffinity(0, sizeof(cpu_mask), mask_at_start.data());
}

}  // namespace filch::openmp

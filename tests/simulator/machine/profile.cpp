#include "machine/profile.hpp"

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <map>
#include <memory_resource>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "machine/address_space.hpp"
#include "machine/symbols.hpp"

namespace sim::profile {
namespace {

constexpr std::array event_names{"read miss", "write miss", "heavy fence",
                                 "wake",      "park",       "thread start"};

struct spot {
  std::uintptr_t line;  // 0 for a call
  const void* site;
  auto operator<=>(const spot&) const = default;
};

struct spot_hash {
  std::size_t operator()(const spot& key) const noexcept {
    return key.line + reinterpret_cast<std::uintptr_t>(key.site) * 0x9e3779b1;
  }
};

struct loss {
  duration time = 0;
  std::uint64_t events = 0;
  event kind = event::read_miss;

  void add(const loss& more) noexcept {
    time += more.time;
    events += more.events;
    kind = more.kind;
  }
};

// It has memory of its own, since using the simulated heap would change the run.
struct loss_table {
  std::pmr::monotonic_buffer_resource memory{address_space::at(address_space::profile),
                                             address_space::profile_size};
  std::pmr::unordered_map<spot, loss, spot_hash> spots{&memory};
}* losses = nullptr;

bool is_counting = false;
std::array<std::uint64_t, event_names.size()> counts{};

void note(event kind, spot where, duration lost) {
  if (!is_counting) return;
  ++counts[static_cast<std::size_t>(kind)];
  if (losses != nullptr) losses->spots[where].add({lost, 1, kind});
}

using ranking = std::vector<std::pair<spot, loss>>;

// Sums the losses of the spots that `group` maps to the same one, and keeps the worst.
template <class Group>
ranking worst(std::size_t rows, Group group) {
  std::map<spot, loss> sums;
  for (const auto& [where, lost] : losses->spots) {
    if (const std::optional<spot> key = group(where)) sums[*key].add(lost);
  }
  ranking ranked(sums.begin(), sums.end());
  std::ranges::sort(ranked, std::greater{}, [](const auto& row) { return row.second.time; });
  ranked.resize(std::min(rows, ranked.size()));
  return ranked;
}

void print_site(const spot& where, const loss& lost, const char* indent) {
  std::printf("%12.1f %10" PRIu64 "  %s%-12s %s\n", lost.time / 1e3, lost.events, indent,
              event_names[static_cast<std::size_t>(lost.kind)],
              where.site != nullptr ? describe_code(where.site).c_str() : "a mutex's unlock");
}

std::string describe_line(std::uintptr_t line) {
  if (line < address_space::heap) return "a global";
  if (line < address_space::stacks) return "on the heap";
  return "on the stack of thread " +
         std::to_string((line - address_space::stacks) / address_space::stack_size);
}

}  // namespace

void start() noexcept { is_counting = true; }
void stop() noexcept { is_counting = false; }

std::uint64_t count(event kind) noexcept { return counts[static_cast<std::size_t>(kind)]; }

void note_miss(std::uintptr_t line, const void* site, bool is_write) noexcept {
  note(is_write ? event::write_miss : event::read_miss, {line, site}, 0);
}

void note_stall(std::uintptr_t line, const void* site, duration lost) noexcept {
  if (is_counting && losses != nullptr) losses->spots[{line, site}].time += lost;
}

void note_call(event kind, const void* site, duration lost) noexcept {
  note(kind, {0, site}, lost);
}

void keep_hot_spots() { losses = new loss_table; }

void print_hot_spots(std::size_t rows) {
  constexpr std::size_t sites_of_a_line = 3;
  std::printf("\n%12s %10s  code\n", "lost, us", "events");
  for (const auto& [where, lost] : worst(rows, [](spot each) { return spot{0, each.site}; })) {
    print_site(where, lost, "");
  }

  std::printf("\n%12s %10s  cache line, and the code that lost most on it\n", "lost, us", "misses");
  const auto by_line = [](spot each) {
    return each.line != 0 ? std::optional(spot{each.line, nullptr}) : std::nullopt;
  };
  for (const auto& [where, lost] : worst(rows, by_line)) {
    const std::uintptr_t line = where.line;
    std::printf("%12.1f %10" PRIu64 "  %#" PRIxPTR ", %s\n", lost.time / 1e3, lost.events, line,
                describe_line(line).c_str());
    const auto on_line = [line](spot each) {
      return each.line == line ? std::optional(each) : std::nullopt;
    };
    for (const auto& [site, part] : worst(sites_of_a_line, on_line)) print_site(site, part, "  ");
  }
}

}  // namespace sim::profile

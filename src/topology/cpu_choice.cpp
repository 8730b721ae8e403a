#include "topology/cpu_choice.hpp"

#include <algorithm>
#include <string>
#include <tuple>

#include "common/fail.hpp"
#include "filch/errors.hpp"
#include "platform/platform.hpp"

namespace filch::detail {
namespace {

using platform::machine;
using platform::processor;

[[noreturn]] void refuse_placement(const std::string& reason) {
  raise_invalid_argument(("cannot place the pool: " + reason).c_str());
}

// As the system writes them: "0-3,8".
std::string as_ranges(std::vector<std::size_t> numbers) {
  std::ranges::sort(numbers);
  std::string text;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const std::size_t first = *next;
    std::size_t last = first;
    while (next != numbers.end() && *next <= last + 1) last = *next++;
    if (!text.empty()) text += ',';
    text += std::to_string(first);
    if (last != first) text.append("-").append(std::to_string(last));
  }
  return text;
}

// Two leaves have as many ancestors in common as the weakest link between them.
template <class Predicate>
void keep_cpus(machine& part, Predicate is_kept) {
  std::size_t kept = 0;
  std::uint8_t kinship = 0;
  for (processor cpu : part.cpus) {
    cpu.kinship = kinship = std::min(kinship, cpu.kinship);
    if (!is_kept(cpu)) continue;
    part.cpus[kept++] = cpu;
    kinship = UINT8_MAX;
  }
  part.cpus.resize(kept);
}

machine usable_machine(std::span<const std::size_t> allowed) {
  machine whole = platform::read_machine();
  if (whole.unknown_why != nullptr) {
    for (const std::size_t id : allowed) whole.cpus.push_back({{.id = id}});
  }
  if (whole.is_foreign || allowed.empty()) return whole;
  return part_of(std::move(whole), allowed);
}

void keep_listed(machine& part, std::vector<std::size_t> listed) {
  std::ranges::sort(listed);
  if (const auto twice = std::ranges::adjacent_find(listed); twice != listed.end()) {
    refuse_placement("CPU " + std::to_string(*twice) + " is listed twice");
  }
  const std::vector<std::size_t> present = ids_of(part);
  for (const std::size_t id : listed) {
    if (std::ranges::binary_search(present, id)) continue;
    refuse_placement("CPU " + std::to_string(id) +
                     " is not among those that the process may use, which are " +
                     as_ranges(present));
  }
  part = part_of(std::move(part), listed);
}

void keep_node(machine& part, count node) {
  if (node.negative()) refuse_placement("the NUMA node is negative");
  std::vector<std::size_t> present;
  for (const processor& cpu : part.cpus) {
    if (cpu.node) present.push_back(*cpu.node);
  }
  keep_cpus(part, [&](const processor& cpu) { return cpu.node == node.value(); });
  if (!part.cpus.empty()) return;
  refuse_placement("none of the CPUs that it may use is on NUMA node " +
                   std::to_string(node.value()) + "; they are on " + as_ranges(present));
}

void keep_kind(machine& part, core_kind kind) {
  if (kind != core_kind::performance && kind != core_kind::efficiency) {
    refuse_placement("the kind of core is none of any, performance and efficiency");
  }
  const bool is_known = part.cpus.front().kind != core_kind::any;
  keep_cpus(part, [&](const processor& cpu) { return cpu.kind == kind; });
  if (!part.cpus.empty()) return;
  if (!is_known) refuse_placement("hwloc cannot tell which of this machine's cores are faster");
  refuse_placement(kind == core_kind::efficiency
                       ? "none of the CPUs that it may use is an efficiency core"
                       : "none of the CPUs that it may use is a performance core");
}

}  // namespace

machine part_of(machine whole, std::span<const std::size_t> allowed) {
  keep_cpus(whole,
            [&](const processor& cpu) { return std::ranges::binary_search(allowed, cpu.id); });
  return whole;
}

machine choose_cpus(const placement& wanted, std::span<const std::size_t> allowed) {
  machine part = usable_machine(allowed);
  if (!part.is_foreign && !platform::can_confine_threads()) {
    refuse_placement("this system does not let filch bind threads to CPUs");
  }
  if (part.cpus.empty()) refuse_placement("none of the CPUs that the process may use is known");
  if ((wanted.node || wanted.cores != core_kind::any) && part.unknown_why != nullptr) {
    refuse_placement(std::string("NUMA nodes and kinds of core are unknown: ") + part.unknown_why);
  }
  if (!wanted.cpus.empty()) keep_listed(part, wanted.cpus);
  if (wanted.node) keep_node(part, *wanted.node);
  if (wanted.cores != core_kind::any) keep_kind(part, wanted.cores);

  static constinit std::atomic<bool> warned{false};
  if (part.is_foreign && !warned.exchange(true, relaxed)) {
    warn(
        "hwloc describes another machine, so no thread is bound; if it is this one, set "
        "HWLOC_THISSYSTEM=1");
  }
  return part;
}

std::vector<std::size_t> order_of_pinning(const machine& chosen, const placement& wanted) {
  std::vector<std::size_t> order = wanted.cpus;
  if (!order.empty()) {
    const std::vector<std::size_t> left = ids_of(chosen);
    std::erase_if(order, [&](std::size_t id) { return !std::ranges::binary_search(left, id); });
    return order;
  }
  const auto& row = chosen.cpus;
  std::vector<std::tuple<std::size_t, bool, std::size_t>> keys;
  keys.reserve(row.size());
  for (std::size_t i = 0, sibling = 0; i < row.size(); ++i) {
    sibling = i != 0 && row[i].core && row[i].core == row[i - 1].core ? sibling + 1 : 0;
    keys.emplace_back(sibling, row[i].kind == core_kind::efficiency, i);
  }
  std::ranges::sort(keys);
  for (const auto& key : keys) order.push_back(row[std::get<2>(key)].id);
  return order;
}

std::vector<std::size_t> ids_of(const machine& part) {
  std::vector<std::size_t> ids(part.cpus.size());
  std::ranges::transform(part.cpus, ids.begin(), &processor::id);
  std::ranges::sort(ids);
  return ids;
}

}  // namespace filch::detail

void filch::detail::list_cpus(function_ref<std::span<const cpu_info>> receive) {
  const auto usable = usable_machine(platform::allowed_cpus());
  receive(std::vector<cpu_info>(usable.cpus.begin(), usable.cpus.end()));
}

bool filch::placement_is_supported() noexcept { return detail::platform::can_confine_threads(); }

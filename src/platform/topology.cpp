#include "platform/topology.hpp"

#if defined(FILCH_HWLOC)
#include <hwloc.h>

#include <memory>
#include <string_view>
#endif

namespace filch::detail::platform {

#if defined(FILCH_HWLOC)
namespace {

// A node hangs beside the tree, from the object that its CPUs have in common. Where several hang
// there, the first is the ordinary memory.
std::optional<std::size_t> node_beside(hwloc_obj_t object) noexcept {
  hwloc_obj_t memory = object->memory_first_child;
  while (memory != nullptr && memory->type != HWLOC_OBJ_NUMANODE) {
    memory = memory->memory_first_child;
  }
  return memory != nullptr ? std::optional<std::size_t>(memory->os_index) : std::nullopt;
}

// hwloc ranks kinds from the most frugal up. A processor may have several kinds of either sort.
core_kind kind_of(hwloc_topology_t tree, hwloc_obj_t cpu) noexcept {
  if (hwloc_cpukinds_get_nr(tree, 0) <= 1) return core_kind::performance;
  const int index = hwloc_cpukinds_get_by_cpuset(tree, cpu->cpuset, 0);
  int rank = -1;
  unsigned fact_count = 0;
  hwloc_info_s* facts = nullptr;
  if (index < 0 || hwloc_cpukinds_get_info(tree, static_cast<unsigned>(index), nullptr, &rank,
                                           &fact_count, &facts, 0) != 0) {
    return core_kind::any;
  }
  for (unsigned i = 0; i < fact_count; ++i) {
    if (std::string_view(facts[i].name) != "CoreType") continue;
    if (std::string_view(facts[i].value) == "IntelAtom") return core_kind::efficiency;
    if (std::string_view(facts[i].value) == "IntelCore") return core_kind::performance;
  }
  if (rank < 0) return core_kind::any;
  return rank == 0 ? core_kind::efficiency : core_kind::performance;
}

processor describe_cpu(hwloc_topology_t tree, hwloc_obj_t cpu) noexcept {
  processor found{{.id = cpu->os_index, .kind = kind_of(tree, cpu)}};
  const hwloc_obj* const previous = cpu->prev_cousin;
  for (hwloc_obj_t above = cpu->parent; above != nullptr; above = above->parent) {
    if (above->type == HWLOC_OBJ_CORE) found.core = above->logical_index;
    if (above->type == HWLOC_OBJ_PACKAGE) found.package = above->logical_index;
    // Last-level caches may be of different levels, so each is named after its first CPU.
    if (hwloc_obj_type_is_dcache(above->type) != 0) {
      found.cache = static_cast<std::size_t>(hwloc_bitmap_first(above->cpuset));
    }
    if (!found.node) found.node = node_beside(above);
    if (previous != nullptr && hwloc_bitmap_isset(above->cpuset, previous->os_index) != 0) {
      ++found.kinship;
    }
  }
  return found;
}

// Left alone, hwloc's x86 component runs this thread on every CPU in turn.
bool keep_thread_in_place(hwloc_topology_t tree) noexcept {
#if HWLOC_API_VERSION >= 0x00020500
  return hwloc_topology_set_flags(tree, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) == 0;
#else
  // This fails where there is no such component, and then nothing moves the thread.
  hwloc_topology_set_components(tree, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  return true;
#endif
}

}  // namespace

machine read_machine() {
  constexpr const char* failed = "hwloc could not read this machine's topology";
  hwloc_topology_t tree = nullptr;
  if (hwloc_topology_init(&tree) != 0) return {.unknown_why = failed};
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(tree,
                                                                          &hwloc_topology_destroy);
  if (!keep_thread_in_place(tree) || hwloc_topology_load(tree) != 0) return {.unknown_why = failed};
  machine found{.is_foreign = hwloc_topology_is_thissystem(tree) == 0};
  for (hwloc_obj_t cpu = hwloc_get_obj_by_type(tree, HWLOC_OBJ_PU, 0); cpu != nullptr;
       cpu = cpu->next_cousin) {
    found.cpus.push_back(describe_cpu(tree, cpu));
  }
  return found;
}
#else
machine read_machine() {
  return {.unknown_why = "this build has no hwloc; configure it with -DFILCH_HWLOC=ON"};
}
#endif

}  // namespace filch::detail::platform

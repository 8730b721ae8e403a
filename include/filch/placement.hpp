// Where a pool's threads run, and what the machine has to offer.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "filch/count.hpp"
#include "filch/detail/config.hpp"
#include "filch/detail/function_ref.hpp"

namespace filch {

/// On a processor whose cores are all alike, each is a `performance` core.
enum class core_kind { any, performance, efficiency };

/// A pool takes those CPUs of the process that meet every condition here. Its constructor throws
/// `std::invalid_argument` if there are none, or if the system or the build cannot tell.
struct FILCH_HAS_STD_MEMBERS placement {
  /// Gives each thread one CPU of its own, for good. Otherwise threads move within the pool's CPUs.
  bool pin = false;
  /// A NUMA node, by the system's number. It needs hwloc.
  std::optional<count> node{};
  /// It needs hwloc.
  core_kind cores = core_kind::any;
  /// CPUs by the system's numbers, in the order that pinned threads take them. Empty means any.
  std::vector<std::size_t> cpus{};

  friend bool operator==(const placement&, const placement&) = default;
};

/// Whether this system lets filch bind threads to CPUs. If not, every placement is refused.
[[nodiscard]] FILCH_API bool placement_is_supported() noexcept;

/// One hardware thread. Without hwloc only `id` is known.
struct cpu_info {
  std::size_t id = 0;                    ///< The system's number for it.
  std::optional<std::size_t> core{};     ///< Equal for the threads of one core.
  std::optional<std::size_t> cache{};    ///< Equal for those that share a last-level cache.
  std::optional<std::size_t> node{};     ///< The system's number for its NUMA node.
  std::optional<std::size_t> package{};  ///< Equal for those in one socket.
  core_kind kind = core_kind::any;       ///< `any` if it is not known.
};

namespace detail {
FILCH_API void list_cpus(function_ref<std::span<const cpu_info>> receive);
}

/// The CPUs that the process may run on, with neighbours side by side. Empty where the system has
/// no affinity masks and the build has no hwloc.
[[nodiscard]] FILCH_HAS_STD_MEMBERS inline std::vector<cpu_info> available_cpus() {
  std::vector<cpu_info> cpus;
  detail::list_cpus([&](std::span<const cpu_info> all) { cpus.assign(all.begin(), all.end()); });
  return cpus;
}

}  // namespace filch

// Which CPUs a placement means. Every list of allowed CPUs here is in rising order.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "platform/topology.hpp"

namespace filch::detail {

[[nodiscard]] platform::machine part_of(platform::machine whole,
                                        std::span<const std::size_t> allowed);

// At least one CPU, or a refusal that says what there is to choose from.
[[nodiscard]] platform::machine choose_cpus(const placement& wanted,
                                            std::span<const std::size_t> allowed);

// The CPU for each rank: as listed, or else one on each core, fast cores first, before any core
// gets a second.
[[nodiscard]] std::vector<std::size_t> order_of_pinning(const platform::machine& chosen,
                                                        const placement& wanted);

[[nodiscard]] std::vector<std::size_t> ids_of(const platform::machine& part);

}  // namespace filch::detail

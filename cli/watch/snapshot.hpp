// The state of the job at one moment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "common/text.hpp"

namespace cli::watch {

inline constexpr std::size_t max_workers = 32;  ///< Each has a colour and a letter of its own.

struct tile_state {
  std::optional<std::size_t> ran_by;
  double depth = 0;  ///< From 0, far outside the set, to 1, inside it.
};

/// Work is counted in steps of the formula, so other load on the machine does not distort it.
struct worker_state {
  std::size_t dealt = 0;
  std::size_t ran = 0;
  std::size_t stolen = 0;  ///< Tiles that it ran which were dealt to another.
  std::uint64_t queued = 0;
  std::uint64_t steals = 0;
  std::uint64_t work_dealt = 0;  ///< Of the tiles that are done.
  std::uint64_t work_done = 0;
};

struct snapshot {
  std::size_t columns = 0;
  std::vector<tile_state> tiles;  ///< Row by row.
  std::vector<worker_state> workers;
  std::size_t done = 0;
  seconds elapsed{};
};

}  // namespace cli::watch

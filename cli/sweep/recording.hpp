// `filch sweep --report`: recording the command with few threads and with many, and comparing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "report/command.hpp"
#include "sweep/child.hpp"

namespace cli::sweep {

struct recording_plan {
  std::size_t few = 1;
  std::size_t many = 2;
  std::uint64_t rounds = 1;
};

/// The first count, and the greatest that has a core for each thread. Throws `usage_error` if there
/// is only one count.
recording_plan plan_recording(const std::vector<std::size_t>& counts, std::size_t cores,
                              std::uint64_t rounds);

/// `run` runs a command with that many threads, and returns nothing if Ctrl-C came. Then so does
/// this. The run of median length at each count is the one compared.
using runner = std::function<std::optional<sample>(const std::vector<std::string>&, std::size_t)>;
std::optional<report::analysis> record_and_compare(const std::vector<std::string>& words,
                                                   const recording_plan& plan, const runner& run,
                                                   report::request& wanted);

}  // namespace cli::sweep

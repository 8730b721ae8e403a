#pragma once

#include <optional>

#include "report/analysis.hpp"
#include "report/trace.hpp"

namespace cli::report {

/// The findings are about `cores`, if that is given.
analysis analyse(trace recorded, std::optional<unsigned> cores = std::nullopt);

}  // namespace cli::report

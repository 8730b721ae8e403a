#pragma once

#include <optional>

#include "report/analysis.hpp"
#include "report/trace.hpp"

namespace cli::report {

/// Of two traces, the report is about the one with more threads, compared with the other. The
/// findings are about `cores`, if that is given. Throws std::runtime_error if they cannot be
/// compared.
analysis analyse(trace recorded, std::optional<trace> other, std::optional<unsigned> cores);

}  // namespace cli::report

#pragma once

#include <cstdio>

#include "report/analysis.hpp"

namespace cli::report {

/// Writes the report as one page that needs no other file and no network. A failure to write is
/// left on the stream.
void write_html(std::FILE* out, const analysis& found);

}  // namespace cli::report

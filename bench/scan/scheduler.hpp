#pragma once

#include "scan/scan.hpp"

namespace bench {

/// Each program defines this.
cli::scan::result run_scan(const cli::scan::request& asked);

}  // namespace bench

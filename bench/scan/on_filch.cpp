#include "scan/scheduler.hpp"

cli::scan::result bench::run_scan(const cli::scan::request& asked) {
  return cli::scan::scan(asked);
}

#pragma once

#include "common/command.hpp"

namespace cli::scan {

/// The `scan` subcommand and its flags.
command describe();

}  // namespace cli::scan

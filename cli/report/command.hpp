#pragma once

#include "common/command.hpp"

namespace cli::report {

/// The `report` subcommand and its flags.
command describe();

}  // namespace cli::report

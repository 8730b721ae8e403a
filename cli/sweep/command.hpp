#pragma once

#include "common/command.hpp"

namespace cli::sweep {

/// The `sweep` subcommand and its flags.
command describe();

}  // namespace cli::sweep

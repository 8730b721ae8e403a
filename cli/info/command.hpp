#pragma once

#include "common/command.hpp"

namespace cli::info {

/// The `info` subcommand and its flags.
command describe();

}  // namespace cli::info

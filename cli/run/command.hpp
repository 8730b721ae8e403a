#pragma once

#include "common/command.hpp"

namespace cli::run {

/// The `run` subcommand and its flags.
command describe();

}  // namespace cli::run

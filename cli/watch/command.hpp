#pragma once

#include "common/command.hpp"

namespace cli::watch {

/// The `watch` subcommand and its flags.
command describe();

}  // namespace cli::watch

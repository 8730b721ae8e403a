#pragma once

#include <vector>

#include "common/command.hpp"

namespace cli {

/// Runs the command that the words name, and returns the exit status. A failure becomes a message.
int run_program(std::vector<command> commands, int argc, char** argv);

}  // namespace cli

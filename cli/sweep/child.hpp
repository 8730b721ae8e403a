// One timed run of the user's command.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "common/text.hpp"

namespace cli::sweep {

struct sample {
  seconds wall{};
  seconds cpu{};  ///< User and system, with that of the children that it waited for.
  long forced_switches = 0;
};

struct run_failure : std::runtime_error {
  run_failure(const std::string& message, std::string lines)
      : std::runtime_error{message}, last_lines{std::move(lines)} {}

  std::string last_lines;  ///< The end of its standard error, fit for a terminal.
};

/// Runs the command, with no shell and with its threads set. Its output is discarded, or goes to
/// standard error if shown. Its input is ours if that is a file, from the same place in every run,
/// and otherwise empty. Throws std::runtime_error if it cannot start, and `run_failure` if it does
/// not exit with 0.
sample run_once(const std::vector<std::string>& words, std::size_t threads, bool show_output);

/// Whether input waits in a pipe, which no run was given.
bool input_was_ignored();

}  // namespace cli::sweep

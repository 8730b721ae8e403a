// For the commands that start a user's program.
#pragma once

#include <string>
#include <vector>

namespace cli {

/// The words as `exec` takes them, with a null at the end.
std::vector<char*> pointers_to(const std::vector<std::string>& words);

/// Why `program` did not start, given `errno`, with a hint for the usual mistakes.
std::string cannot_run(const std::string& program, int error);

}  // namespace cli

// For the commands that start a user's program.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cli {

bool is_executable(const std::filesystem::path& file);

/// The file that `execvp` would run for this name.
std::optional<std::filesystem::path> find_program(const std::string& name);

/// The file of this program.
std::filesystem::path own_program();

/// The words as `exec` takes them, with a null at the end.
std::vector<char*> pointers_to(const std::vector<std::string>& words);

/// Why `program` did not start, given `errno`, with a hint for the usual mistakes.
std::string cannot_run(const std::string& program, int error);

}  // namespace cli

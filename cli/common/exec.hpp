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

/// A file that comes with this program. `built` and `installed` lead from the program's folder to
/// the file's, in a build tree and in a prefix. `started_as` is `argv[0]`, which finds the program
/// on a system with no /proc. Throws if the file is in neither place.
std::filesystem::path find_own_file(const std::string& name, const char* built,
                                    const char* installed, const std::string& started_as = "");

/// The words as `exec` takes them, with a null at the end.
std::vector<char*> pointers_to(const std::vector<std::string>& words);

/// Why `program` did not start, given `errno`, with a hint for the usual mistakes.
std::string cannot_run(const std::string& program, int error);

}  // namespace cli

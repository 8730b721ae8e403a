// The variables that set a program's threads.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace cli::sweep {

/// Every run gets all of them.
inline constexpr std::array<std::string_view, 3> thread_variables{
    "RAYON_NUM_THREADS", "OMP_NUM_THREADS", "FILCH_THREADS"};

/// The variable that the command's words, or the files that they name, show it to read. Empty if
/// they show none, as when it starts some other program.
std::string variable_read_by(const std::vector<std::string>& words);

}  // namespace cli::sweep

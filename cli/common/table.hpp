#pragma once

#include <string>
#include <vector>

namespace cli {

using table = std::vector<std::vector<std::string>>;

/// One line for each row, with the columns aligned to the right. Cells must be ASCII.
std::vector<std::string> aligned(const table& rows);

}  // namespace cli

#include "common/table.hpp"

#include <algorithm>
#include <cstddef>

namespace cli {

std::vector<std::string> aligned(const table& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::vector<std::string> lines;
  for (const auto& row : rows) {
    std::string& line = lines.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) {
      line.append(widths[i] - row[i].size() + (i > 0 ? 2 : 0), ' ').append(row[i]);
    }
  }
  return lines;
}

}  // namespace cli

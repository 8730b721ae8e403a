#include "sweep/counts.hpp"

#include <algorithm>
#include <bit>
#include <filch/pool.hpp>
#include <set>
#include <string>

#include "common/typed.hpp"

namespace cli::sweep {

std::vector<std::size_t> default_counts(std::size_t cores) {
  std::set<std::size_t> counts{cores, std::min(2 * cores, filch::max_pool_size)};
  for (std::size_t n = 1; n < cores; n += std::max<std::size_t>(1, std::bit_floor(n) / 2)) {
    counts.insert(n);
  }
  return {counts.begin(), counts.end()};
}

std::vector<std::size_t> parse_counts(std::string_view list) {
  const typed given{"--threads", list};
  const auto count = [&](const std::string& digits) {
    return given.whole_number(digits, "in a list such as 1-4,8, each count", 1,
                              filch::max_pool_size);
  };
  std::set<std::size_t> counts;
  for (const std::string& item : fields(list, ',')) {
    const std::size_t dash = item.find('-');
    const std::size_t first = count(item.substr(0, dash));
    const std::size_t last = dash == std::string::npos ? first : count(item.substr(dash + 1));
    if (last < first) given.refuse("the range " + item + " runs backwards");
    for (std::size_t n = first; n <= last; ++n) counts.insert(n);
  }
  return {counts.begin(), counts.end()};
}

}  // namespace cli::sweep

// Which numbers of threads to try.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace cli::sweep {

/// 1, 2, 3, 4, 6, 8, 12 and so on below `cores`, then `cores` and twice that.
std::vector<std::size_t> default_counts(std::size_t cores);

/// The counts in a list such as "1-4,8,16", rising and each once. Throws `usage_error`.
std::vector<std::size_t> parse_counts(std::string_view list);

}  // namespace cli::sweep

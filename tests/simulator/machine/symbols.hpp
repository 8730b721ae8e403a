// Names for addresses in this program's code.
#pragma once

#include <string>

namespace sim {

// "function (file:line) < its caller (file:line)", through the calls that were inlined, for the
// call that returns to `site`. It asks addr2line.
[[nodiscard]] std::string describe_code(const void* site);

}  // namespace sim

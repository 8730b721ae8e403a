// The default size of a pool, and the reasons for it.
#pragma once

#include <filch/pool.hpp>
#include <string>

namespace cli::info {

/// `variable` is FILCH_THREADS as it was set, or null.
std::string as_text(const filch::pool_sizing& sizing, const char* variable);
std::string as_json(const filch::pool_sizing& sizing);

}  // namespace cli::info

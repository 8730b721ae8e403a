#include "filch/detail/trace.hpp"

namespace filch::detail::trace {

constinit std::atomic<bool> enabled{false};

void note(step, key, const label*) noexcept {}

}  // namespace filch::detail::trace

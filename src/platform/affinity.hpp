// What filch does with the affinity masks of Linux, beyond what platform.hpp declares.
#pragma once

namespace filch::detail::platform {

// Runs this thread on each CPU of its cpuset in turn, and leaves its mask as it was. False if the
// system refused any.
[[nodiscard]] bool visit_every_cpu() noexcept;

}  // namespace filch::detail::platform

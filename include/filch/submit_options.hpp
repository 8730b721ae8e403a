// What `submit` and `then` accept.
#pragma once

#include <optional>
#include <stop_token>
#include <string_view>

#include "filch/detail/work_mode.hpp"

namespace filch {

struct submit_options {
  /// A stop before the task starts cancels it at once, even if it is a continuation whose input has
  /// not come: it never runs, and `get` throws `cancelled`. As with `future::cancel`, the thread
  /// that stops it destroys its callable.
  std::stop_token stop{};
  /// If none is given, a task has that of its maker, and a continuation that of what it follows.
  std::optional<filch::priority> priority{};
  /// Shown in profiles.
  std::string_view name{};
};

}  // namespace filch

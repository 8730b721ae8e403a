// What the plug-in offers. It has its own copy of filch, and exports none of that.
#pragma once

#include <functional>

#include "filch/filch.hpp"

namespace filch::test {

using step = std::function<void()>;

struct plugin_calls {
  pool& (*default_pool)();
  pool* (*make_pool)(count threads);
  future<int> (*submit)(pool& workers, const std::function<int()>& work);
  int (*get)(future<int> result);
  void (*join)(const step& left, const step& right);
  void (*loop)(int items, const step& body);
  std::optional<std::size_t> (*current_worker)();
  priority (*current_priority)();
};

}  // namespace filch::test

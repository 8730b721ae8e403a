#include "plugin.hpp"

using namespace filch;
using test::step;

extern "C" const test::plugin_calls* filch_test_plugin_calls() {
  static constexpr test::plugin_calls calls{
      .default_pool = []() -> pool& { return default_pool(); },
      .make_pool = [](count threads) { return new pool(threads); },
      .submit = [](pool& workers,
                   const std::function<int()>& work) { return workers.submit(work); },
      .get = [](future<int> result) { return result.get(); },
      .join = [](const step& left, const step& right) { join(left, right); },
      .loop = [](int items, const step& body) { parallel_for(0, items, [&](int) { body(); }); },
      .current_worker = [] { return current_worker(); },
      .current_priority = [] { return current_priority(); }};
  return &calls;
}

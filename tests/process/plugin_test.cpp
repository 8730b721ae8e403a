// A plug-in that uses the library is loaded and unloaded.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/child.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

// Loads the plug-in, calls `function` unless it is null, and unloads it.
void visit_plugin(const char* function) {
  void* const plugin = dlopen(FILCH_TEST_PLUGIN, RTLD_NOW);
  require(plugin != nullptr, "the plug-in loads");
  if (function != nullptr) {
    // A thread with a thread_local of the plug-in's would keep it loaded.
    const auto call = reinterpret_cast<int (*)()>(dlsym(plugin, function));
    on_threads(1, [&](std::size_t) { require(call() == 100, "the plug-in counts right"); });
  }
  require(dlclose(plugin) == 0, "the plug-in unloads");
}

void reload_plugin(const char* function, std::size_t threads_kept) {
  for (int round = 0; round < scaled(500); ++round) {
    visit_plugin(function);
    require(threads_named("filch-").size() <= threads_kept + 32, "threads do not pile up");
  }
}

TEST(Plugin, WithItsOwnPoolLeavesNothingBehind) {
  expect_process([] {
    reload_plugin("use_own_pool", 0);
    wait_until([] { return threads_named("filch-").empty(); });
    require(dlopen(FILCH_TEST_PLUGIN, RTLD_NOW | RTLD_NOLOAD) == nullptr, "the plug-in is gone");
    // It had registered handlers for this.
    const pid_t child = fork();
    if (child == 0) std::_Exit(0);
    int status = -1;
    waitpid(child, &status, 0);
    require(status == 0, "a fork works after the unload");
  });
}

TEST(Plugin, WithTheDefaultPoolIsReloaded) {
  expect_process([] { reload_plugin("use_default_pool", pool{}.size()); });
}

TEST(Plugin, WithAStaticPoolIsReloaded) {
  expect_process([] { reload_plugin("use_static_pool", 2); });
}

TEST(Plugin, WorksInItsStaticConstructor) {
  expect_process([] { setenv("FILCH_TEST_WORK_ON_LOAD", "1", 1), visit_plugin(nullptr); });
}

TEST(Plugin, WorksInItsStaticDestructor) {
  expect_process([] { setenv("FILCH_TEST_WORK_ON_UNLOAD", "1", 1), visit_plugin(nullptr); });
}

}  // namespace
}  // namespace filch::test

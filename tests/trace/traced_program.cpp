// Ways in which a program under FILCH_TRACE can end. Each has a zone named after it.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <thread>

#include "filch/future.hpp"
#include "filch/mutex.hpp"
#include "filch/parallel_for.hpp"
#include "filch/pool.hpp"
#include "filch/zone.hpp"

namespace {

void run_a_loop(std::string_view name) {
  filch::parallel_for(0, 100, [](int) {}, {.name = name});
}

struct last_words {
  ~last_words() {
    if (wanted) run_a_loop("in a destructor");
  }
  bool wanted = false;
} at_exit;

// Leaves a task that records without pause, and returns once it has begun.
void start_endless_task() {
  static std::atomic<bool> begun{false};
  static_cast<void>(filch::submit([] {
    for (filch::mutex lock{"endless"};; begun = true) {
      const filch::zone named{"endless"};
      const std::lock_guard held(lock);
      std::this_thread::yield();
    }
  }));
  while (!begun) std::this_thread::yield();
}

// Fails if the child, which ends first, leaves a file.
int fork_a_child() {
  const pid_t child = fork();
  if (child == 0) {
    {
      const filch::zone named{"child"};
    }
    std::exit(0);
  }
  int status = 1;
  waitpid(child, &status, 0);
  const char* const path = std::getenv("FILCH_TRACE");
  return status == 0 && path != nullptr && access(path, F_OK) != 0 ? 0 : 1;
}

int use_plugin(const char* path) {
  void* const plugin = dlopen(path, RTLD_NOW);
  if (plugin == nullptr) return 1;
  reinterpret_cast<void (*)()>(dlsym(plugin, "work_in_plugin"))();
  return dlclose(plugin) == 0 && dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr ? 0 : 1;
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 2) return 0;
  const std::string_view ending = arguments[1];
  const filch::zone named{ending};
  if (ending == "fork") return fork_a_child();
  if (ending == "plug-in") return use_plugin(arguments[2]);
  if (ending == "chdir") return chdir("/");
  run_a_loop("loop");
  if (ending == "live") start_endless_task();
  if (ending == "exit") filch::submit([] { std::exit(0); }).get();
  at_exit.wanted = ending == "destructor";
}

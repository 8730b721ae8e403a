// Built with flags that change the layout of strings and containers, against the ordinary library.
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "filch/graph.hpp"
#include "filch/pipeline.hpp"
#include "filch/task_group.hpp"
#include "filch/thread_queue.hpp"
#include "filch/when.hpp"

namespace {

const std::string long_name(100, 'x');

bool graphs_work(filch::thread_queue& queue) {
  std::string log;
  filch::graph graph;
  const auto choose = graph.add_condition(long_name, [] { return std::vector{0}; });
  const auto chosen = graph.add([&] { log = choose.name(); }).succeed(choose).run_on(queue);
  graph.run();
  chosen.precede(chosen);
  try {
    graph.run();
  } catch (const std::invalid_argument&) {
    return log == long_name && graph.to_dot().find(long_name) != std::string::npos;
  }
  return false;
}

bool futures_work(filch::thread_queue& queue) {
  const auto name = [] { return long_name; };
  std::vector<filch::future<std::string>> names;
  names.push_back(filch::submit(name, {.name = long_name}));
  names.push_back(queue.submit(name));
  return filch::when_all(std::move(names)).get() == std::vector(2, long_name);
}

bool pipelines_and_groups_work() {
  std::string out;
  filch::task_group group;
  group.spawn([&] {
    filch::pipeline(
        1, [&] { return out.empty() ? std::optional(long_name) : std::nullopt; },
        filch::ordered_stage(long_name, [&](const std::string& item) { out = item; }));
  });
  group.wait();
  return out == long_name;
}

}  // namespace

int main() {
  filch::thread_queue queue([] {});
  const bool works = graphs_work(queue) && futures_work(queue) && pipelines_and_groups_work();
  return works ? EXIT_SUCCESS : EXIT_FAILURE;
}

// The scenarios on filch, through its public interface alone.
#include <filch/graph.hpp>
#include <filch/join.hpp>
#include <filch/parallel_for.hpp>
#include <filch/pool.hpp>
#include <filch/task_group.hpp>

#include "scenarios/programs.hpp"

namespace sim {
namespace {

class on_filch {
 public:
  static constexpr std::string_view name = "filch";
  static constexpr bool needs_warming = true;  // loops learn their costs, and graphs are checked
  using group = filch::task_group;
  using graph = filch::graph;

  explicit on_filch(std::size_t threads) : pool_(threads) { pool_.try_start(); }

  // All that follows is called inside `run`.
  void run(const auto& body) { pool_.run(body); }

  static void join(const auto& first, const auto& second) { filch::join(first, second); }
  static void loop(std::size_t items, const auto& body) {
    filch::parallel_for(std::size_t{0}, items, body);
  }
  static void fixed_loop(std::size_t items, const auto& body) {
    filch::parallel_for(std::size_t{0}, items, body, {.schedule = filch::schedule::fixed});
  }
  static void with_priority(filch::priority level, const auto& body) {
    filch::with_priority(level, body);
  }

 private:
  filch::pool pool_;
};

}  // namespace

std::span<const scenario> scenarios_on_filch() { return programs<on_filch>::all(); }

}  // namespace sim

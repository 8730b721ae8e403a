#include "scenarios/scenarios.hpp"

#include <stdexcept>
#include <string>

const sim::scenario& sim::find_scenario(std::string_view scheduler, std::string_view name) {
  for (const auto list :
       {scenarios_on_filch(), scenarios_on_one_queue(), scenarios_on_mutex_deques()}) {
    for (const scenario& each : list) {
      if (each.scheduler == scheduler && each.name == name) return each;
    }
  }
  throw std::invalid_argument(
      std::string("there is no scenario '").append(name).append("' on '").append(scheduler) + "'");
}

#include "machine/costs.hpp"

#include <cmath>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>

#include "checker/chance.hpp"

namespace sim {

void set_cost(const std::string& setting) {
  static const std::map<std::string, duration*> by_name{
      {"access", &costs.access},
      {"locked", &costs.locked},
      {"transfer", &costs.transfer},
      {"shared_read", &costs.shared_read},
      {"invalidation", &costs.invalidation},
      {"allocation", &costs.allocation},
      {"clock", &costs.clock},
      {"pause", &costs.pause},
      {"yield", &costs.yield},
      {"system_call", &costs.system_call},
      {"wake", &costs.wake},
      {"wake_latency", &costs.wake_latency},
      {"park", &costs.park},
      {"thread_start", &costs.thread_start},
      {"start_latency", &costs.start_latency},
      {"heavy_fence", &costs.heavy_fence},
      {"fence_per_core", &costs.fence_per_core},
      {"interrupt", &costs.interrupt},
      {"context_switch", &costs.context_switch},
      {"time_slice", &costs.time_slice},
  };
  std::istringstream text(setting);
  std::string name;
  duration value = 0;
  std::getline(text, name, '=') >> value;
  if (!by_name.contains(name)) throw std::invalid_argument("no cost is called '" + name + "'");
  if (text.fail() || !text.eof() || !std::isfinite(value) || value <= 0) {
    throw std::invalid_argument("'" + setting + "' needs a positive number of nanoseconds");
  }
  *by_name.at(name) = value;
}

void read_costs(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::invalid_argument("cannot read " + path);
  for (std::string line; std::getline(file, line);) {
    if (!line.empty() && !line.starts_with('#')) set_cost(line);
  }
}

duration jittered(duration cost) noexcept {
  return cost * (0.75 + model::chance::below(501) / 1e3);
}

}  // namespace sim

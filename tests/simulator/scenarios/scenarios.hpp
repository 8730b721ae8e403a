// The programs that are measured. The same source runs on the simulated and on the real machine.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace sim {

// What a scenario's time is judged by.
enum class figure {
  wake_latencies,  // the time, in those
  share_of_ideal,  // the ideal over the time
  time,            // the time itself
  loss             // the time beyond the ideal, over the ideal
};

struct outcome {
  double time = 0;  // in nanoseconds, like the next
  double ideal = 0;
  double threads = 0;  // how many took part
};

struct scenario {
  std::string_view scheduler;
  std::string_view name;
  figure judged_by;
  outcome (*run)(std::size_t threads);
};

[[nodiscard]] std::span<const scenario> scenarios_on_filch();
[[nodiscard]] std::span<const scenario> scenarios_on_one_queue();
[[nodiscard]] std::span<const scenario> scenarios_on_mutex_deques();

// Throws `std::invalid_argument` if there is none.
[[nodiscard]] const scenario& find_scenario(std::string_view scheduler, std::string_view name);

}  // namespace sim

// What to try, in the terms of the interface that the program uses.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cli::report {

enum class remedy : std::uint8_t {
  share_serial_code,
  name_serial_code,
  split_long_pieces,
  lift_thread_limit,
  stop_fixed_slices,
  lower_grain,
  merge_tasks,
  stop_forking,
  raise_grain,
  merge_loops,
  ease_lock,
  move_sleep,
  use_fewer_threads,
  use_one_pool
};

/// `api` is as in the trace format. The advice may be empty.
std::string advice_for(remedy what, std::string_view api);

/// The variable that sets how many threads such a program has.
std::string threads_variable(std::string_view api);

}  // namespace cli::report

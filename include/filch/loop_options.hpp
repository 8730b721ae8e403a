// What every loop and reduction accepts.
#pragma once

#include <atomic>
#include <cstdint>
#include <stop_token>
#include <string_view>

#include "filch/count.hpp"

namespace filch {
namespace detail {

// What the last calls from one place in the program cost. Only hints: outside every protocol.
struct call_site {
  static constexpr float unknown = -1;
  std::atomic<float> nanoseconds_per_item{unknown};
  std::atomic<float> nanoseconds_per_total{0};  // of a fold: to make one and merge it
  std::atomic<std::uint8_t> even_calls{0};      // in a row, with their cost spread evenly
};

struct history_access;

}  // namespace detail

/// What a loop has learnt about the cost of its items. It affects speed, never results.
class loop_history {
  friend detail::history_access;
  detail::call_site site_;
};

enum class schedule {
  adaptive,  ///< Sizes chunks by measured cost, and splits when a worker is free.
  fixed,     ///< One even slice for each thread, the same one each call when that thread is there.
  dynamic    ///< `grain` items at a time, in order of asking.
};

struct loop_options {
  filch::schedule schedule = filch::schedule::adaptive;
  /// The range is cut only at multiples of this many items. 0 takes the default: 1 for loops, and
  /// for reductions a function of the length.
  count grain{};
  /// At most this many threads run the items, the caller included. 0 sets no limit.
  count max_threads{};
  /// Looked at between chunks. If a stop is requested before the call ends, it throws `cancelled`.
  std::stop_token stop{};
  /// The number of items in each finished chunk is added to it.
  std::atomic<std::uint64_t>* progress = nullptr;
  /// What a recording calls the loop, in place of its source line. It need outlive only the call.
  std::string_view name{};
  /// By default each type of body has its own history. Give one where bodies of different cost
  /// share a type, as with `std::function`.
  loop_history* history = nullptr;
};

}  // namespace filch

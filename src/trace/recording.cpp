// Recording a region of a program.
#include <utility>

#include "common/fail.hpp"
#include "filch/errors.hpp"
#include "filch/trace.hpp"
#include "trace/trace_file.hpp"

namespace filch {

recording::recording(std::string path, const recording_options& options) : path_(std::move(path)) {
  using namespace detail::trace;
  const count events = options.events_per_thread;
  if (events.negative() || events.value() > most_events_per_thread) {
    detail::raise_invalid_argument("events_per_thread must be from 0 to 67108864");
  }
  session_ = start_recording(path_, events != 0 ? events.value() : events_from_environment());
  if (detail::fork_stack* const forks = detail::current_forks) note_forking(*forks);
}

recording::~recording() { stop(); }

bool recording::stop() noexcept {
  using namespace detail::trace;
  if (session_ == 0) return false;
  FILCH_TRY {
    std::optional<logs> recorded = stop_session(std::exchange(session_, 0));
    return recorded && save_recording(std::move(*recorded), path_);
  }
  FILCH_CATCH_ALL {
    detail::warn("cannot write the trace (out of memory)", path_);
    return false;
  }
}

}  // namespace filch

// Recording a region of a program.
#include <utility>

#include "common/fail.hpp"
#include "filch/detail/thread_cancellation.hpp"
#include "filch/errors.hpp"
#include "filch/trace.hpp"
#include "trace/trace_file.hpp"

namespace filch {

struct recording::file {
  std::string path;
};

recording::recording(const recording_options& options, std::string_view path)
    : file_(new file{std::string(path)}) {
  using namespace detail::trace;
  const count events = options.events_per_thread;
  if (events.negative() || events.value() > most_events_per_thread) {
    detail::raise_invalid_argument("events_per_thread must be from 0 to 67108864");
  }
  session_ = start_recording(file_->path, events != 0 ? events.value() : events_from_environment());
  if (detail::fork_stack* const forks = detail::current_forks) note_forking(*forks);
}

recording::~recording() { stop(); }

bool recording::stop() noexcept {
  using namespace detail::trace;
  if (session_ == 0) return false;
  const detail::no_thread_cancellation saving;
  FILCH_TRY {
    std::optional<logs> recorded = stop_session(std::exchange(session_, 0));
    return recorded && save_recording(std::move(*recorded), file_->path);
  }
  FILCH_CATCH_ALL {
    detail::warn("cannot write the trace (out of memory)", file_->path);
    return false;
  }
}

}  // namespace filch
